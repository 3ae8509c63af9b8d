/* NVTX ranges for gpu.py. */
#include <nvtx3/nvToolsExt.h>

void push(const char *name);
void pop(void);

void push(const char *name)
{
    nvtxRangePushA(name);
}

void pop(void)
{
    nvtxRangePop();
}
