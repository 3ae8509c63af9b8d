/* A node that all earlier ones lead to is a barrier. Those before it run before it, and before all that depend on it.
 */
#include "collector/launch/graph_edges.h"

#include <stdlib.h>

#include "common/hash.h"
#include "common/map.h"

struct reader {
    const CUgraphNode *nodes;
    size_t count;
    struct map places; /* each plus 1; filled in at the first edge that does not come from the node before */
    bool *leads_on;
    size_t loose_ends; /* earlier nodes that lead to none so far */
    size_t room;
    CUgraphNode *before;
    CUgraphEdgeData *edges;
};

/* The older form fails when an edge has data. */
static bool ask(const struct reader *reader, CUgraphNode node, size_t *count)
{
    *count = reader->room;
    if (driver.cuGraphNodeGetDependencies_v2)
        return !driver.cuGraphNodeGetDependencies_v2(node, reader->before, reader->edges, count);
    return !DRIVER(cuGraphNodeGetDependencies, node, reader->before, count);
}

static bool double_room(struct reader *reader)
{
    free(reader->before);
    free(reader->edges);
    reader->room = reader->room ? 2 * reader->room : 4;
    reader->before = calloc(reader->room, sizeof(CUgraphNode));
    reader->edges = calloc(reader->room, sizeof *reader->edges);
    return reader->before && reader->edges;
}

/* A list that fills the room may have been cut. */
static bool list_dependencies(struct reader *reader, CUgraphNode node, size_t *count)
{
    while (ask(reader, node, count)) {
        if (*count < reader->room)
            return true;
        if (!double_room(reader))
            break;
    }
    return false;
}

static bool find_place(struct reader *reader, CUgraphNode node, size_t dependent, size_t *place)
{
    *place = dependent - 1;
    if (dependent && reader->nodes[*place] == node)
        return true;
    for (size_t i = reader->places.count; i < reader->count; i++)
        if (!map_try_put(&reader->places, (uintptr_t)reader->nodes[i], (void *)(i + 1)))
            return false;
    *place = (uintptr_t)map_get(&reader->places, (uintptr_t)node) - 1;
    return *place < reader->count;
}

static bool read_node(struct reader *reader, size_t index, uint32_t *settled, uint64_t *hash)
{
    size_t count = 0, place = 0;
    if (!list_dependencies(reader, reader->nodes[index], &count))
        return false;
    *hash = hash_word(*hash, count);
    settled[index] = 0;
    for (size_t i = 0; i < count; i++) {
        if (!find_place(reader, reader->before[i], index, &place))
            return false;
        *hash = hash_word(*hash, place);
        if (place >= index)
            continue;
        reader->loose_ends -= !reader->leads_on[place];
        reader->leads_on[place] = true;
        if (settled[place] > settled[index])
            settled[index] = settled[place];
    }
    if (!reader->loose_ends)
        settled[index] = (uint32_t)index;
    reader->loose_ends++;
    return true;
}

uint64_t graph_edges_read(const CUgraphNode *nodes, size_t count, uint32_t *settled)
{
    struct reader reader = {nodes, count, .leads_on = calloc(count + 1, sizeof(bool))};
    uint64_t hash = count;
    bool whole = reader.leads_on && double_room(&reader);
    for (size_t i = 0; whole && i < count; i++)
        whole = read_node(&reader, i, settled, &hash);
    map_free(&reader.places);
    free(reader.leads_on);
    free(reader.before);
    free(reader.edges);
    if (whole)
        return hash | 1;
    memset(settled, 0, count * sizeof *settled);
    return 0;
}
