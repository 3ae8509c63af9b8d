/* Times a cuBLAS reproducer for `khook bench`: PROGRAM JOURNAL DEVICE REPEAT. report/bench/runner.h describes the
 * ranges and the journal. It is built beside the reproducer, which is written as blas.c. */
#define BENCH
#include "blas.c" /* NOLINT(bugprone-suspicious-include) */

#include <nvtx3/nvToolsExt.h>
#include <time.h>

enum { PHASE_NS = 100000000, LEAST_CALLS = 5, MOST_CALLS = 50, WARM_UP_CALLS = 3 };

static long long now_ns(void)
{
    struct timespec now;
    CHECK(cudaDeviceSynchronize());
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static long long mean_ns(long long count)
{
    long long start = now_ns();
    for (long long i = 0; i < count; i++)
        call();
    return (now_ns() - start) / count;
}

int main(int argc, char **argv)
{
    FILE *journal = argc == 4 ? fopen(argv[1], "a") : NULL;
    CHECK(!journal);
    fputs("begin 0 0\n", journal);
    fflush(journal);
    int device = (int)strtol(argv[2], NULL, 10), l2_bytes = 0;
    CHECK(cudaSetDevice(device));
    CHECK(cudaDeviceGetAttribute(&l2_bytes, cudaDevAttrL2CacheSize, device));
    prepare();

    long long first = mean_ns(1), count = strtoll(argv[3], NULL, 10);
    if (count <= 0) {
        count = PHASE_NS / (mean_ns(WARM_UP_CALLS) + 1);
        if (count < LEAST_CALLS)
            count = LEAST_CALLS;
        if (count > MOST_CALLS)
            count = MOST_CALLS;
    }
    mean_ns(count);
    nvtxRangePushA("khook warm 0 0");
    long long warm = mean_ns(count);
    nvtxRangePop();

    void *ballast;
    CHECK(cudaMalloc(&ballast, 2 * (size_t)l2_bytes));
    for (long long i = 0; i < count; i++) {
        CHECK(cudaMemsetAsync(ballast, 0, 2 * (size_t)l2_bytes, NULL));
        nvtxRangePushA("khook flushed 0 0");
        call();
        nvtxRangePop();
    }
    CHECK(cudaDeviceSynchronize());
    fprintf(journal, "times 0 0 %lld %lld %lld\nok 0 0\n", count, first, warm);
    return fclose(journal) != 0;
}
