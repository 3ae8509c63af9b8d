/* A SIMGPU_PLUGIN for vLLM 0.35. Its scheduler reads from the GPU how many tokens each request gained in a step, so the
 * Triton kernels that decide this need bodies. They assume no speculative decoding.
 *
 * Triton leaves out an argument that is None or the integer 1, and appends two pointers to scratch memory. */
#include "tests/sim/simgpu.h"

enum { SCRATCH_ARGUMENTS = 2, FIRST_TOKEN = 100, TOKEN_COUNT = 800 };

static size_t own_arguments(const struct simgpu_launch *launch)
{
    return launch->argument_count - SCRATCH_ARGUMENTS;
}

/* In vLLM's dummy batches an index comes from a kernel that has no body, and so may lead anywhere. */
static void *element(const struct simgpu_launch *launch, size_t argument, uint64_t index, size_t size)
{
    static _Thread_local int64_t nowhere;
    nowhere = 0;
    void *bytes = simgpu_memory(*(const CUdeviceptr *)launch->arguments[argument] + index * size);
    return bytes ? bytes : &nowhere;
}

static int32_t *int32_at(const struct simgpu_launch *launch, size_t argument, uint64_t index)
{
    return element(launch, argument, index, sizeof(int32_t));
}

static int64_t *int64_at(const struct simgpu_launch *launch, size_t argument, uint64_t index)
{
    return element(launch, argument, index, sizeof(int64_t));
}

/* Sets what is known of new requests. Only vectors matter here, and their stride of 1 is left out. */
static void apply_write(const struct simgpu_launch *launch)
{
    enum { OUTPUT, ROWS, STARTS, CONTENTS, CONTENT_ENDS, ARGUMENTS_FOR_A_VECTOR };
    if (own_arguments(launch) != ARGUMENTS_FOR_A_VECTOR)
        return;
    int32_t next = 0;
    for (unsigned write = 0; write < launch->grid[0]; write++) {
        int32_t target = *int32_at(launch, ROWS, write) + *int32_at(launch, STARTS, write);
        for (; next < *int32_at(launch, CONTENT_ENDS, write); next++, target++)
            *int32_at(launch, OUTPUT, target) = *int32_at(launch, CONTENTS, next);
    }
}

/* Adds the step's tokens to each request's length. On a GPU _post_update_kernel stores that sum, later in the step. */
static void prepare_lengths(const struct simgpu_launch *launch)
{
    enum { POSITIONS, LENGTHS, SLOTS, QUERY_STARTS, COMPUTED, SLOT_COUNT };
    int32_t slot_count = 1;
    if (own_arguments(launch) > SLOT_COUNT)
        slot_count = *(const int32_t *)launch->arguments[SLOT_COUNT];
    unsigned requests = launch->grid[0] - 1;
    for (unsigned request = 0; request < requests; request++) {
        int64_t slot = *int64_at(launch, SLOTS, request);
        if (slot < 0 || slot >= slot_count)
            continue;
        int32_t *computed = int32_at(launch, COMPUTED, slot);
        *computed += *int32_at(launch, QUERY_STARTS, request + 1) - *int32_at(launch, QUERY_STARTS, request);
        *int32_at(launch, LENGTHS, request) = *computed;
    }
}

/* A request gains a token once its whole prompt has been read. */
static void count_sampled(const struct simgpu_launch *launch)
{
    enum { SAMPLED, REJECTED, LENGTHS, LOGIT_STARTS, SLOTS, PROMPT_LENGTHS };
    for (unsigned request = 0; request < launch->grid[0]; request++) {
        int32_t prompt_length = *int32_at(launch, PROMPT_LENGTHS, *int64_at(launch, SLOTS, request));
        *int32_at(launch, SAMPLED, request) = *int32_at(launch, LENGTHS, request) >= prompt_length;
        *int32_at(launch, REJECTED, request) = 0;
    }
}

/* Any token of the vocabulary will do. Where that is one block, both strides and the number of blocks are left out. */
static void choose_tokens(const struct simgpu_launch *launch)
{
    enum { ARGUMENTS_FOR_ONE_BLOCK = 3, TOKENS_FOR_ONE_BLOCK = 2, TOKENS = 4 };
    size_t tokens = own_arguments(launch) == ARGUMENTS_FOR_ONE_BLOCK ? TOKENS_FOR_ONE_BLOCK : TOKENS;
    for (unsigned row = 0; row < launch->grid[0]; row++)
        *int64_at(launch, tokens, row) = FIRST_TOKEN + row % TOKEN_COUNT;
}

void simgpu_plugin(void)
{
    simgpu_set_body("_apply_write_kernel", apply_write);
    simgpu_set_body("_prepare_pos_seq_lens_kernel", prepare_lengths);
    simgpu_set_body("_get_num_sampled_and_rejected_kernel", count_sampled);
    simgpu_set_body("_gumbel_combine_kernel", choose_tokens);
}
