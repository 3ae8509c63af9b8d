#include "collector/tally/timeline.h"

#include <stdlib.h>
#include <sys/resource.h>

#include "collector/base/memory.h"
#include "collector/disk/file.h"
#include "collector/tally/tally.h"

#define CHUNK 512
#define MOST_SLOTS (1 << 24)
#define STAGED (128 * (uint64_t)CHUNK)
#define BODY_SIZE (sizeof(struct format_timeline) + CHUNK * sizeof(struct format_execution))
#define RECORD_SIZE (sizeof(struct format_record) + BODY_SIZE)

static struct format_execution *staged;
static uint64_t total, written;

static struct format_record *record;
static uint64_t *offsets; /* of the ring's slots; 0 until one is first written */
static uint32_t slot_count, slot;

void timeline_start(uint64_t bytes)
{
    struct rlimit limit;
    /* The totals matter more, so they keep half of a file whose size is limited. */
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur / 2 < bytes)
        bytes = limit.rlim_cur / 2 < 2 * RECORD_SIZE ? 0 : limit.rlim_cur / 2;
    if (!bytes)
        return;
    uint64_t slots = bytes / RECORD_SIZE;
    if (slots > MOST_SLOTS)
        slots = MOST_SLOTS;
    slot_count = slots < 2 ? 2 : (uint32_t)slots;
    record = malloc(RECORD_SIZE);
    offsets = memory_map(slot_count * sizeof *offsets);
    if (record && offsets)
        staged = memory_map(STAGED * sizeof *staged);
}

void timeline_add(const struct format_execution *execution)
{
    TALLY_ASSERT_LOCKED();
    if (staged)
        staged[total % STAGED] = *execution;
    total++;
}

uint64_t timeline_total(void)
{
    TALLY_ASSERT_LOCKED();
    return total;
}

/* Fills the record with the chunk that `written` lies in. False when there is nothing to write. */
static bool take_chunk(uint64_t until, bool all)
{
    struct format_timeline *body = (void *)(record + 1);
    tally_lock();
    if (total - (written - written % CHUNK) > STAGED)
        written = total - total % CHUNK - STAGED / 2;
    uint64_t first = written - written % CHUNK;
    bool wanted = until > written && (all || until >= first + CHUNK);
    if (wanted) {
        *body =
            (struct format_timeline){first, sizeof *staged, until - first < CHUNK ? (uint32_t)(until - first) : CHUNK};
        memcpy(body->executions, &staged[first % STAGED], body->count * sizeof *staged);
        written = first + body->count;
    }
    tally_unlock();
    if (wanted)
        memset(body->executions + body->count, 0, (CHUNK - body->count) * sizeof *staged);
    return wanted;
}

void timeline_write(uint64_t until, bool all)
{
    while (staged && take_chunk(until, all)) {
        file_seal(record, FORMAT_TIMELINE, slot, 0, BODY_SIZE);
        if (offsets[slot]) {
            file_write(offsets[slot], record, RECORD_SIZE);
        } else if (!(offsets[slot] = file_append(record, RECORD_SIZE))) {
            /* The disk is full: the ring makes do with the slots that it has. */
            slot_count = slot ? slot : slot_count;
            slot = 0;
            return;
        }
        if (written % CHUNK == 0)
            slot = (slot + 1) % slot_count;
    }
}
