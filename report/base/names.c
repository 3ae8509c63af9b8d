#include "report/base/names.h"

#include "report/base/buffer.h"
#include "report/base/words.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#include <setjmp.h>

#define MAX_MANGLED (16 << 10)
#define MAX_DEMANGLED (64 << 10)

struct demangled {
    jmp_buf too_long;
    size_t length;
    char text[MAX_DEMANGLED + 1];
};

/* Substitutions let a short name expand for ever. The callback interface allocates nothing, so it is safe to leave. */
static void append_piece(const char *piece, size_t length, void *opaque)
{
    struct demangled *out = opaque;
    if (length > MAX_DEMANGLED - out->length)
        longjmp(out->too_long, 1);
    memcpy(out->text + out->length, piece, length);
    out->length += length;
}

static bool demangle_into(struct demangled *out, const char *name)
{
    if (setjmp(out->too_long))
        return false;
    /* With the recursion limit on, every name of more than 1,024 characters is refused. */
    return cplus_demangle_v3_callback(name, DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, append_piece, out);
}

static bool is_mangled(const char *name)
{
    return name[0] == '_' && name[1] == 'Z';
}

char *names_demangle(const char *name)
{
    if (!is_mangled(name) || strnlen(name, MAX_MANGLED + 1) > MAX_MANGLED)
        return memory_string(name);
    struct demangled *out = memory_zeroed(1, sizeof *out);
    char *result = memory_string(demangle_into(out, name) ? out->text : name);
    free(out);
    return result;
}

char *names_salvage(const char *name)
{
    char *demangled = names_demangle(name);
    if (!is_mangled(demangled))
        return demangled;

    char *sketch = memory_zeroed(1, 2 * strlen(name) + 1), *end = sketch;
    const char *separator = "";
    bool in_name = true;
    for (const char *at = name + 2; *at;) {
        if (!isdigit((unsigned char)*at)) {
            if (in_name && end > sketch && (*at == 'I' || *at == 'E'))
                in_name = false, separator = "<";
            /* A literal such as Li128E is a number, not a length. */
            at += !in_name && at[0] == 'L' && islower((unsigned char)at[1]) ? strcspn(at, "E") : 1;
            continue;
        }
        char *identifier;
        size_t length = strtoul(at, &identifier, 10);
        length = strnlen(identifier, length);
        at = identifier + length;
        if (!isalpha((unsigned char)*identifier) && (*identifier != '_' || !strncmp(identifier, "_GLOBAL_", 8)))
            continue;
        end = mempcpy(stpcpy(end, separator), identifier, length);
        separator = in_name ? "::" : ",";
    }
    free(end > sketch ? demangled : sketch);
    return end > sketch ? sketch : demangled;
}

/* The bracket that closes the one at `open`, or the end of the text. Inside round brackets, < and > may be operators.
 */
static const char *closing_bracket(const char *open)
{
    size_t round = 0, angle = 0;
    const char *at = open;
    for (; *at; at++) {
        if (strchr("([{", *at))
            round++;
        else if (strchr(")]}", *at))
            round -= round > 0;
        else if (!round && *at == '<')
            angle++;
        else if (!round && *at == '>')
            angle -= angle > 0;
        if (!round && !angle)
            break;
    }
    return at;
}

static struct name_span span(const char *from, const char *to)
{
    return (struct name_span){from, to - from};
}

static bool span_is(struct name_span text, const char *word)
{
    return text.length == strlen(word) && !memcmp(text.text, word, text.length);
}

/* A kernel returns void, which may be spelt enable_if<...>::type. Some demanglers print that condition with brackets
 * that do not match, so its end is searched for. */
static const char *past_return_type(const char *name)
{
    static const char VOID[] = "void ", TYPE[] = ">::type ";
    if (!strncmp(name, VOID, strlen(VOID)))
        return name + strlen(VOID);
    const char *condition = strstr(name, "enable_if<"), *end = strstr(name, TYPE);
    return condition && end && condition < name + strcspn(name, "<(") ? end + strlen(TYPE) : name;
}

struct name_parts names_split(const char *demangled)
{
    struct name_parts parts = {.templates = {"", 0}, .parameters = {"", 0}};
    const char *start = past_return_type(demangled), *own = start, *own_end = NULL, *at = start;
    while (*at) {
        if (at[0] == ':' && at[1] == ':') {
            own = at += 2;
            own_end = NULL;
            parts.templates.length = 0;
        } else if (*at == '<' || *at == '(') {
            const char *close = closing_bracket(at);
            bool is_scope = *close && close[1] == ':' && close[2] == ':';
            own_end = own_end ? own_end : at;
            if (*at == '<') {
                parts.templates = span(at + 1, close);
            } else if (!is_scope) {
                parts.parameters = span(at + 1, close);
                parts.whole_parameters = *close == ')' && at[at > demangled ? -1 : 0] != ' ';
                break;
            }
            at = *close ? close + 1 : close;
        } else {
            at++;
        }
    }
    parts.scope = span(start, own);
    parts.own = span(own, own_end ? own_end : at);
    return parts;
}

char **names_parameters(const char *demangled, size_t *count)
{
    struct name_parts parts = names_split(demangled);
    *count = 0;
    if (!parts.whole_parameters)
        return NULL;

    size_t length = span_is(parts.parameters, "void") ? 0 : parts.parameters.length, most = length / 2 + 1;
    char **types = memory_zeroed(1, most * sizeof *types + length + 1);
    char *at = memcpy(types + most, parts.parameters.text, length);
    while (*(at += strspn(at, ", "))) {
        types[(*count)++] = at;
        while (*at && *at != ',') {
            if (strchr("<([{", *at))
                at += closing_bracket(at) - at;
            at += *at != 0;
        }
        if (*at)
            *at++ = 0;
    }
    return types;
}

/* Kernels that only run the functor that they are given. */
static const char WRAPPERS[] = "^kernel$ ^kernel2$ ^devicekernel$ elementwise ^reducekernel$ ^multitensorapply";

/* Template arguments that say nothing of what a wrapper does. */
static const char PLUMBING[] =
    "^void$ ^bool$ ^char$ ^short$ ^int$ ^long$ ^signed$ ^unsigned$ ^float$ ^double$ ^const$ ^true$ ^false$ ^half$ "
    "bfloat16 ^float8 ^complex$ ^anonymous$ ^namespace$ ^unnamed$ ^lambda$ ^operator$ ^instance$ ^array$ ^tuple$ "
    "^gpu+kernel ^tensoriterator ^scalar ^opaquetype ^binaryfunctor ^aunaryfunctor ^bunaryfunctor ^reduceop$ "
    "^funcwrapper listmetadata ^enable offsetcalculator withoutcast withcast";

static bool is_identifier_character(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

static bool span_has(struct name_span text, const char *list)
{
    struct words words;
    words_read(&words, text);
    return words_find(&words, list).length > 0;
}

static struct name_span telling_argument(struct name_span templates)
{
    const char *end = templates.text + templates.length;
    for (const char *at = templates.text; at < end; at++) {
        const char *start = at;
        while (at < end && is_identifier_character(*at))
            at++;
        if (at - start > 2 && !isdigit((unsigned char)*start) && *at != ':' && !span_has(span(start, at), PLUMBING))
            return span(start, at);
    }
    return (struct name_span){0};
}

/* Where the innermost named scope starts; the own name's start if there is none. */
static const char *with_last_scope(struct name_parts parts)
{
    if (parts.scope.length < 3)
        return parts.own.text;
    const char *at = parts.own.text - 2;
    while (at > parts.scope.text && is_identifier_character(at[-1]))
        at--;
    return at < parts.own.text - 2 ? at : parts.own.text;
}

static char *shorten(const char *name)
{
    struct name_parts parts = names_split(name);
    struct name_span own = parts.own;
    bool is_function = own.length > 0 && (parts.templates.length || parts.whole_parameters || own.text != name);
    if (!is_function || memchr(own.text, ' ', own.length))
        return memory_string(name);

    struct name_span inner = span_has(own, WRAPPERS) ? telling_argument(parts.templates) : (struct name_span){0};
    if (inner.length && span_has(own, "^kernel ^devicekernel") && span_has(parts.scope, "cutlass"))
        return memory_format("%.*s", (int)inner.length, inner.text);
    if (inner.length && !span_has(own, "^kernel"))
        return memory_format("%.*s in %.*s", (int)inner.length, inner.text, (int)own.length, own.text);

    /* One short word, like "dispatch", needs its namespace. */
    const char *start = own.length < 12 && !memchr(own.text, '_', own.length) ? with_last_scope(parts) : own.text;
    return memory_format("%.*s", (int)(own.text + own.length - start), start);
}

char *names_short(const char *demangled)
{
    char *name = names_salvage(demangled);
    char *result = shorten(name);
    free(name);
    return result;
}
