/* A server that queues each step before it waits for the last, so that its GPU always has work in flight.
 * never_idle graph|eager STEP_NS: each line of input names the kernel of the next steps, and is echoed with the number
 * of steps so far. The line "pause" ends the launches without waiting for them. */
#include <poll.h>
#include <unistd.h>

#include "tests/e2e/programs/scenario.h"

#define NODES 4

static CUstream stream;
static uint64_t step_ns;

static void launch_nodes(const char *kernel)
{
    for (int i = 0; i < NODES; i++)
        scenario_launch_on(stream, kernel, step_ns / NODES);
}

static CUgraphExec capture(const char *kernel)
{
    CUgraph graph;
    CUgraphExec exec;
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    launch_nodes(kernel);
    OK(cuStreamEndCapture(stream, &graph));
    OK(cuGraphInstantiateWithFlags(&exec, graph, 0));
    return exec;
}

static bool has_input(void)
{
    return poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) == 1;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    bool graphs = !strcmp(argv[1], "graph");
    step_ns = strtoull(argv[2], NULL, 10);
    scenario_start_gpu();
    OK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    CUevent done[2];
    for (int i = 0; i < 2; i++)
        OK(cuEventCreate(&done[i], CU_EVENT_DISABLE_TIMING));
    setvbuf(stdin, NULL, _IONBF, 0);
    setvbuf(stdout, NULL, _IOLBF, 0);
    char kernel[100];
    for (long steps = 0; scanf("%99s%*c", kernel) == 1;) {
        printf("%s %ld\n", kernel, steps);
        if (!strcmp(kernel, "pause"))
            continue;
        CUgraphExec exec = NULL;
        if (graphs)
            exec = capture(kernel);
        do {
            if (exec)
                OK(cuGraphLaunch(exec, stream));
            else
                launch_nodes(kernel);
            OK(cuEventRecord(done[steps % 2], stream));
            steps++;
            OK(cuEventSynchronize(done[steps % 2]));
        } while (!has_input());
    }
    OK(cuStreamSynchronize(stream));
    return 0;
}
