/* What nodes have in common is kept once, as a kind. Each node is then its kind, and how far its handle and its number
 * lie from the last one's, in as many bytes as they take. */
#include "collector/launch/graph_pack.h"

#include <stdlib.h>

#include "common/map.h"

#define MOST_BYTES_OF_NODE 30

struct graph_pack {
    uint32_t count, kind_count;
    size_t byte_count;
    struct graph_node kinds[]; /* without handles, and with 0 in place of numbers; the bytes follow them */
};

static uint8_t *write_number(uint8_t *at, int64_t number)
{
    uint64_t rest = (uint64_t)number << 1 ^ (number < 0 ? UINT64_MAX : 0);
    for (; rest >= 0x80; rest >>= 7)
        *at++ = (uint8_t)(rest | 0x80);
    *at = (uint8_t)rest;
    return at + 1;
}

static int64_t read_number(const uint8_t **at)
{
    uint64_t bits = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint8_t byte = *(*at)++;
        bits |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return (int64_t)(bits >> 1 ^ -(bits & 1));
    }
}

size_t graph_pack_size(const struct graph_pack *pack)
{
    return sizeof *pack + pack->kind_count * sizeof *pack->kinds + pack->byte_count;
}

/* The index of the node's kind, which is added if it is new. Without memory for the map, kinds only repeat. */
static uint32_t kind_of(struct graph_pack *pack, struct map *known, struct graph_node node)
{
    node.handle = NULL;
    node.run.key = generation_key_is_number(node.run.key) ? 0 : node.run.key;
    uint64_t key =
        hash_bytes((uint64_t)node.description << 18 | (uint64_t)node.lag << 2 | node.nested << 1 | node.disabled,
                   &node.run, sizeof node.run);
    const struct graph_node *kind = map_get(known, key);
    if (kind)
        return (uint32_t)(kind - pack->kinds);
    pack->kinds[pack->kind_count] = node;
    map_try_put(known, key, &pack->kinds[pack->kind_count]);
    return pack->kind_count++;
}

struct graph_pack *graph_pack(const struct graph_node *nodes, uint32_t count)
{
    struct graph_pack *roomy = malloc(sizeof *roomy + count * (sizeof *nodes + MOST_BYTES_OF_NODE));
    if (!roomy)
        return NULL;
    *roomy = (struct graph_pack){.count = count};
    struct map known = {0};
    uint8_t *bytes = (uint8_t *)(roomy->kinds + count), *at = bytes;
    uint64_t handle = 0, number = 0;
    for (const struct graph_node *node = nodes; node < nodes + count; node++) {
        at = write_number(at, kind_of(roomy, &known, *node));
        at = write_number(at, (int64_t)((uintptr_t)node->handle - handle));
        handle = (uintptr_t)node->handle;
        if (generation_key_is_number(node->run.key)) {
            at = write_number(at, (int64_t)(node->run.key - number));
            number = node->run.key;
        }
    }
    map_free(&known);
    roomy->byte_count = (size_t)(at - bytes);
    memmove(roomy->kinds + roomy->kind_count, bytes, roomy->byte_count);
    /* A copy, since shrinking the block would leave a hole beside every graph. */
    struct graph_pack *pack = malloc(graph_pack_size(roomy));
    if (pack)
        memcpy(pack, roomy, graph_pack_size(roomy));
    free(roomy);
    return pack;
}

struct graph_node *graph_unpack(const struct graph_pack *pack)
{
    struct graph_node *nodes = calloc((size_t)pack->count + 1, sizeof *nodes);
    const uint8_t *at = (const uint8_t *)(pack->kinds + pack->kind_count);
    uint64_t handle = 0, number = 0;
    for (uint32_t i = 0; nodes && i < pack->count; i++) {
        nodes[i] = pack->kinds[read_number(&at)];
        handle += (uint64_t)read_number(&at);
        nodes[i].handle = (CUgraphNode)(uintptr_t)handle;
        if (generation_key_is_number(nodes[i].run.key)) {
            number += (uint64_t)read_number(&at);
            nodes[i].run.key = number;
        }
    }
    return nodes;
}
