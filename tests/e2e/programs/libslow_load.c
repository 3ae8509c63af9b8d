/* A driver that compiles for three seconds in cuModuleLoad. */
#include <cuda.h>
#include <time.h>

CUresult cuModuleLoad(CUmodule *module, const char *path)
{
    (void)module, (void)path;
    for (time_t end = time(NULL) + 3; time(NULL) < end;) {
        for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 500;)
            continue;
        nanosleep(&(struct timespec){.tv_nsec = 4000000}, NULL);
    }
    return CUDA_ERROR_FILE_NOT_FOUND;
}
