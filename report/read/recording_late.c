#include "report/read/recording_late.h"

#include <inttypes.h>
#include <unistd.h>

#include "common/busy_bins.h"
#include "report/read/recording_reader.h"

static bool is_sane(const struct format_late *change)
{
    return change->start <= change->end && change->end < READER_SANE_LIMIT && change->position < READER_SANE_LIMIT;
}

static void take_record(struct late *late, const struct record *record, uint64_t timeline_total)
{
    struct format_lates head;
    records_copy(record, &head, sizeof head);
    if (!head.element_size || sizeof head + (uint64_t)head.element_size * head.count > record->head.size)
        return;
    late->lost += head.lost;
    for (size_t i = 0; i < head.count; i++) {
        struct format_late change;
        reader_copy_element(&change, sizeof change, (const char *)record->body + sizeof head, head.element_size, i);
        /* A count is changed just before or after its execution joins the timeline. */
        uint64_t needed = change.position + (change.start != 0);
        if (!is_sane(&change) || needed > timeline_total)
            continue;
        VECTOR_PUSH(late->changes, change);
        if (change.start) {
            map_add(&late->positions, change.position + 1);
            late->executions++;
        }
    }
}

static int by_start(const void *left, const void *right)
{
    const struct format_late *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

void late_read(struct late *late, const char *path, const struct records *recording, const struct records *mark)
{
    char suffix[32];
    snprintf(suffix, sizeof suffix, "%" PRIu64, mark->state.time);
    char *own = records_path_beside(path, suffix);
    struct records records;
    struct error ignored;
    *late = (struct late){0};
    if (access(own, F_OK) != 0) {
        free(own);
        return;
    }
    if (records_open(&records, own, RECORDS_ALL, &ignored)) {
        for (size_t i = 0; i < records.late.count; i++)
            take_record(late, records.late.items[i], recording->state.timeline_total);
        late->lost += records.damaged_bytes / sizeof(struct format_late);
        records_close(&records);
    } else {
        late->lost = mark->state.pending;
    }
    if (late->changes.count)
        qsort(late->changes.items, late->changes.count, sizeof *late->changes.items, by_start);
    free(own);
}

void late_free(struct late *late)
{
    free(late->changes.items);
    map_free(&late->positions);
}

bool late_has_position(const struct late *late, uint64_t position)
{
    return late->executions && map_get(&late->positions, position + 1);
}

static uint64_t moved(uint64_t amount, int64_t by)
{
    if (by < 0 && amount < 0 - (uint64_t)by)
        return 0;
    return amount + (uint64_t)by;
}

void late_add_to_totals(struct totals *totals, const struct format_late *change)
{
    if (change->start) {
        totals_add_time(totals, change->end - change->start);
        totals->launched--;
    }
    totals->launched = moved(totals->launched, change->launched);
    totals->timed += change->merged;
    totals->amount = moved(totals->amount, change->amount);
    totals->size_sum += (uint64_t)change->size_offset;
}

/* Late work that ended before the mark's last is taken to have overlapped other work. */
void late_add_to_busy(struct format_busy *busy, const struct late *late, uint64_t device)
{
    for (size_t i = 0; i < late->changes.count; i++) {
        const struct format_late *change = &late->changes.items[i];
        struct busy_interval interval = {change->start, change->end};
        if (interval.start < busy->last)
            interval.start = busy->last;
        bool is_sound = busy->origin <= interval.start && busy->bin_ns < READER_SANE_LIMIT;
        if (change->device == device && interval.start < interval.end && is_sound)
            busy_bins_add(busy, &interval, 1);
    }
}
