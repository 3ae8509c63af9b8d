/* What the library and the command must agree on about steps: their phases, where they come from, and their size
 * classes. Numbers are stored, so rows are only ever added at the end. Any thread. */
#ifndef KHOOK_COMMON_STEPS_H
#define KHOOK_COMMON_STEPS_H

#include <stdint.h>

/* Constant, name in reports. Start-up is all that comes before a process's first step, and "step" is the phase of a
 * step whose kind is not known. */
#define PHASES(X)         \
    X(STARTUP, "startup") \
    X(PREFILL, "prefill") \
    X(DECODE, "decode")   \
    X(MIXED, "mixed")     \
    X(STEP, "step")

/* Constant, name in reports. */
#define STEP_SOURCES(X) \
    X(NONE, "none")     \
    X(VLLM, "vllm")     \
    X(SGLANG, "sglang") \
    X(LABEL, "label")   \
    X(INFERRED, "inferred")

// clang-format off
enum phase {
#define X(constant, name) PHASE_##constant,
    PHASES(X)
#undef X
    PHASE_COUNT
};

enum step_source {
#define X(constant, name) STEP_SOURCE_##constant,
    STEP_SOURCES(X)
#undef X
    STEP_SOURCE_COUNT
};
// clang-format on

static inline const char *phase_name(enum phase phase)
{
#define X(constant, name) name,
    static const char *const all[] = {PHASES(X)};
#undef X
    return all[phase];
}

static inline const char *step_source_name(enum step_source source)
{
#define X(constant, name) name,
    static const char *const all[] = {STEP_SOURCES(X)};
#undef X
    return all[source];
}

#define STEP_SIZE_CLASSES 125

/* Up to 8 tokens each number is a class, and 0 stands for unknown. Then there are four to an octave, which end where
 * engines' graphs do: 9-10, 11-12, 13-14, 15-16, 17-20, ... */
static inline uint32_t step_size_class(uint32_t tokens)
{
    if (tokens <= 8)
        return tokens;
    uint32_t shift = 29 - (uint32_t)__builtin_clz(tokens - 1);
    return 4 * shift + ((tokens - 1) >> shift) + 1;
}

#endif
