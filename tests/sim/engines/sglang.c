/* A SIMGPU_PLUGIN for SGLang 0.5. It ends a request whose token lies outside the vocabulary, so the kernel that chooses
 * tokens needs a body. That is PyTorch's argmax, for greedy and for plain random sampling. */
#include "tests/sim/simgpu.h"

#include <string.h>

enum { FIRST_TOKEN = 100, TOKEN_COUNT = 800 };

static const char argmax[] =
    "_ZN2at6native13reduce_kernelILi512ELi1ENS0_8ReduceOpIfNS0_9ArgMaxOpsIfEEjlLi4ELi4EEEEEvT1_";

/* Where two fields lie in its one argument, a ReduceOp of ATen/native/cuda/Reduce.cuh in PyTorch 2.14. */
enum { OUTPUT_COUNT_OFFSET = 32, OUTPUT_OFFSET = 1008 };

static void choose_tokens(const struct simgpu_launch *launch)
{
    const char *reduction = launch->arguments[0];
    int32_t count;
    CUdeviceptr output;
    memcpy(&count, reduction + OUTPUT_COUNT_OFFSET, sizeof count);
    memcpy(&output, reduction + OUTPUT_OFFSET, sizeof output);
    for (int32_t row = 0; row < count; row++) {
        int64_t *token = simgpu_memory(output + row * sizeof *token);
        if (!token) {
            simgpu_violation("the plug-in for SGLang does not fit this PyTorch: argmax has another argument");
            return;
        }
        *token = FIRST_TOKEN + row % TOKEN_COUNT;
    }
}

void simgpu_plugin(void)
{
    simgpu_set_body(argmax, choose_tokens);
}
