#include "preload/libraries/jax_scope.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define NAME_SIZE 1024

static bool is_word(const char *name, size_t length, const char *word)
{
    return length == strlen(word) && memcmp(name, word, length) == 0;
}

/* What JAX adds for its own control flow, and an einsum's formula. */
static bool is_of_jax(const char *name, size_t length)
{
    static const char *const NAMES[] = {"while",
                                        "body",
                                        "cond",
                                        "scan",
                                        "closed_call",
                                        "checkpoint",
                                        "remat",
                                        "rematted_computation",
                                        "pjit",
                                        "jit",
                                        "shard_map",
                                        "custom_jvp_call",
                                        "custom_vjp_call",
                                        "custom_vjp_call_jaxpr"};
    for (size_t i = 0; i < sizeof NAMES / sizeof *NAMES; i++) {
        if (is_word(name, length, NAMES[i]))
            return true;
    }
    bool is_branch = strncmp(name, "branch_", strlen("branch_")) == 0 && memmem(name, length, "_fun", strlen("_fun"));
    return is_branch || memmem(name, length, "->", strlen("->"));
}

/* A word before a bracket is a transformation, with the scope that it was applied in inside; but jit() holds a
 * function. The last name is the primitive's. Names of several operations have semicolons between them. */
void jax_scope_read(struct jax_scope *scope, const char *name, size_t length)
{
    char text[NAME_SIZE];
    snprintf(text, sizeof text, "%.*s", (int)length, name);
    text[strcspn(text, ";[")] = 0;
    *scope = (struct jax_scope){"", ""};
    for (const char *at = text; strpbrk(at, "/()"); at += length + 1) {
        length = strcspn(at, "/()");
        if (at[length] == '(' && (is_word(at, length, "jit") || is_word(at, length, "pjit"))) {
            at += length + 1;
            length = strcspn(at, ")");
            if (!*scope->function)
                snprintf(scope->function, sizeof scope->function, "%.*s", (int)length, at);
            if (!at[length])
                break;
        } else if (at[length] != '(' && !is_of_jax(at, length)) {
            model_path_add(scope->path, at, length);
        }
    }
}
