#include "common/expression.h"

#include <stdlib.h>
#include <string.h>

#define MOST_PARTS 4096
#define MOST_DEPTH 256

const char *expression_after_brackets(const char *open)
{
    const char *at = open + 1;
    at += *at == '^';
    at += *at == ']';
    for (; *at && *at != ']'; at++) {
        if (at[0] != '[' || !at[1] || !strchr(":.=", at[1]))
            continue;
        const char *close = strstr(at + 2, (char[]){at[1], ']', 0});
        at = close ? close + 1 : at;
    }
    return at + (*at == ']');
}

/* Of "{2,5}" 5, and of "{2,}" 3. Steps to its last character. */
static size_t read_copies(const char **at)
{
    char *end;
    size_t copies = strtoul(*at + 1, &end, 10);
    if (copies <= MOST_PARTS && *end == ',') {
        size_t most = strtoul(end + 1, &end, 10);
        copies = most > copies ? most : copies + 1;
    }
    *at = *end == '}' ? end : *at;
    return copies > MOST_PARTS ? MOST_PARTS : copies;
}

bool expression_is_too_large(const char *text)
{
    size_t parts = 0, last_atom = 0, depth = 0, opened_at[MOST_DEPTH];
    for (const char *at = text; *at && parts <= MOST_PARTS; at++) {
        if (*at == '(') {
            if (depth == MOST_DEPTH)
                return true;
            opened_at[depth++] = parts++;
            last_atom = 0;
        } else if (*at == ')' && depth) {
            parts++;
            last_atom = parts - opened_at[--depth];
        } else if (strchr("{+*?", *at)) {
            size_t copies = *at == '+' ? 2 : 1;
            if (*at == '{')
                copies = read_copies(&at);
            size_t more = (copies ? copies - 1 : 0) * last_atom + 1;
            parts += more;
            last_atom += more;
        } else {
            if (*at == '[')
                at = expression_after_brackets(at) - 1;
            else if (*at == '\\' && at[1])
                at++;
            parts++;
            last_atom = 1;
        }
    }
    return parts > MOST_PARTS;
}
