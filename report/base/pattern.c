#include "report/base/pattern.h"

#include <string.h>

#include "common/expression.h"
#include "report/base/memory.h"

bool pattern_compile(regex_t *pattern, const char *text, int flags, struct error *error)
{
    if (expression_is_too_large(text))
        return error_set(error, EXPRESSION_TOO_LARGE);
    char *posix = memory_zeroed(strlen(text) + 1, EXPRESSION_GROWTH);
    expression_write_posix(text, posix);
    int failure = regcomp(pattern, posix, REG_EXTENDED | REG_ICASE | flags);
    free(posix);
    if (failure && *text == '*')
        return error_set(error, "a * repeats what is before it; leave it out, since any part of a name may match");
    if (failure)
        regerror(failure, pattern, error->text, sizeof error->text);
    return !failure;
}
