#include "collector/launch/sampling.h"

#include "collector/base/state.h"
#include "collector/launch/sample_capture.h"
#include "collector/launch/sample_copy.h"
#include "collector/launch/sample_replay.h"
#include "collector/launch/scope.h"
#include "collector/site/site.h"

_Atomic bool sampling_enabled;

static struct sample_order order_of(const struct work *work)
{
    return (struct sample_order){.head = {.time = work->entry.time, .site = work->entry.site},
                                 .thread = work->thread->id,
                                 .executions = 1,
                                 .calls = 1};
}

static void sample_eager_call(const struct work *work, const struct sample_call *call)
{
    const struct site_info *site = site_info(work->entry.site);
    uint64_t key = site->op && !(site->flags & SITE_FOLDED) ? sample_call_key(call) : 0;
    struct sample_slot slot;
    struct sample_plan plan;
    if (!key || !sample_call_draw(key, false, site->phase, &slot) ||
        !sample_call_plan(call, state_settings()->values == VALUES_ALL, &plan))
        return;
    struct sample_order order = order_of(work);
    order.head.op = site->op;
    order.head.word_count = (uint32_t)call->count;
    order.head.tensor_count = plan.tensor_count;
    order.words = call->words;
    order.plan = &plan;
    order.slot = slot;
    call->marks->flight = sample_copy(&order, work->stream);
}

static bool has_timed_nodes(const struct work *replay)
{
    return state_is_full() ? state_times_nodes() : replay->entry.glimpse && timer_traces(state_timer());
}

void sampling_before_launch(const struct work *work, bool may_start)
{
    /* A launch that passed the hooks is seen from inside the driver, which must not be called from there. */
    bool may_copy = work != work->thread->unseen;
    if (may_copy)
        sample_copy_prepare();
    struct sample_call call;
    if (work->site.kind == SITE_GRAPH) {
        struct sample_order launch = order_of(work);
        if (may_copy && may_start)
            sample_replay(work->exec, work->stream, &launch, has_timed_nodes(work));
    } else if (!scope_credited_call(&call)) {
        return;
    } else if (call.marks->flight) {
        sample_flight_add_launch(call.marks->flight, work->entry.time);
    } else if (!call.marks->decided && work->site.kind == SITE_KERNEL) {
        /* Never ahead of a copy, whose record could bear the same id as those of khook's own. */
        call.marks->decided = true;
        if (may_copy && may_start)
            sample_eager_call(work, &call);
    }
}

void sampling_note_node(CUgraph graph, CUgraphNode node, const struct format_site *site)
{
    struct sample_call call;
    if (scope_credited_call(&call))
        sample_capture_note_node(graph, node, &call, site->flags & SITE_FOLDED ? NO_OPERATOR : site->op);
}
