/* A CUPTI that never returns from a flush, once the file that STUCK_FLUSH names exists. It is linked to the simulated
 * one, which has the other calls. */
#include <cupti.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

CUptiResult cuptiActivityFlushAll(uint32_t flags)
{
    uint32_t version = 0;
    cuptiGetVersion(&version);
    const char *flag = getenv("STUCK_FLUSH");
    while (flag && access(flag, F_OK) == 0)
        pause();
    __typeof__(cuptiActivityFlushAll) *real = dlsym(dlopen("libcupti.so.13", RTLD_LAZY), "cuptiActivityFlushAll");
    return real(flags);
}
