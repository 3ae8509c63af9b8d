#include "collector/tally/late.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "collector/base/memory.h"
#include "collector/disk/file.h"
#include "collector/tally/tally.h"
#include "collector/tally/timeline.h"

#define ERAS 256
#define WAITING 65536 /* changes between two writes; khook's thread writes after each buffer of records */
#define CHUNK 256

/* It is late for the marks that end the eras from `launched` up to, but not including, `arrived`. */
struct change {
    struct format_late late;
    uint8_t launched, arrived;
};

uint8_t late_era;

/* By the era that it ends. */
static struct mark {
    uint64_t time;
    uint64_t lost; /* changes that are not in its file, and that the file does not yet tell of */
} marks[ERAS];

static struct change *waiting;
static uint64_t added, written;

void late_mark(uint64_t time)
{
    TALLY_ASSERT_LOCKED();
    if (!waiting)
        waiting = memory_map(WAITING * sizeof *waiting);
    marks[late_era++] = (struct mark){.time = time};
    marks[late_era] = (struct mark){0};
}

uint8_t late_era_at(uint64_t time)
{
    TALLY_ASSERT_LOCKED();
    uint8_t era = late_era;
    while (time && time < marks[(uint8_t)(era - 1)].time)
        era--;
    return era;
}

void late_keep(uint8_t era, struct format_late change)
{
    TALLY_ASSERT_LOCKED();
    change.position = timeline_total();
    if (waiting && added - written < WAITING) {
        waiting[added++ % WAITING] = (struct change){change, era, late_era};
        return;
    }
    for (; era != late_era; era++)
        marks[era].lost++;
}

static bool is_late_for(const struct change *change, uint8_t era)
{
    return (uint8_t)(era - change->launched) < (uint8_t)(change->arrived - change->launched);
}

static void write_for_mark(uint8_t era, const struct change *changes, uint32_t count)
{
    static uint64_t room[(sizeof(struct format_record) + sizeof(struct format_lates)) / sizeof(uint64_t) +
                         CHUNK * sizeof(struct format_late) / sizeof(uint64_t)];
    struct format_record *head = (void *)room;
    struct format_lates *body = (void *)(head + 1);
    *body = (struct format_lates){.element_size = sizeof *body->changes};
    for (uint32_t i = 0; i < count; i++)
        if (is_late_for(&changes[i], era))
            body->changes[body->count++] = changes[i].late;
    tally_lock();
    struct mark mark = marks[era];
    marks[era].lost = 0;
    tally_unlock();
    body->lost = mark.lost;
    if (!body->count && !body->lost)
        return;

    char suffix[32];
    size_t size = sizeof *body + body->count * sizeof *body->changes;
    snprintf(suffix, sizeof suffix, "%" PRIu64, mark.time);
    file_seal(head, FORMAT_LATE, 0, 0, size);
    if (file_append_beside(suffix, head, sizeof *head + size))
        return;
    tally_lock();
    marks[era].lost += body->lost + body->count;
    tally_unlock();
}

static uint32_t take_chunk(struct change *changes)
{
    uint32_t count = 0;
    tally_lock();
    while (written < added && count < CHUNK)
        changes[count++] = waiting[written++ % WAITING];
    tally_unlock();
    return count;
}

void late_write(void)
{
    static struct change changes[CHUNK];
    /* Marks are set by this thread, so this needs no lock. */
    if (!waiting)
        return;
    uint32_t count = CHUNK;
    while (count == CHUNK) {
        count = take_chunk(changes);
        for (int era = 0; count && era < ERAS; era++)
            if (marks[era].time)
                write_for_mark((uint8_t)era, changes, count);
    }
}
