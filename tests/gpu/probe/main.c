/* Runs the probe that the first argument names. */
#include <string.h>

#include "tests/gpu/probe/probe.h"

static const struct {
    const char *name;
    void (*run)(char **arguments);
    int least_arguments;
    const char *usage;
} probes[] = {
    {"join", probe_join, 0, ""},
    {"handles", probe_handles, 0, ""},
    {"flush", probe_flush, 0, ""},
    {"exit", probe_exit, 0, ""},
    {"graphs", probe_graphs, 0, ""},
    {"overhead", probe_overhead, 1, "none|callbacks|activity|both|whole|events"},
    {"soak", probe_soak, 3, "NODES copies|kernels POOL"},
    {"states", probe_states, 1, "ACTION[+ACTION]..."},
    {"attach", probe_attach, 2, "early|late GRAPHS"},
    {"cycles", probe_cycles, 1, "COUNT"},
    {"switching", probe_switching, 2, "launcher|elsewhere CYCLES"},
    {"whole", probe_whole, 0, ""},
    {"lateness", probe_lateness, 3, "whole|nodes|eager SECONDS ACTION[+ACTION] [fill]"},
};

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (size_t i = 0; i < sizeof probes / sizeof *probes; i++) {
        if (argc < 2 + probes[i].least_arguments || strcmp(argv[1], probes[i].name) != 0)
            continue;
        CHECK(cuInit(0));
        probes[i].run(argv + 2);
        return 0;
    }
    for (size_t i = 0; i < sizeof probes / sizeof *probes; i++)
        fprintf(stderr, "usage: probe %s %s\n", probes[i].name, probes[i].usage);
    return 2;
}
