#include "report/base/pattern.h"

#include <string.h>

#include "common/expression.h"
#include "report/base/buffer.h"

/* glibc knows \w and \s, but would take \d for the letter. */
static void add_with_digits(struct buffer *out, const char *text)
{
    const char *brackets_end = text;
    for (const char *at = text; *at; at++) {
        if (*at == '[' && at >= brackets_end)
            brackets_end = expression_after_brackets(at);
        bool in_brackets = at < brackets_end;
        if (at[0] == '\\' && at[1] == 'd') {
            buffer_add(out, in_brackets ? "0-9" : "[0-9]");
            at++;
        } else if (at[0] == '\\' && at[1] && !in_brackets) {
            buffer_add_bytes(out, at, 2);
            at++;
        } else {
            buffer_add_char(out, *at);
        }
    }
}

bool pattern_compile(regex_t *pattern, const char *text, int flags, struct error *error)
{
    if (expression_is_too_large(text))
        return error_set(error, EXPRESSION_TOO_LARGE);
    struct buffer posix = {0};
    add_with_digits(&posix, text);
    int failure = regcomp(pattern, buffer_text(&posix), REG_EXTENDED | REG_ICASE | flags);
    buffer_free(&posix);
    if (failure && *text == '*')
        return error_set(error, "a * repeats what is before it; leave it out, since any part of a name may match");
    if (failure)
        regerror(failure, pattern, error->text, sizeof error->text);
    return !failure;
}
