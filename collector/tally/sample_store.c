#include "collector/tally/sample_store.h"

#include <stdlib.h>

#include "collector/base/clock.h"
#include "collector/base/notice.h"
#include "collector/disk/file.h"

#define BYTES_PER_SECOND (2 << 20)
#define SMALL_FILE_BYTES (512 << 10)

static struct stratum {
    struct format_record *records[LIMIT_SAMPLES_EACH];
    size_t bytes;
} strata[LIMIT_SAMPLE_STRATA];

static size_t all_bytes = sizeof(struct format_file);
static uint32_t count;
static bool changed;

static size_t size_of(const struct format_record *record)
{
    return sizeof *record + record->size;
}

static void drop(struct stratum *stratum, uint32_t index)
{
    struct format_record *record = stratum->records[index];
    if (!record)
        return;
    stratum->bytes -= size_of(record);
    all_bytes -= size_of(record);
    count--;
    free(record);
    stratum->records[index] = NULL;
}

static void drop_from_largest(void)
{
    struct stratum *largest = strata;
    for (struct stratum *stratum = strata; stratum < strata + LIMIT_SAMPLE_STRATA; stratum++)
        if (stratum->bytes > largest->bytes)
            largest = stratum;
    uint32_t last = LIMIT_SAMPLES_EACH - 1;
    while (last && !largest->records[last])
        last--;
    drop(largest, last);
}

void sample_store_keep(struct sample_slot slot, struct format_record *record)
{
    struct stratum *stratum = &strata[slot.stratum];
    drop(stratum, slot.index);
    stratum->records[slot.index] = record;
    stratum->bytes += size_of(record);
    all_bytes += size_of(record);
    count++;
    while (all_bytes >= FORMAT_SAMPLES_BYTES)
        drop_from_largest();
    changed = true;
}

static bool write_file(void)
{
    static struct iovec parts[LIMIT_SAMPLE_STRATA * LIMIT_SAMPLES_EACH];
    uint32_t listed = 0;
    for (struct stratum *stratum = strata; listed < count; stratum++) {
        for (uint32_t i = 0; i < LIMIT_SAMPLES_EACH; i++) {
            struct format_record *record = stratum->records[i];
            if (!record)
                continue;
            file_seal(record, FORMAT_SAMPLE, count - listed, 0, record->size);
            parts[listed++] = (struct iovec){record, size_of(record)};
        }
    }
    return file_replace_companion(FORMAT_SAMPLES_SUFFIX, parts, listed);
}

void sample_store_write(bool now)
{
    static uint64_t not_before;
    if (!changed || file_is_gone() || (!now && clock_steady() < not_before))
        return;
    not_before = all_bytes > SMALL_FILE_BYTES ? clock_steady() + all_bytes * SECOND / BYTES_PER_SECOND : 0;
    changed = !write_file();
    if (changed)
        notice_tell("cannot write the samples of KHOOK_VALUES: %m");
}
