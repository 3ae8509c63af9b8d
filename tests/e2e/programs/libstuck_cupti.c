/* A CUPTI that never returns from switching records off. It is linked to the simulated one, which has the other calls.
 */
#include <cupti.h>
#include <stdio.h>
#include <unistd.h>

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    uint32_t version = 0;
    cuptiGetVersion(&version);
    fprintf(stderr, "stuck in switching kind %d off, in version %u\n", (int)kind, version);
    for (;;)
        pause();
}
