#include "collector/tally/step_sizes.h"

#include "collector/base/rooms.h"
#include "collector/disk/pages.h"
#include "collector/tally/tally.h"

static struct pages sizes = {FORMAT_STEPS, sizeof(struct format_steps), (PHASE_COUNT * STEP_SIZE_CLASSES), .shift = 4};
static struct pages replays = {FORMAT_REPLAYS, sizeof(struct format_replays), (ROOM_ALL_GRAPHS + 1) * PHASE_COUNT,
                               .shift = 5};

static uint32_t last_replayed_in[ROOM_ALL_GRAPHS + 1];

bool step_sizes_start(void)
{
    return pages_start(&sizes) && pages_start(&replays);
}

static void widen(uint32_t *min, uint32_t *max, uint32_t tokens)
{
    if (!*min || tokens < *min)
        *min = tokens;
    if (tokens > *max)
        *max = tokens;
}

void step_sizes_add(enum site_number site, const struct step_plan *plan)
{
    TALLY_ASSERT_LOCKED();
    if (plan->phase == PHASE_STEP)
        return;
    struct format_steps *row = pages_edit(&sizes, plan->phase * STEP_SIZE_CLASSES + step_size_class(plan->tokens));
    row->site = site;
    widen(&row->min_tokens, &row->max_tokens, plan->tokens);
    row->requests += plan->requests;
    row->tokens += plan->tokens;
    row->prefill_tokens += plan->prefill_tokens;
    row->decode_tokens += plan->decode_tokens;
}

void step_sizes_add_replay(enum graph_number graph, enum phase phase, uint32_t serial, uint32_t tokens)
{
    TALLY_ASSERT_LOCKED();
    if (!graph)
        return;
    struct format_replays *row = pages_edit(&replays, graph * PHASE_COUNT + phase);
    row->launches++;
    if (last_replayed_in[graph] == serial)
        return;
    last_replayed_in[graph] = serial;
    row->steps++;
    row->tokens += tokens;
    widen(&row->min_tokens, &row->max_tokens, tokens);
}
