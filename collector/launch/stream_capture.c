#include "collector/launch/stream_capture.h"

#include <pthread.h>
#include <stdlib.h>

#include "collector/base/clock.h"
#include "collector/base/state.h"
#include "collector/launch/credit.h"
#include "collector/launch/graph_nodes.h"
#include "collector/launch/range.h"
#include "collector/launch/sampling.h"
#include "collector/site/site.h"

struct capture {
    struct capture *next;
    CUstream stream;
    pthread_t thread;
    CUgraph graph;
    uint64_t began;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct capture *captures;

/* The graph that the stream is capturing into, and its newest node if that is the only one that the next will follow.
 */
static CUgraph ask(CUstream stream, CUgraphNode *node)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    cuuint64_t id = 0;
    CUgraph graph = NULL;
    const CUgraphNode *nodes = NULL;
    const CUgraphEdgeData *edges = NULL;
    size_t count = 0;
    /* The older form fails when an edge has data. */
    CUresult result = CUDA_SUCCESS;
    if (driver.cuStreamGetCaptureInfo_v3)
        result = driver.cuStreamGetCaptureInfo_v3(stream, &status, &id, &graph, &nodes, &edges, &count);
    else
        result = DRIVER(cuStreamGetCaptureInfo_v2, stream, &status, &id, &graph, &nodes, &count);
    if (result || status != CU_STREAM_CAPTURE_STATUS_ACTIVE)
        return NULL;
    *node = count == 1 ? nodes[0] : NULL;
    return graph;
}

CUgraph stream_capture_graph(CUstream stream)
{
    CUgraphNode node = NULL;
    return ask(stream, &node);
}

void stream_capture_began(CUstream stream)
{
    CUgraphNode node = NULL;
    struct capture *capture = malloc(sizeof *capture);
    if (!capture)
        return;
    *capture =
        (struct capture){.stream = stream, .thread = pthread_self(), .graph = ask(stream, &node), .began = clock_now()};
    pthread_mutex_lock(&lock);
    capture->next = captures;
    captures = capture;
    pthread_mutex_unlock(&lock);
    state_count_capture(1);
}

void stream_capture_ended(CUstream stream, bool lost)
{
    pthread_mutex_lock(&lock);
    struct capture **link = &captures;
    while (*link && ((*link)->stream != stream ||
                     (stream == CU_STREAM_PER_THREAD && !pthread_equal((*link)->thread, pthread_self()))))
        link = &(*link)->next;
    struct capture *capture = *link;
    if (capture)
        *link = capture->next;
    pthread_mutex_unlock(&lock);
    if (!capture)
        return;
    if (lost)
        graph_nodes_forget_graph(capture->graph);
    state_count_capture(-1);
    free(capture);
}

void stream_capture_note_node(CUstream stream, struct format_site *site, uint64_t bytes)
{
    CUgraphNode node = NULL;
    CUgraph graph = ask(stream, &node);
    if (!graph || !node)
        return;
    pthread_mutex_lock(&lock);
    const struct capture *capture = captures;
    while (capture && capture->graph != graph)
        capture = capture->next;
    uint64_t began = capture ? capture->began : 0;
    pthread_mutex_unlock(&lock);
    /* Ranges that were open before belong to the capture, and would only mislead at a replay. */
    site->range = range_opened_since(began);
    struct node_site known = {*site, .bytes = bytes};
    credit_node(&known.site, &known.size_offset);
    site_add_node_stacks(&known.site);
    graph_nodes_remember(graph, node, &known);
    if (sampling_on())
        sampling_note_node(graph, node, &known.site);
}
