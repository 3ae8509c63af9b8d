/* Reads the little of the Itanium C++ ABI's mangling that these functions need. */
#include "preload/libraries/ggml_symbol.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_TYPES 10 /* "S_", and "S0_" to "S8_" */

struct type {
    enum { OTHER, CONTEXT, TENSOR, FUSION } base;
    bool is_constant, is_integer;
    unsigned stars;
};

/* Each type but the built-in ones is numbered where it first appears, and is called by that number from then on. */
struct parser {
    const char *at;
    unsigned count;
    struct type types[MAX_TYPES];
};

static bool is_word(const char *text, size_t length, const char *word)
{
    return length == strlen(word) && memcmp(text, word, length) == 0;
}

/* A length and that many letters. NULL if there is none. */
static const char *read_name(struct parser *parser, size_t *length)
{
    if (*parser->at < '1' || *parser->at > '9')
        return NULL;
    char *name = NULL;
    *length = strtoul(parser->at, &name, 10);
    if (strnlen(name, *length) < *length)
        return NULL;
    parser->at = name + *length;
    return name;
}

static bool read_class(struct parser *parser, struct type *type)
{
    size_t length = 0;
    const char *name = read_name(parser, &length);
    *type = (struct type){.base = OTHER};
    if (name && is_word(name, length, "ggml_backend_cuda_context"))
        type->base = CONTEXT;
    else if (name && is_word(name, length, "ggml_tensor"))
        type->base = TENSOR;
    else if (name && is_word(name, length, "ggml_cuda_mm_fusion_args_host"))
        type->base = FUSION;
    return name;
}

static bool read_earlier_type(struct parser *parser, struct type *type)
{
    unsigned number = 0;
    if (*parser->at >= '0' && *parser->at <= '9')
        number = (unsigned)(*parser->at++ - '0') + 1;
    if (*parser->at != '_' || number >= parser->count)
        return false;
    parser->at++;
    *type = parser->types[number];
    return true;
}

// NOLINTNEXTLINE(misc-no-recursion): each call takes a letter of the name
static bool read_type(struct parser *parser, struct type *type)
{
    char letter = *parser->at;
    if (letter && strchr("bijlmxy", letter)) {
        parser->at++;
        *type = (struct type){.is_integer = true};
        return true;
    }
    if (letter == 'S') {
        parser->at++;
        return read_earlier_type(parser, type);
    }
    if (letter == 'P' || letter == 'R' || letter == 'K') {
        parser->at++;
        if (!read_type(parser, type))
            return false;
        type->stars += letter != 'K';
        type->is_constant |= letter == 'K';
    } else if (!read_class(parser, type)) {
        return false;
    }
    if (parser->count < MAX_TYPES)
        parser->types[parser->count++] = *type;
    return true;
}

static enum ggml_parameter parameter_of(const struct type *type)
{
    if (type->stars == 1 && type->base == TENSOR)
        return type->is_constant ? GGML_INPUT : GGML_RESULT;
    return type->stars == 1 && type->base == FUSION ? GGML_FUSION : GGML_OTHER;
}

static bool read_function_name(struct parser *parser, struct ggml_symbol *symbol)
{
    static const char *const PREFIXES[] = {"ggml_cuda_op_", "ggml_cuda_"};
    size_t length = 0;
    const char *name = read_name(parser, &length);
    for (size_t i = 0; name && i < sizeof PREFIXES / sizeof *PREFIXES; i++) {
        size_t skipped = strlen(PREFIXES[i]);
        if (length > skipped && memcmp(name, PREFIXES[i], skipped) == 0) {
            snprintf(symbol->name, sizeof symbol->name, "%.*s", (int)(length - skipped), name + skipped);
            return true;
        }
    }
    return false;
}

bool ggml_symbol_read(struct ggml_symbol *symbol, const char *mangled)
{
    if (strncmp(mangled, "_Z", 2) != 0)
        return false;
    struct parser parser = {.at = mangled + 2};
    if (!read_function_name(&parser, symbol))
        return false;
    bool has_result = false;
    for (symbol->count = 0; *parser.at; symbol->count++) {
        struct type type;
        /* A float or a struct is passed in ways that a wrapper in C would not keep. */
        if (symbol->count == GGML_MAX_PARAMETERS || !read_type(&parser, &type) || (!type.stars && !type.is_integer))
            return false;
        if (!symbol->count && type.base != CONTEXT)
            return false;
        symbol->parameters[symbol->count] = parameter_of(&type);
        has_result |= parameter_of(&type) == GGML_RESULT;
    }
    return has_result;
}
