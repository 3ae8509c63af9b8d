#include "report/analyze/slow_cause.h"

#include <inttypes.h>

#include "report/analyze/activity.h"
#include "report/analyze/call_site.h"
#include "report/base/amounts.h"
#include "report/base/files.h"
#include "report/base/names.h"
#include "report/base/units.h"
#include "report/read/describe.h"

/* One thing is the cause only if it holds a third of what is to be explained. */
#define PARTS_OF_CAUSE 3

enum { SLOW, USUAL, SIDES };

/* An operator's work, or a kernel's where it has none, in each of the two steps. */
struct item {
    const struct profile_site *site;
    uint64_t ns[SIDES], count[SIDES];
};

typedef VECTOR(struct item) item_list;

static const char *name_of(const struct profile_site *site)
{
    bool has_operator = site->kind != SITE_GRAPH && profile_public_operator(site);
    return has_operator ? site->op->name : describe_site(site);
}

static void add_name(struct buffer *text, const struct profile_site *site)
{
    char *name =
        site->kernel && !profile_public_operator(site) ? names_short(name_of(site)) : memory_string(name_of(site));
    buffer_add(text, name);
    free(name);
}

static void add_line(struct buffer *text, const struct profile_site *site)
{
    /* A node's stack is that of the capture. */
    const struct profile_frame *frame =
        site->graph && site->kind != SITE_GRAPH ? NULL : call_site_of(site->python_stack);
    if (frame)
        buffer_format(text, " (%s:%" PRIu64 ")", files_base_name(frame->file), frame->position);
}

static void add_items(item_list *items, struct map *places, const struct worked_step *step, int side)
{
    for (size_t i = step->work.first; i <= step->work.last; i++) {
        const struct profile_execution *entry = &step->process->timeline.items[i];
        if (step_of_work(step->process, entry) != step->step)
            continue;
        uint64_t key = hash_text(0, name_of(entry->site));
        if (!map_get(places, key)) {
            VECTOR_PUSH(*items, (struct item){.site = entry->site});
            map_put(places, key, (void *)items->count);
        }
        struct item *item = &items->items[(uintptr_t)map_get(places, key) - 1];
        item->ns[side] += entry->end - entry->start;
        item->count[side]++;
    }
}

static uint64_t growth_of(const struct item *item)
{
    return amounts_less(item->ns[SLOW], item->ns[USUAL]);
}

static struct item item_that_grew_most(const struct slow_step *slow)
{
    item_list items = {0};
    struct map places = {0};
    add_items(&items, &places, &slow->slow, SLOW);
    add_items(&items, &places, &slow->usual, USUAL);
    struct item most = {0};
    for (size_t i = 0; i < items.count; i++)
        if (growth_of(&items.items[i]) > growth_of(&most))
            most = items.items[i];
    map_free(&places);
    free(items.items);
    return most;
}

static const char *explain_work(struct buffer *text, const struct slow_step *slow, uint64_t more_ns)
{
    struct item item = item_that_grew_most(slow);
    if (!item.site || growth_of(&item) < more_ns / PARTS_OF_CAUSE) {
        buffer_format(text, "its work took %s longer, spread over many kernels", units_time(more_ns).text);
        return "spread";
    }
    add_name(text, item.site);
    buffer_format(text, " took %s", units_time(item.ns[SLOW]).text);
    if (!item.count[USUAL])
        buffer_add(text, ", and does not usually run");
    else
        buffer_format(text, " against %s", units_time(item.ns[USUAL]).text);
    if (item.count[USUAL] && item.count[SLOW] != item.count[USUAL])
        buffer_format(text, ", in %s executions against %s", units_count(item.count[SLOW]).text,
                      units_count(item.count[USUAL]).text);
    if (activity_is_communication(item.site))
        buffer_add(text, ", which includes waiting for other ranks");
    return "kernel";
}

struct gap {
    uint64_t start, end;
    const struct profile_execution *before, *after; /* one of them may be NULL */
};

static struct gap longest_gap(const struct worked_step *step)
{
    struct gap longest = {0}, gap = {.start = step->step->start};
    for (size_t i = step->work.first; i <= step->work.last; i++) {
        const struct profile_execution *entry = &step->process->timeline.items[i];
        if (step_of_work(step->process, entry) != step->step)
            continue;
        if (amounts_less(entry->start, gap.start) > longest.end - longest.start)
            longest = (struct gap){gap.start, entry->start, gap.before, entry};
        if (entry->end > gap.start)
            gap = (struct gap){.start = entry->end, .before = entry};
    }
    gap.end = step->step->end;
    return amounts_less(gap.end, gap.start) > longest.end - longest.start ? gap : longest;
}

static uint64_t overlap(const struct profile_execution *call, const struct gap *gap)
{
    return amounts_less(amounts_least(call->end, gap->end), amounts_most(call->start, gap->start));
}

/* The driver call that took up most of the gap; else a load of code in it, which is how compiling ends; else NULL. */
static const struct profile_execution *call_in(const struct profile_process *process, const struct gap *gap)
{
    const struct profile_execution *load = NULL;
    for (size_t i = 0; i < process->timeline.count && process->timeline.items[i].start < gap->end; i++) {
        const struct profile_execution *entry = &process->timeline.items[i];
        if (entry->site->kind != SITE_CALL || !overlap(entry, gap))
            continue;
        if (overlap(entry, gap) > (gap->end - gap->start) / 2)
            return entry;
        if (strstr(entry->site->call, "ModuleLoad") || strstr(entry->site->call, "LibraryLoad"))
            load = entry;
    }
    return load;
}

static const char *explain_gap(struct buffer *text, const struct worked_step *step, uint64_t more_ns)
{
    struct gap gap = longest_gap(step);
    const struct profile_execution *beside = gap.after ? gap.after : gap.before;
    if (!beside || gap.end - gap.start < more_ns / PARTS_OF_CAUSE) {
        buffer_format(text, "the GPU idled %s longer, in many small gaps", units_time(more_ns).text);
        return "spread";
    }
    buffer_format(text, "the GPU idled %s %s ", units_time(gap.end - gap.start).text, gap.after ? "before" : "after");
    add_name(text, beside->site);
    add_line(text, beside->site);
    if (gap.after && gap.after->host < gap.start + (gap.end - gap.start) / 2) {
        buffer_add(text, ", most of it after that was launched");
        return "gap";
    }
    const struct profile_execution *call = call_in(step->process, &gap);
    if (call && overlap(call, &gap) > (gap.end - gap.start) / 2) {
        buffer_format(text, " while the host was in %s", call->site->call);
        add_line(text, call->site);
        return "call";
    }
    buffer_add(text, call ? " while the host compiled or loaded a kernel" : " while the host launched nothing");
    return "gap";
}

static uint64_t idle_ns(const struct worked_step *step)
{
    return step->step->end - step->step->start - step->work.busy_ns;
}

void slow_cause_find(struct slow_step *slow)
{
    struct buffer text = {0};
    uint64_t more_work = amounts_less(slow->slow.work.busy_ns, slow->usual.work.busy_ns);
    uint64_t more_idle = amounts_less(idle_ns(&slow->slow), idle_ns(&slow->usual));
    if (more_work >= more_idle)
        slow->kind = explain_work(&text, slow, more_work);
    else
        slow->kind = explain_gap(&text, &slow->slow, more_idle);
    slow->cause = buffer_take(&text);
}
