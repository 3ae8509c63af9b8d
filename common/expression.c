#include "common/expression.h"

#include <stdlib.h>
#include <string.h>

#define MOST_PARTS 4096
#define MOST_DEPTH 256
/* glibc copies all that may follow an anchor, and so again for each anchor in that. */
#define PARTS_PER_REPEATED_ANCHOR 256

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

struct size {
    size_t parts, anchors;
};

/* Steps to the last character of the atom. */
static struct size read_atom(const char **at)
{
    bool is_anchor = **at == '^' || **at == '$';
    if (**at == '[') {
        *at = expression_after_brackets(*at) - 1;
    } else if (**at == '\\' && (*at)[1]) {
        ++*at;
        is_anchor = strchr("bB<>`'", **at);
    }
    return (struct size){1, is_anchor};
}

bool expression_is_too_large(const char *text)
{
    struct size all = {0}, last = {0}, before_group[MOST_DEPTH];
    size_t depth = 0;
    for (const char *at = text; *at && all.parts <= MOST_PARTS; at++) {
        if (*at == '(') {
            if (depth == MOST_DEPTH)
                return true;
            before_group[depth++] = all;
            all.parts++;
            last = (struct size){0};
        } else if (*at == ')' && depth) {
            depth--;
            all.parts++;
            last = (struct size){all.parts - before_group[depth].parts, all.anchors - before_group[depth].anchors};
        } else if (strchr("{+*?", *at)) {
            size_t copies = *at == '+' ? 2 : 1;
            if (*at == '{')
                copies = read_copies(&at);
            size_t more = (copies ? copies - 1 : 0) * (last.parts + last.anchors * PARTS_PER_REPEATED_ANCHOR) + 1;
            all.parts += more;
            last.parts += more;
        } else {
            last = read_atom(&at);
            all = (struct size){all.parts + last.parts, all.anchors + last.anchors};
        }
    }
    return all.parts > MOST_PARTS;
}

void expression_write_posix(const char *text, char *posix)
{
    const char *brackets_end = text;
    for (const char *at = text; *at; at++) {
        if (*at == '[' && at >= brackets_end)
            brackets_end = expression_after_brackets(at);
        bool in_brackets = at < brackets_end;
        if (at[0] == '\\' && at[1] == 'd') {
            posix = stpcpy(posix, in_brackets ? "0-9" : "[0-9]");
            at++;
            continue;
        }
        if (at[0] == '\\' && at[1] && !in_brackets)
            *posix++ = *at++;
        *posix++ = *at;
    }
    *posix = 0;
}
