#include "collector/site/site.h"

#include <pthread.h>

#include "collector/base/define.h"
#include "collector/base/memory.h"
#include "collector/base/state.h"
#include "collector/cuda/driver.h"
#include "collector/site/operator.h"
#include "collector/site/stack.h"

#define NODE_STACK_SLOTS 8192
#define HOT_SITES_OF_OPERATOR 64
/* The second half of a room for coarse sites is kept for the general ones. */
#define COARSE_PERCENT 50

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct site_info *infos;
static enum site_number last_resorts[PHASE_COUNT][SITE_RANGE + 1];
static enum site_number (*in_phases)[PHASE_COUNT - 1]; /* by a node's site, for the phases after start-up */

static struct node_stacks {
    uint64_t key;
    enum stack_number native, python;
} node_stacks[NODE_STACK_SLOTS];

/* Read in place, since a copy of a site that has just been filled waits for those stores. */
static uint64_t word_of(const struct format_site *site, size_t index)
{
    uint64_t word;
    memcpy(&word, (const char *)site + index * sizeof word, sizeof word);
    return word;
}

static uint64_t key_of(const struct format_site *site)
{
    /* Two chains, so that the multiplications overlap. */
    uint64_t even = 1, odd = 2;
#pragma GCC unroll 4
    for (size_t i = 0; i < 8; i += 2) {
        even = hash_word(even, word_of(site, i));
        odd = hash_word(odd, word_of(site, i + 1));
    }
    return hash_word(even, odd * 3);
}

static enum site_number add(enum room room, uint64_t key, const struct format_site *site)
{
    driver_want_device(site->device);
    pthread_mutex_lock(&lock);
    /* Before the definition, since other threads use a number as soon as they can find it. */
    infos[define_count(FORMAT_SITE) + 1] =
        (struct site_info){.what = site->what,
                           .graph = site->graph,
                           .op = site->flags & SITE_IN_PHASE ? infos[site->original].op : site->op,
                           .flags = site->flags,
                           .module = site->module,
                           .kind = site->kind,
                           .device = site->device,
                           .phase = site->phase};
    enum site_number number = define_add_in(room, key, &(struct iovec){(void *)site, sizeof *site}, 1, NULL);
    pthread_mutex_unlock(&lock);
    return number;
}

bool site_start(void)
{
    infos = memory_map((ROOM_ALL_SITES + 2) * sizeof *infos);
    in_phases = memory_map((ROOM_ALL_SITES + 2) * sizeof *in_phases);
    if (!infos || !in_phases)
        return false;
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++) {
        for (enum format_site_kind kind = SITE_KERNEL; kind <= SITE_RANGE; kind++) {
            struct format_site site = {.kind = kind, .device = FORMAT_NO_DEVICE, .flags = SITE_FOLDED, .phase = phase};
            last_resorts[phase][kind] = add(ROOM_KERNEL_SITES, key_of(&site), &site);
            if (!last_resorts[phase][kind])
                return false;
        }
    }
    return true;
}

static void add_stacks(struct format_site *site)
{
    if (state_settings()->stacks == STACKS_OFF)
        return;
    uint32_t (*python)(void) = stack_python;
    site->native_stack = stack_native();
    if (python)
        site->python_stack = python();
}

static bool stacks_are_in_key(enum site_stacks stacks)
{
    return stacks == SITE_ALL_STACKS || state_settings()->stacks == STACKS_ALL;
}

static void forget_stacks(struct format_site *site)
{
    site->native_stack = site->python_stack = NO_STACK;
}

static uint64_t key_for(const struct format_site *site, enum site_stacks stacks)
{
    if ((!site->native_stack && !site->python_stack) || stacks_are_in_key(stacks))
        return key_of(site);
    struct format_site without_stacks = *site;
    forget_stacks(&without_stacks);
    return key_of(&without_stacks);
}

uint64_t site_key(const struct format_site *site)
{
    return key_for(site, SITE_NO_STACKS);
}

void site_add_node_stacks(struct format_site *site)
{
    if (state_settings()->stacks != STACKS_FIRST) {
        add_stacks(site);
        return;
    }
    uint64_t key = site_key(site);
    struct node_stacks *slot = &node_stacks[key % NODE_STACK_SLOTS];
    pthread_mutex_lock(&lock);
    struct node_stacks known = *slot;
    pthread_mutex_unlock(&lock);
    if (known.key == key) {
        site->native_stack = known.native;
        site->python_stack = known.python;
        return;
    }
    add_stacks(site);
    pthread_mutex_lock(&lock);
    *slot = (struct node_stacks){key, site->native_stack, site->python_stack};
    pthread_mutex_unlock(&lock);
}

enum graph_number site_shared_graph(void)
{
    return define_body_in(ROOM_SHARED_GRAPH, &(struct format_graph){.shared = 1}, sizeof(struct format_graph));
}

static __attribute__((noinline)) enum site_number add_new(enum room room, uint64_t key, const struct format_site *given,
                                                          enum site_stacks stacks)
{
    if (!define_has_room_in(room, 1))
        return NO_SITE;
    struct format_site site = *given;
    if (stacks == SITE_FIRST_STACKS && !stacks_are_in_key(stacks))
        add_stacks(&site);
    return add(room, key, &site);
}

static enum site_number intern(enum room room, uint64_t key, const struct format_site *site, enum site_stacks stacks)
{
    enum site_number number = define_find(FORMAT_SITE, key);
    if (number)
        return number;
    return add_new(room, key, site, stacks);
}

enum site_number site_hot(const struct format_site *site, enum site_stacks stacks)
{
    if (site->flags & SITE_FOLDED)
        return NO_SITE;
    return intern(site->graph ? ROOM_HOT_GRAPH_SITES : ROOM_HOT_SITES, key_for(site, stacks), site, stacks);
}

static __attribute__((noinline)) enum site_number add_exact(uint64_t key, const struct format_site *site,
                                                            enum site_stacks stacks)
{
    if (site->kind == SITE_RANGE)
        return add_new(ROOM_RANGE_SITES, key, site, stacks);
    if (site->graph)
        return add_new(ROOM_GRAPH_SITES, key, site, stacks);
    enum site_number number = add_new(ROOM_EAGER_SITES, key, site, stacks);
    struct operator_info *op = operator_info(site->op);
    /* Ever new ranges around one hot operator must not use up the reserve. */
    if (number || !op->hot || op->hot_sites >= HOT_SITES_OF_OPERATOR)
        return number;
    op->hot_sites++;
    return add_new(ROOM_HOT_SITES, key, site, stacks);
}

enum site_number site_exact(struct format_site *site, enum site_stacks stacks)
{
    if (stacks != SITE_NO_STACKS && stacks_are_in_key(stacks))
        add_stacks(site);
    if (site->flags & SITE_FOLDED)
        return NO_SITE;
    uint64_t key = key_for(site, stacks);
    enum site_number number = define_find(FORMAT_SITE, key);
    if (number)
        return number;
    return add_exact(key, site, stacks);
}

static enum room coarse_room(const struct format_site *site)
{
    return site->graph ? ROOM_GRAPH_CLASS_SITES : ROOM_CLASS_SITES;
}

/* The library's calls below a size class have arguments only under the call that it shows. */
static uint64_t coarse_key(struct format_site site, enum site_stacks stacks)
{
    site_forget_grid(&site);
    site.library = (uint32_t)operator_info(site.library)->signature;
    return key_for(&site, stacks);
}

enum site_number site_coarse(const struct format_site *given, enum site_stacks stacks)
{
    if (given->flags & SITE_FOLDED)
        return NO_SITE;
    struct format_site site = *given;
    site.flags |= SITE_ANY_GRID;
    uint64_t key = coarse_key(site, stacks);
    if (define_percent_used(coarse_room(&site)) >= COARSE_PERCENT)
        return define_find(FORMAT_SITE, key);
    return intern(coarse_room(&site), key, &site, stacks);
}

static enum site_number fold(const struct format_site *site)
{
    struct format_site folded = {.kind = site->kind, .device = site->device, .what = site->what, .graph = site->graph};
    folded.phase = site->phase;
    folded.flags = SITE_FOLDED | (site->flags & ~(SITE_COOPERATIVE | SITE_DEPENDENT | SITE_ANY_GRID));
    const struct operator_info *op = operator_info(site->op);
    if (site->op && !(op->flags & OPERATOR_RAW))
        folded.op = operator_name_only(op->signature, op->parent);
    enum site_number number = NO_SITE;
    if (folded.op)
        number = intern(ROOM_OPERATOR_SITES, key_of(&folded), &folded, SITE_NO_STACKS);
    if (number)
        return number;
    folded.op = NO_OPERATOR;
    folded.flags &= ~SITE_STARTS_CALL;
    number = intern(ROOM_KERNEL_SITES, key_of(&folded), &folded, SITE_NO_STACKS);
    return number ? number : last_resorts[site->phase][site->kind];
}

enum site_number site_general(const struct format_site *given, enum site_stacks stacks)
{
    struct format_site site = *given;
    if (site.graph && site.kind != SITE_GRAPH)
        site.graph = site_shared_graph();
    if (stacks_are_in_key(stacks)) {
        forget_stacks(&site);
        stacks = SITE_NO_STACKS;
    }
    site.flags |= SITE_ANY_GRID;
    enum site_number number = NO_SITE;
    if (!(site.flags & SITE_FOLDED))
        number = intern(coarse_room(&site), coarse_key(site, stacks), &site, stacks);
    if (number)
        return number;
    return fold(&site);
}

enum site_number site_inexact(const struct format_site *given, enum site_stacks stacks)
{
    struct format_site site = *given;
    site_forget_grid(&site);
    enum site_number number = site_coarse(&site, stacks);
    if (number)
        return number;
    site.range = NO_RANGE;
    return site_general(&site, stacks);
}

enum site_number site_intern(const struct format_site *given, enum site_stacks stacks)
{
    struct format_site site = *given;
    enum site_number number = site_exact(&site, stacks);
    if (number)
        return number;
    return site_inexact(&site, stacks);
}

static enum site_number add_in_phase(enum site_number node, enum phase phase)
{
    const struct site_info *info = &infos[node];
    struct format_site site = {.kind = info->kind,
                               .device = info->device,
                               .flags = info->flags | SITE_IN_PHASE,
                               .what = info->what,
                               .original = node,
                               .graph = info->graph,
                               .phase = phase};
    enum site_number number = intern(ROOM_PHASE_SITES, key_of(&site), &site, SITE_NO_STACKS);
    if (number)
        return number;
    site.flags = info->flags;
    site.op = info->op;
    site.module = info->module;
    return site_general(&site, SITE_NO_STACKS);
}

enum site_number site_in_phase(enum site_number node, enum phase phase)
{
    if (phase == PHASE_STARTUP)
        return node;
    enum site_number *known = &in_phases[node][phase - 1];
    if (!*known)
        *known = add_in_phase(node, phase);
    return *known;
}

enum site_number site_of_steps(enum phase phase, uint32_t class)
{
    struct format_site site = {.kind = SITE_STEP, .device = FORMAT_NO_DEVICE, .what = class, .phase = phase};
    return intern(ROOM_STEP_SITES, key_of(&site), &site, SITE_NO_STACKS);
}

const struct site_info *site_info(enum site_number number)
{
    return &infos[number];
}

uint32_t site_likeness(const struct format_site *site, enum string_number kernel_name)
{
    if (site->kind != SITE_KERNEL)
        return site->what == COPY_MEMSET;
    uint64_t hash = hash_word(kernel_name, (uint64_t)site->grid[0] << 32 | site->grid[1]);
    return (uint32_t)hash_word(hash, (uint64_t)site->grid[2] << 48 ^ (uint64_t)site->block[0] << 32 ^
                                         (uint64_t)site->block[1] << 16 ^ site->block[2]);
}
