/* A copy of a graph with an event between its nodes, and the kernels' records to compare it with. Only an experiment
 * may do this: khook itself never launches a changed copy of a program's graph. */
#include "tests/gpu/probe/probe.h"

#define MOST_NODES 2048
#define MOST_EDGES 16

static CUevent marks[MOST_NODES + 1];
static int mark_count;

static CUgraphNode add_mark(CUgraph graph, const CUgraphNode *after)
{
    CUgraphNode node;
    CUevent *event = &marks[mark_count++];
    CHECK(cuEventCreate(event, CU_EVENT_DEFAULT));
    CHECK(cuGraphAddEventRecordNode(&node, graph, after, after ? 1 : 0, *event));
    return node;
}

static void mark_after(CUgraph graph, CUgraphNode node)
{
    CUgraphNode next[MOST_EDGES];
    CUgraphEdgeData edges[MOST_EDGES] = {0};
    size_t count = 0;
    CHECK(cuGraphNodeGetDependentNodes(node, NULL, NULL, &count));
    CHECK(count > MOST_EDGES);
    if (count)
        CHECK(cuGraphNodeGetDependentNodes(node, next, edges, &count));
    CUgraphNode mark = add_mark(graph, &node);
    for (size_t i = 0; i < count; i++) {
        CHECK(cuGraphRemoveDependencies(graph, &node, &next[i], &edges[i], 1));
        CHECK(cuGraphAddDependencies(graph, &mark, &next[i], NULL, 1));
    }
}

/* For a graph that was captured from one stream. Marks its start, its end and the end of each `every`th kernel. Returns
 * the number of spans between marks, and in `kernels_before` how many kernels precede the end of each. */
int probe_mark_clone(CUgraph graph, int every, CUgraphExec *exec, int *kernels_before)
{
    static CUgraphNode nodes[MOST_NODES];
    size_t count = 0;
    CUgraph clone;
    CHECK(cuGraphClone(&clone, graph));
    CHECK(cuGraphGetNodes(graph, NULL, &count));
    CHECK(!count || count > MOST_NODES);
    CHECK(cuGraphGetNodes(graph, nodes, &count));
    for (size_t i = 0; i < count; i++)
        CHECK(cuGraphNodeFindInClone(&nodes[i], nodes[i], clone));
    mark_count = 0;
    CUgraphNode first = add_mark(clone, NULL);
    CHECK(cuGraphAddDependencies(clone, &first, &nodes[0], NULL, 1));
    int kernels = 0;
    for (size_t i = 0; i < count; i++) {
        CUgraphNodeType type;
        CHECK(cuGraphNodeGetType(nodes[i], &type));
        bool is_kernel = type == CU_GRAPH_NODE_TYPE_KERNEL;
        kernels += is_kernel;
        if (i + 1 < count && !(is_kernel && kernels % every == 0))
            continue;
        kernels_before[mark_count - 1] = kernels;
        mark_after(clone, nodes[i]);
    }
    *exec = probe_instantiate(clone);
    return mark_count - 1;
}

void probe_read_marks(float *milliseconds)
{
    for (int i = 1; i < mark_count; i++)
        CHECK(cuEventElapsedTime(&milliseconds[i - 1], marks[i - 1], marks[i]));
}

/* Waits for the GPU, and gives the kernels since the last call. The arrays hold SEEN_KEPT. */
size_t probe_take_kernels(const char **names, uint64_t *starts, uint64_t *ends)
{
    size_t count = 0;
    probe_settle();
    CHECK(records > SEEN_KEPT);
    for (long i = 0; i < records; i++) {
        if (seen[i].kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
            continue;
        names[count] = seen[i].full_name;
        starts[count] = seen[i].start;
        ends[count++] = seen[i].end;
    }
    records = 0;
    return count;
}
