/* The bounds of the library's tables, as the user hears of them. The library counts how often each is met, and a
 * report warns of it. collector/base/limits.h and rooms.h have the figures. */
#ifndef KHOOK_COMMON_BOUNDS_H
#define KHOOK_COMMON_BOUNDS_H

#define BOUND_SHORTER "record only the part that matters (KHOOK_START=manual, then 'khook start')"
#define BOUND_FEWER_RANGES "keep request numbers and sizes out of the names of ranges"
#define BOUND_WAIT "have the program wait for the GPU more often"

/* Constant, name in reports, what is lost, and the remedy. Numbers are stored, so rows are only ever added at the end.
 */
// clang-format off
#define BOUNDS(X) \
    X(SHAPES, "shapes", "new shapes join size classes, unless they turn hot", BOUND_SHORTER) \
    X(SIZE_CLASSES, "size_classes", "new work keeps its operator's name, but no shape", BOUND_SHORTER) \
    X(OPERATOR_ROWS, "operator_rows", "new work keeps only its kernel's name", BOUND_SHORTER) \
    X(KERNEL_ROWS, "kernel_rows", "new kernels share one row without a name", BOUND_SHORTER) \
    X(RESERVE, "reserve", "what turns hot no longer gets a row of its own", BOUND_SHORTER) \
    X(OUTPUTS, "outputs", "new shapes have no recorded outputs", BOUND_SHORTER) \
    X(SCALARS, "scalars", "arguments that keep changing take a row for each value", BOUND_SHORTER) \
    X(HISTOGRAMS, "histograms", "some rows' percentiles leave times out", BOUND_SHORTER) \
    X(FILE, "file_size", "new work gets less detail", BOUND_SHORTER) \
    X(KERNELS, "kernels", "new kernels have no name, unless they turn hot", BOUND_SHORTER) \
    X(OPERATOR_NAMES, "operator_names", "new operators' work is listed under its kernels", BOUND_SHORTER) \
    X(NAMES, "names", "new ranges, frames and kernels have no name", BOUND_SHORTER) \
    X(STACKS, "stacks", "new work has no stack", "leave KHOOK_STACKS at first, or " BOUND_SHORTER) \
    X(RANGE_NAMES, "range_names", "new ranges lose their numbers or share '(other ranges)', unless they turn hot", \
      BOUND_FEWER_RANGES) \
    X(RANGES, "ranges", "new ranges count towards the range around them", BOUND_FEWER_RANGES) \
    X(GRAPHS, "graphs", "new graphs share the row '(other graphs)', unless they turn hot", \
      "update graphs instead of capturing new ones, or profile a shorter run") \
    X(GRAPH_NODES, "graph_nodes", "some graphs' nodes have no operator", \
      "instantiate each graph soon after its capture, and destroy it once it is no longer needed") \
    X(LIVE_GRAPHS, "live_graphs", "new graphs' nodes may lose their shapes", \
      "destroy the executable graphs that are no longer launched") \
    X(OUTDATED_GRAPHS, "outdated_graphs", "some nodes' times arrived too late to get their shapes", BOUND_WAIT) \
    X(LAUNCHES, "launches_in_flight", "some times arrived too late to get their shapes", BOUND_WAIT) \
    X(EVENT_PAIRS, "event_pairs", "some launches have no time", "use the CUPTI timer, or " BOUND_WAIT) \
    X(UNWRITTEN, "unwritten", "new work got less detail while the disk fell behind", \
      "set KHOOK_OUT to a folder on a faster disk with free space") \
    X(STAGED_FUNCTIONS, "staged_functions", "some launches by cuLaunchGrid have no block or arguments", \
      "launch with cuLaunchKernel") \
    X(DEVICES, "devices", "work on further GPUs has no device", \
      "show each process at most 64 GPUs with CUDA_VISIBLE_DEVICES") \
    X(MESSAGES, "messages", "later messages and facts are left out", "mend what the earlier messages name") \
    X(MODULES, "modules", "the work of further modules is not placed", BOUND_SHORTER) \
    X(STEPS, "steps_in_flight", "some times arrived too late to count towards their step", BOUND_WAIT) \
    X(PHASE_NODES, "nodes_in_phases", "some graphs' nodes lose their grids, ranges and stacks", BOUND_SHORTER) \
    X(HOLDERS, "memory_sites", "further call sites' memory shares one row", "set KHOOK_STACKS=off") \
    X(BLOCKS, "allocations", "further allocations are not counted as held", "allocate fewer, larger blocks") \
    X(CHANNELS, "communicators", "'khook status' cannot compare the ranks of further communicators and peers", \
      "use fewer communicators") \
    X(SAMPLES, "samples", "some operators and graphs have no samples", "leave KHOOK_VALUES at on, or " BOUND_SHORTER) \
    X(GLIMPSED, "sampled_sites", "some estimates have no interval", BOUND_SHORTER)
// clang-format on

enum bound {
    BOUND_NONE,
#define X(constant, name, loss, remedy) BOUND_##constant,
    BOUNDS(X)
#undef X
        BOUND_COUNT
};

#endif
