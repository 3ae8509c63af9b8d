#include "collector/tally/join.h"

#include "collector/base/bounds.h"
#include "collector/base/debug.h"
#include "collector/base/define.h"
#include "collector/base/memory.h"
#include "collector/base/state.h"
#include "collector/cuda/kernel.h"
#include "collector/site/site.h"
#include "collector/tally/bodies.h"
#include "collector/tally/generation.h"
#include "collector/tally/glimpsed.h"
#include "collector/tally/late.h"
#include "collector/tally/progress.h"
#include "collector/tally/steps.h"
#include "collector/tally/tally.h"
#include "collector/tally/totals.h"
#include "collector/tally/turns.h"

/* The newest launches, in a ring, chained by correlation id. Ids are sparse and wrap, so they cannot be the index. */
#define LAUNCHES (1U << 18)
#define CHAINS (1U << 16)
#define OWED_SLOTS 16384
#define NAME_SLOTS 2048
#define UNDER_WAY_IDS (1U << 24) /* how many calls other threads may make while one launch is under way */
#define AWAITED_BITS 21

struct launch {
    uint64_t time;
    uint32_t correlation;
    uint32_t older;        /* how far back in the ring the chain goes on */
    enum site_number site; /* 0 for one to ignore */
    uint32_t thread, step;
    enum generation_number generation;
    uint32_t awaited : AWAITED_BITS, batch : 1, own : 1, one_of_devices : 1, era : 8;
    uint8_t glimpse;
};

static struct launch *launches;
static uint32_t *chains; /* the position of each chain's newest launch */
static uint32_t newest;
static bool has_own;
static uint32_t first_announced;
/* Of the launch whose record is being joined. */
static uint8_t record_era, record_phase;

/* By kernel name or kind of copy: launches that were counted, and whose records can no longer be joined to them. */
static uint32_t owed[OWED_SLOTS];

bool join_start(void)
{
    if (launches)
        return true;
    chains = memory_map(CHAINS * sizeof *chains);
    if (chains)
        launches = memory_map(LAUNCHES * sizeof *launches);
    return launches;
}

static uint32_t *owed_for(uint8_t kind, uint32_t name_or_copy)
{
    return &owed[kind == SITE_KERNEL ? 2 + name_or_copy % (OWED_SLOTS - 2) : name_or_copy == COPY_MEMSET];
}

static void owe(enum site_number site, uint32_t count)
{
    const struct site_info *info = site_info(site);
    if (info->kind != SITE_GRAPH)
        *owed_for(info->kind, info->kind == SITE_KERNEL ? kernel_name(info->what) : info->what) += count;
}

static void give_up(enum site_number site, enum generation_number number)
{
    const struct generation *generation = number ? generation_find(number) : NULL;
    for (uint32_t i = 0; generation && i < generation->row_count; i++)
        owe(generation->rows[i].node.site, generation->rows[i].count);
    owe(site, 1);
}

static uint32_t records_expected(const struct entry *entry)
{
    if (entry->type == ENTRY_IGNORE || entry->type == ENTRY_OWN)
        return 0;
    if (!entry->generation || state_settings()->graphs == GRAPHS_WHOLE)
        return 1;
    const struct generation *generation = generation_find(entry->generation);
    if (!generation)
        return 0;
    uint32_t most = (1U << AWAITED_BITS) - 1;
    return generation->count < most ? generation->count : most;
}

void join_expect(const struct entry *entry, uint32_t thread)
{
    TALLY_ASSERT_LOCKED();
    if (!launches || !entry->traced)
        return;
    if (!entry->correlation) {
        /* The records of a batch all come under its first copy's id. */
        if (!entry->batch) {
            DEBUG("join", "CUPTI gave no id to a launch of site %u", entry->site);
            give_up(entry->site, entry->generation);
        }
        return;
    }
    struct launch *launch = &launches[++newest % LAUNCHES];
    if (launch->awaited) {
        DEBUG("join", "gave up waiting for %u records of the launch with id %u", launch->awaited, launch->correlation);
        tally_counts.pending -= launch->awaited;
        steps_await(launch->step, -(int64_t)launch->awaited);
        tally_counts.never_coming -=
            launch->awaited < tally_counts.never_coming ? launch->awaited : tally_counts.never_coming;
        bounds_count(BOUND_LAUNCHES);
        give_up(launch->site, launch->generation);
    }
    uint32_t *chain = &chains[entry->correlation % CHAINS];
    *launch = (struct launch){
        entry->time,           entry->correlation, newest - *chain,         entry->site,  thread,
        entry->step,           entry->generation,  records_expected(entry), entry->batch, entry->type == ENTRY_OWN,
        entry->one_of_devices, late_era,           entry->glimpse};
    has_own |= launch->own;
    *chain = newest;
    tally_counts.pending += launch->awaited;
    tally_counts.traced += launch->awaited;
    steps_await(launch->step, launch->awaited);
}

/* All driver calls inside one call of the runtime have its id, so khook's own copies may share that of a launch. */
static bool fits(const struct launch *launch, bool is_copy, uint8_t device)
{
    return (!has_own || launch->own == is_copy) &&
           (!launch->one_of_devices || (launch->site && site_info(launch->site)->device == device));
}

static struct launch *find(uint32_t correlation, bool is_copy, uint8_t device)
{
    struct launch *other = NULL;
    uint64_t age = newest - chains[correlation % CHAINS];
    while (correlation && age < LAUNCHES) {
        struct launch *launch = &launches[(newest - age) % LAUNCHES];
        if (launch->correlation == correlation && fits(launch, is_copy, device))
            return launch;
        if (launch->correlation == correlation && !other)
            other = launch;
        if (!launch->older)
            break;
        age += launch->older;
    }
    return other;
}

void join_cancel(const struct entry *entry)
{
    TALLY_ASSERT_LOCKED();
    struct launch *launch = launches ? find(entry->correlation, false, site_info(entry->site)->device) : NULL;
    if (launch) {
        tally_counts.pending -= launch->awaited;
        steps_await(launch->step, -(int64_t)launch->awaited);
        launch->awaited = 0;
        launch->site = 0;
    }
}

/* Names run to kilobytes, and CUPTI gives all records of a kernel the same pointer. */
static enum string_number name_of(const struct join_record *record)
{
    static struct {
        const char *text;
        uint32_t epoch, string;
    } cache[NAME_SLOTS];
    if (record->kept_name)
        return record->kept_name;
    __typeof__(&cache[0]) cached = &cache[hash_word(0, (uintptr_t)record->name) % NAME_SLOTS];
    if (cached->text != record->name || cached->epoch != kernel_handle_epoch())
        *cached =
            (__typeof__(*cached)){record->name, kernel_handle_epoch(), define_string_in(ROOM_NAMES, record->name)};
    return cached->string;
}

/* A site made of the record alone. */
static enum site_number bare_site(const struct join_record *record, enum graph_number graph, uint16_t flags)
{
    struct format_site site = record->site;
    if (site.kind == SITE_KERNEL)
        site.what = kernel_define(name_of(record), record->registers, record->static_shared);
    site.graph = graph;
    site.phase = record_phase;
    site.flags |= flags;
    return site_intern(&site, SITE_NO_STACKS);
}

/* For what only a record tells. */
static void recount(enum site_number site, int32_t launched, int64_t amount, int64_t size_offset)
{
    struct format_totals *totals = totals_edit(site);
    totals->launched += (uint64_t)launched;
    totals->amount += (uint64_t)amount;
    totals->size_offset += size_offset;
    LATE_NOTE(record_era, .site = site, .launched = launched, .amount = amount, .size_offset = size_offset);
}

static enum site_number count_once(enum site_number site, const struct join_record *record)
{
    recount(site, 1, (int64_t)record->bytes, 0);
    return site;
}

void join_ignore_before(uint32_t correlation)
{
    TALLY_ASSERT_LOCKED();
    first_announced = correlation;
}

void join_forget_ids(void)
{
    TALLY_ASSERT_LOCKED();
    for (uint32_t age = 0; launches && age < newest && age < LAUNCHES; age++)
        launches[(newest - age) % LAUNCHES].correlation = 0;
}

static bool began_before_window(uint32_t correlation)
{
    return first_announced && correlation && first_announced - correlation - 1 < UNDER_WAY_IDS;
}

static uint64_t likeness_key_of(const struct join_record *record)
{
    return generation_likeness_key(&record->site, site_likeness(&record->site, name_of(record)));
}

static enum site_number site_of_stranger(const struct join_record *record)
{
    uint8_t kind = record->site.kind;
    uint32_t *debt = NULL;
    if (kind == SITE_KERNEL)
        debt = owed_for(kind, name_of(record));
    else if (kind != SITE_GRAPH)
        debt = owed_for(kind, record->site.what);
    if (debt && *debt) {
        --*debt;
        return bare_site(record, 0, 0);
    }
    if (!state_window_covers(record->start) || began_before_window(record->correlation))
        return NO_SITE;
    enum site_number in_body = record->node && !record->correlation ? bodies_find(likeness_key_of(record)) : NO_SITE;
    if (in_body)
        return count_once(site_in_phase(in_body, record_phase), record);
    return count_once(bare_site(record, 0, SITE_UNHOOKED), record);
}

static enum site_number site_of_node(const struct join_record *record, const struct launch *launch, uint32_t turn)
{
    struct generation *generation = generation_find(launch->generation);
    enum graph_number graph = site_info(launch->site)->graph;
    if (!launch->generation && state_is_full())
        return count_once(bare_site(record, graph, 0), record);
    if (!launch->generation)
        return bare_site(record, graph, 0);
    if (!generation) {
        bounds_count(BOUND_OUTDATED_GRAPHS);
        return bare_site(record, graph, 0);
    }
    uint32_t likeness = site_likeness(&record->site, name_of(record));
    const struct generation_node *node = generation_node(generation, (uint32_t)record->node);
    uint64_t key = generation_likeness_key(&record->site, likeness);
    if (!node)
        node = generation_node(generation, turn == TURN_UNKNOWN ? key : generation_turn_key(key, turn));
    /* CUPTI shows a copy as a kernel, in a graph that is older than its own start. */
    bool is_late_copy = node && !state_is_full() && site_info(node->site)->kind == SITE_COPY;
    if (node && (node->likeness == likeness || is_late_copy))
        return site_in_phase(node->site, record_phase);
    DEBUG("join", "node %u of graph %u ran %.200s, which is not what khook saw there", (uint32_t)record->node, graph,
          record->name ? record->name : "a copy");
    /* The launch has counted it, under a node that cannot be told from the record. */
    if (generation_has_alike(generation, likeness) || !state_is_full())
        return bare_site(record, graph, 0);
    if (node) {
        /* Something else ran in this node's place: a change that no hook saw, or a copy that the driver made a kernel
         * of. The count goes with the time. */
        recount(site_in_phase(node->site, record_phase), -1, -(int64_t)node->bytes, -node->size_offset);
    }
    return count_once(bare_site(record, graph, 0), record);
}

static enum site_number site_of_launch(const struct join_record *record, const struct launch *launch, uint32_t turn)
{
    const struct site_info *info = site_info(launch->site);
    if (info->kind == SITE_GRAPH && record->site.kind != SITE_GRAPH)
        return site_of_node(record, launch, turn);
    if (launch->batch && info->what != record->site.what)
        return bare_site(record, 0, 0);
    /* The driver does some copies and memsets with a kernel of its own; they stay copies. */
    if (launch->batch || launch->awaited)
        return launch->site;
    /* It may be of a launch just after the glimpse, within the same call of the runtime. A hook has counted that. */
    if (!state_is_full())
        return NO_SITE;
    if (info->kind != record->site.kind)
        return count_once(bare_site(record, 0, SITE_UNHOOKED), record);
    /* One call became several executions. Its bytes were counted with the first. */
    recount(launch->site, 1, 0, 0);
    return launch->site;
}

static struct launch *launch_of(const struct join_record *record)
{
    bool may_be_own = record->site.kind == SITE_COPY && !record->node;
    return find(record->correlation, may_be_own, record->site.device);
}

static bool join(const struct join_record *record, struct launch *launch, uint32_t turn)
{
    struct format_execution execution = {record->start, record->end, .bytes = record->bytes, .stream = record->stream,
                                         .correlation = record->correlation};
    if (!launch) {
        DEBUG("join", "no launch has the id %u of a record of %.200s", record->correlation,
              record->name ? record->name : "a copy or graph");
        record_era = late_era_at(record->start);
        record_phase = steps_phase_at(record->start);
        execution.site = site_of_stranger(record);
    } else if (launch->site) {
        record_era = launch->era;
        record_phase = site_info(launch->site)->phase;
        execution.site = site_of_launch(record, launch, turn);
        execution.host = launch->time;
        execution.thread = launch->thread;
        if (launch->awaited) {
            launch->awaited--;
            tally_counts.pending--;
            steps_await(launch->step, -1);
        }
    }
    if (!execution.site)
        return true;
    if (!totals_add_execution(&execution, record->site.device, record_era))
        return progress_note_no_time(&execution, record->site.device, (uint32_t)record->node);
    if (launch)
        glimpsed_add(execution.site, launch->glimpse, 1, execution.end - execution.start);
    if (launch && launch->step)
        steps_add_time(launch->step, &execution, record_era, launch->glimpse);
    if (record->merged > 1 && launch && launch->batch) {
        totals_edit(execution.site)->timed += record->merged - 1;
        LATE_NOTE(record_era, .site = execution.site, .merged = record->merged - 1);
    }
    if (launch && execution.site != launch->site && site_info(launch->site)->kind == SITE_GRAPH)
        recount(launch->site, 0, (int64_t)(record->end - record->start), 0);
    return true;
}

static void join_in_turn(const struct join_record *record, uint32_t turn)
{
    join(record, launch_of(record), turn);
}

/* False if the record can be joined at once. */
static bool hold_for_turn(const struct join_record *record, const struct launch *launch)
{
    const struct generation *generation = generation_find(launch->generation);
    if (!generation || !launch->site || record->site.kind == SITE_GRAPH ||
        generation_node(generation, (uint32_t)record->node))
        return false;
    uint64_t key = likeness_key_of(record);
    uint32_t count = 0;
    if (!turns_are_open(record->correlation, key)) {
        count = generation_count_turns(generation, key);
        if (!count)
            return false;
    }
    struct join_record kept = *record;
    kept.kept_name = name_of(record);
    kept.name = NULL;
    turns_hold(&kept, key, count, join_in_turn);
    return true;
}

bool join_record(const struct join_record *record)
{
    TALLY_ASSERT_LOCKED();
    struct launch *launch = launch_of(record);
    /* CUPTI traces for longer than a glimpse lasts, and the hooks have counted that work. */
    if (!launch && !state_is_full())
        return true;
    if (generation_any_has_turns && launch && launch->generation && hold_for_turn(record, launch))
        return record->start && record->end >= record->start;
    return join(record, launch, TURN_UNKNOWN);
}

void join_stragglers(void)
{
    TALLY_ASSERT_LOCKED();
    if (tally_pending() <= turns_held())
        turns_give_up(join_in_turn);
}
