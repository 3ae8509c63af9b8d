/* The records of one recording: finds those that are whole, and picks the state and the pages that belong together.
 * The file may be damaged in any way, and its process may be writing it meanwhile. One thread. */
#ifndef KHOOK_REPORT_READ_RECORDS_H
#define KHOOK_REPORT_READ_RECORDS_H

#include <stdio.h>

#include "common/format.h"
#include "report/base/error.h"
#include "report/base/map.h"
#include "report/base/memory.h"

/* As in the file. A zero byte follows the body. */
struct record {
    struct format_record head;
    uint64_t body[];
};

typedef VECTOR(const struct record *) record_list;

enum records_depth {
    RECORDS_ALL,
    /* Only the state, and the facts and the pulse before it, which is quick however large the file is. */
    RECORDS_STATUS,
    /* No times, ranges or outputs. Sites, operators and stacks may not be whole until records_keep() has thinned them.
     */
    RECORDS_NAMES,
};

struct records {
    int descriptor;
    uint64_t file_size, modified;
    record_list definitions[FORMAT_LAST_DEFINITION + 1]; /* by type, in the order of the file */
    record_list pages;                                   /* the current copy of each */
    const struct record *state_record;                   /* NULL if none is whole */
    struct format_state state;                           /* then zeros */
    const struct record *pulse;                          /* the newest that is whole, or NULL */
    record_list late;                                    /* only in the file of a mark */
    record_list samples;                                 /* only in a file of samples */
    VECTOR(uint64_t) timeline; /* the offsets of its records, which are read only when asked for */

    /* What is not whole. */
    uint64_t damaged_bytes;
    uint64_t missing_bytes; /* the file is this much shorter than it was */
    bool older_state;       /* the last write is not whole, so this is the one before it */
    bool pages_lost;        /* no write is whole: some pages are older than the state, or gone */

    record_list copies; /* of states and pages */
    struct arena arena;
};

/* Whether the file begins as a recording does. */
bool records_recognise(const char *path);

/* Fails only if it cannot be read, is no recording, or has a newer format. Then there is nothing to close. */
bool records_open(struct records *records, const char *path, enum records_depth depth, struct error *error);
void records_close(struct records *records);

/* Drops the definitions of a type, but for those that are whole and have one of these numbers. */
void records_keep(struct records *records, enum format_type type, const struct map *numbers);

/* The record at an offset, for the caller to free; NULL unless it is whole. */
struct record *records_read_at(const struct records *records, uint64_t offset);

/* Where in `timeline` the ring seems to begin. No checksum is tested, so it is only a hint. */
size_t records_oldest_timeline(const struct records *records);
/* Whether the timeline's record at that offset seems to hold no entry from the `first` on. Likewise a hint. */
bool records_timeline_ends_by(const struct records *records, uint64_t offset, uint64_t first);
/* Copies a body into a struct. Fields that an older writer did not have are zeros. */
static inline void records_copy(const struct record *record, void *to, size_t size)
{
    if (record && record->head.size >= size) {
        memcpy(to, record->body, size);
        return;
    }
    memset(to, 0, size);
    if (record)
        memcpy(to, record->body, record->head.size);
}

/* The value of the last fact of that name, or NULL. */
const char *records_fact(const struct records *records, const char *name);
uint64_t records_fact_number(const struct records *records, const char *name);

/* The path of a recording's file in FORMAT_BESIDE, for the caller to free. */
char *records_path_beside(const char *recording, const char *suffix);

/* Writes the state and the pages alone, as a recording: all that is needed to subtract this moment later. */
void records_write_totals(const struct records *records, FILE *out);

#endif
