/* Stands in for the programs that the manual's commands name. It runs steps until its stdin ends. */
#include <cublas_v2.h>
#include <nvtx3/nvToolsExt.h>
#include <poll.h>
#include <unistd.h>

#include "tests/e2e/programs/scenario.h"

static void decode(CUstream stream)
{
    scenario_launch_on(stream, "attention", 20000);
}

int main(void)
{
    const float one = 1;
    cublasHandle_t cublas = NULL;
    scenario_start_gpu();
    OK(cuModuleLoadData(&scenario_module, ".version 7.0\n.target sm_52\n.visible .entry attention() {}\n"));
    decode(NULL);
    OK(cublasCreate(&cublas));
    float *matrix = scenario_allocate(sizeof(float[64][64]));
    scenario_replay(decode, 3);
    puts("ready");
    fflush(stdout);
    do {
        nvtxRangePushA("execute_context_0(0)_generation_4(4)");
        nvtxRangePushA("step");
        OK(cublasSgemm(cublas, CUBLAS_OP_N, CUBLAS_OP_N, 64, 64, 64, &one, matrix, 64, matrix, 64, &one, matrix, 64));
        decode(NULL);
        OK(cuCtxSynchronize());
        nvtxRangePop();
        nvtxRangePop();
    } while (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 20) == 0);
    return 0;
}
