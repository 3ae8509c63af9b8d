/* Reads the text of XLA's compiled programs, HLO, as far as an operator needs it. Any thread. */
#ifndef KHOOK_PRELOAD_LIBRARIES_HLO_H
#define KHOOK_PRELOAD_LIBRARIES_HLO_H

#include "collector/launch/values.h"
#include "preload/libraries/jax_scope.h"

#define HLO_NAME_SIZE 96

/* "name = f16[8,64]{1,0} opcode(a, b), attribute=..." */
struct hlo_instruction {
    /* A fusion's name without its number, a custom call's target, or else the opcode. */
    char operation[HLO_NAME_SIZE];
    struct jax_scope scope;
    bool is_fusion;
    bool repeats_operand;
    bool only_calls; /* a loop, a branch, or a call of a library that describes itself */
};

/* The body of a fusion. */
struct hlo_computation {
    uint32_t parameter_count;
    bool takes_parts; /* it may leave some of a parameter unread, or some of its result unwritten */
    bool has_product; /* exactly one, which the rest describes */
    int64_t m, n, k, batch;
    enum value_dtype factors;
};

/* Each is false for any other text. The first writes the result's shape, and the second each parameter's. */
bool hlo_read_instruction(struct hlo_instruction *instruction, struct values *values, const char *text);
bool hlo_read_computation(struct hlo_computation *computation, struct values *values, const char *text);

#endif
