#include "preload/python/parts.h"

#include <stdatomic.h>

#include "collector/base/state.h"
#include "preload/python/frames.h"
#include "preload/python/nest.h"
#include "preload/python/parts_tree.h"
#include "preload/python/torch_tensor.h"

#define DEEPEST 16
#define SEQUENCES 32768
#define MOST_REGIONS 64
#define MOST_SEARCHES 8 /* of all the objects in the process */
#define COMPILED_REGION "Torch-Compiled Region"

struct placing {
    const void *frame; /* of the Python code that made the call */
    struct part caller;
    uint16_t module;
};

static __thread struct {
    struct placing open[DEEPEST]; /* the operators, outermost first */
    struct placing *current;
    uint16_t owner; /* of the weights seen so far */
    bool too_many_owners;
    const void *compiled_range, *backward_range;
    struct part forward; /* where the work was done whose gradient this thread computes */
} mine;

__thread bool parts_want_tensors;

static atomic_bool started;

/* By autograd's sequence number: that number, and below it the struct part. */
static _Atomic uint64_t forwards[SEQUENCES];

static bool is_on(void)
{
    return atomic_load_explicit(&started, memory_order_acquire) && state_settings()->modules;
}

static struct part find_caller(const void *frame, bool may_learn)
{
    struct part caller = parts_tree_find_caller(frame, may_learn);
    return caller.module || !mine.backward_range ? caller : mine.forward;
}

static uint16_t place_bare_launch(void)
{
    return is_on() ? find_caller(frames_innermost(), false).module : 0;
}

void parts_start(void)
{
    started = true;
    scope_find_module = place_bare_launch;
}

void parts_begin_operator(void)
{
    uint32_t depth = nest_operators();
    mine.current = NULL;
    if (!is_on() || !depth || depth > DEEPEST)
        return;
    struct placing *own = mine.current = &mine.open[depth - 1];
    const struct placing *outer = depth > 1 ? own - 1 : NULL;
    const void *frame = frames_innermost();
    mine.owner = 0;
    mine.too_many_owners = false;
    if (outer && outer->frame == frame) {
        *own = *outer;
        return;
    }
    struct part caller = find_caller(frame, true);
    *own = (struct placing){frame, caller, caller.module};
    if (outer && outer->caller.module == caller.module)
        own->module = outer->module;
    /* An optimizer reads weights too, but does none of their modules' work. */
    parts_want_tensors = caller.module ? caller.is_vague : mine.compiled_range != NULL;
}

void parts_see_tensor(const char *tensor)
{
    uint64_t key = torch_tensor_key(tensor);
    uint16_t owner = key ? parts_tree_find_owner(key) : 0;
    if (!owner || mine.too_many_owners)
        return;
    mine.owner = mine.owner ? parts_tree_join(mine.owner, owner) : owner;
    mine.too_many_owners = !mine.owner;
}

static void remember_forward(int64_t sequence, struct part part)
{
    uint64_t word = (uint64_t)sequence << 17 | (uint64_t)part.is_vague << 16 | part.module;
    if (sequence >= 0)
        atomic_store_explicit(&forwards[sequence % SEQUENCES], word, memory_order_relaxed);
}

static struct part recall_forward(int64_t sequence)
{
    uint64_t word = atomic_load_explicit(&forwards[sequence % SEQUENCES], memory_order_relaxed);
    if (word >> 17 != (uint64_t)sequence)
        return (struct part){0};
    return (struct part){(uint16_t)word, word >> 16 & 1};
}

void parts_place_operator(const void *token, int64_t sequence)
{
    struct placing *own = mine.current;
    parts_want_tensors = false;
    if (!own)
        return;
    if (mine.owner)
        own->module = mine.owner;
    scope_set_module(token, own->module);
    if (!mine.backward_range)
        remember_forward(sequence, (struct part){.module = own->module});
}

static bool is_new_region(uint32_t signature)
{
    static _Atomic uint32_t regions[MOST_REGIONS];
    for (size_t i = 0; i < MOST_REGIONS; i++) {
        uint32_t known = regions[i];
        if (!known && atomic_compare_exchange_strong(&regions[i], &known, signature))
            return true;
        if (known == signature)
            return false;
    }
    return false;
}

/* Compiled code is placed by its weights, so they are looked up anew for each piece of it. */
static void begin_compiled(const void *token, uint32_t signature)
{
    static _Atomic uint32_t searches;
    if (!mine.compiled_range)
        mine.compiled_range = token;
    if (!signature || !is_new_region(signature))
        return;
    parts_tree_doubt();
    const void *frame = frames_innermost();
    if (frame && !parts_tree_find_caller(frame, true).module && searches++ < MOST_SEARCHES)
        parts_tree_learn_all();
}

void parts_begin_range(const void *token, const char *name, uint32_t signature, int64_t sequence)
{
    if (!is_on())
        return;
    if (sequence >= 0 && strstr(name, "Backward")) {
        mine.backward_range = token;
        mine.forward = recall_forward(sequence);
    } else if (sequence >= 0) {
        remember_forward(sequence, find_caller(frames_innermost(), true));
    } else if (strncmp(name, COMPILED_REGION, strlen(COMPILED_REGION)) == 0) {
        begin_compiled(token, signature);
    }
}

void parts_end_range(const void *token)
{
    if (token == mine.compiled_range)
        mine.compiled_range = NULL;
    if (token == mine.backward_range)
        mine.backward_range = NULL;
}
