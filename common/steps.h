/* What the library and the command must agree on about steps: their phases, where they come from, and their size
 * classes. Numbers are stored, so rows are only ever added at the end. Any thread. */
#ifndef KHOOK_COMMON_STEPS_H
#define KHOOK_COMMON_STEPS_H

#include <stdbool.h>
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

/* What an engine scheduled for one step, without padding. 0 is unknown. */
struct step_plan {
    enum phase phase;
    uint32_t requests, tokens, prefill_tokens, decode_tokens;
};

static inline struct step_plan step_plan_of(uint32_t requests, uint32_t prefill_tokens, uint32_t decode_tokens)
{
    struct step_plan plan = {PHASE_MIXED, requests, prefill_tokens + decode_tokens, prefill_tokens, decode_tokens};
    if (!prefill_tokens)
        plan.phase = PHASE_DECODE;
    else if (!decode_tokens)
        plan.phase = PHASE_PREFILL;
    return plan;
}

/* Steps of PHASE_STEP that launch different work are kept apart, up to this many kinds. Kind 0 has the rest. */
#define STEP_KINDS 32

/* What is known of a step's place in time. Instants that are not known are 0. */
struct step_times {
    uint64_t host_start, host_end; /* to the next step's start, or until the engine had nothing to do */
    uint64_t gpu_start, gpu_end;   /* of the work that was launched in it */
};

/* A host that launches ahead begins the next step while this one is still on the GPU, so a step ends only when its work
 * has. Work that outlasts the whole next step runs in the background, and holds nothing up. `next` may be NULL. */
static inline uint64_t step_end_of(const struct step_times *step, const struct step_times *next)
{
    uint64_t gpu_end = step->gpu_end;
    if (next && next->gpu_end && next->gpu_end < gpu_end)
        gpu_end = next->gpu_start;
    return gpu_end > step->host_end ? gpu_end : step->host_end;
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
