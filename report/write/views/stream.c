/* --by stream: where work ran, from the timeline. */
#include "report/analyze/activity.h"
#include "report/base/units.h"
#include "report/write/views.h"

struct stream {
    const struct profile_process *process;
    const struct profile_device *device;
    uint32_t number;
    uint64_t count, sum, communication_ns, copy_ns;
};

typedef VECTOR(struct stream *) stream_list;

static void add_streams(stream_list *streams, struct arena *arena, const struct profile_process *process)
{
    struct map found = {0};
    for (size_t i = 0; i < process->timeline.count; i++) {
        const struct profile_execution *entry = &process->timeline.items[i];
        if (!profile_on_gpu(entry->site))
            continue;
        uint64_t key = hash_pointer(entry->stream, entry->site->device), ns = entry->end - entry->start;
        struct stream *stream = map_get(&found, key);
        if (!stream) {
            struct stream fresh = {.process = process, .device = entry->site->device, .number = entry->stream};
            stream = arena_copy(arena, &fresh, sizeof fresh);
            map_put(&found, key, stream);
            VECTOR_PUSH(*streams, stream);
        }
        stream->count++;
        stream->sum += ns;
        stream->communication_ns += activity_is_communication(entry->site) ? ns : 0;
        stream->copy_ns += entry->site->kind == SITE_COPY ? ns : 0;
    }
    map_free(&found);
}

static int by_stream_time(const void *left, const void *right)
{
    const struct stream *a = *(struct stream *const *)left, *b = *(struct stream *const *)right;
    int order = COMPARE(b->sum, a->sum);
    order = order ? order : COMPARE(a->process->index, b->process->index);
    return order ? order : COMPARE(a->number, b->number);
}

static void add_stream(struct table *table, const struct profile *profile, const struct stream *stream, uint64_t whole)
{
    view_add_process(table, profile, stream->process);
    if (stream->process) {
        table_amount(table, stream->device ? stream->device->ordinal : 0, stream->device);
        table_amount(table, stream->number, true);
    } else {
        table_blank(table);
        table_blank(table);
    }
    /* Without a timeline there is only the total row, and nothing is known of it. */
    table_amount(table, stream->count, stream->count);
    table_amount(table, stream->sum, stream->count);
    table_real(table, units_ratio((double)stream->sum, (double)whole));
    table_amount(table, stream->communication_ns, stream->count);
    table_amount(table, stream->copy_ns, stream->count);
}

static void build(struct view *view, const struct profile *profile, size_t top)
{
    struct table *table = &view->table;
    table_column(table, "process", "process", COLUMN_NAME);
    table_column(table, "device", "device", COLUMN_TEXT);
    table_column(table, "stream", "stream", COLUMN_TEXT);
    table_column(table, "count", "count", COLUMN_COUNT)->optional = 1;
    table_column(table, "time", "total_ns", COLUMN_TIME);
    table_column(table, "share", "share", COLUMN_SHARE);
    table_column(table, "communication", "communication_ns", COLUMN_TIME)->optional = 2;
    table_column(table, "copies", "copies_ns", COLUMN_TIME)->optional = 3;
    stream_list streams = {0};
    struct stream total = {0};
    bool partial = false;
    for (size_t i = 0; i < profile->processes.count; i++) {
        add_streams(&streams, &table->arena, profile->processes.items[i]);
        partial |= profile->processes.items[i]->timeline_partial;
    }
    VECTOR_SORT(streams, by_stream_time);
    for (size_t i = 0; i < streams.count; i++) {
        total.count += streams.items[i]->count;
        total.sum += streams.items[i]->sum;
        total.communication_ns += streams.items[i]->communication_ns;
        total.copy_ns += streams.items[i]->copy_ns;
    }
    for (size_t i = 0; i < streams.count && (!top || i < top); i++)
        add_stream(table, profile, streams.items[i], total.sum);
    add_stream(table, profile, &total, total.sum);
    view_note_cut(view, streams.count, top);
    if (profile->has_estimates)
        view_note(view, "Streams come from the timeline, which holds only what was timed; nothing here is estimated");
    else if (partial)
        view_note(view, "Streams come from the timeline, which is partial: it holds only the newest executions, as "
                        "many as KHOOK_TIMELINE has room for");
    free(streams.items);
}

const struct view_kind view_stream = {
    .name = "stream",
    .needs_timeline = true,
    .build = build,
};
