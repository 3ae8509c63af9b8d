/* An array that is kept on disk: it is cut into pages, and a page that changed is written over its older copy.
 * Editing and pages_snapshot() need the tally's lock; the rest is for khook's own thread, without it. */
#ifndef KHOOK_COLLECTOR_DISK_PAGES_H
#define KHOOK_COLLECTOR_DISK_PAGES_H

#include <stdbool.h>

#include "common/format.h"

struct pages {
    enum format_type type;
    uint32_t element_size, capacity;
    uint32_t shift;       /* a page holds 1 << shift elements */
    void (*update)(void); /* brings the elements up to date before each snapshot; may be NULL */

    /* Set by pages_start(). */
    struct pages *next;
    char *elements;
    bool *dirty;
    struct page *pages;
};

bool pages_start(struct pages *pages);

static inline void *pages_edit(struct pages *pages, uint32_t index)
{
    pages->dirty[index >> pages->shift] = true;
    return pages->elements + (size_t)index * pages->element_size;
}

static inline const void *pages_read(const struct pages *pages, uint32_t index)
{
    return pages->elements + (size_t)index * pages->element_size;
}

/* Copies the pages of all arrays that are not on disk as they are now, or `all` that are in use. False when there is no
 * memory. */
bool pages_snapshot(bool all);

/* Writes the snapshot, and gives the digest of all pages. They become current only through pages_commit(), so a write
 * that fails half-way leaves the last whole state alone. */
bool pages_write(uint32_t epoch, uint64_t *digest);
void pages_commit(void);

/* Writes the snapshot a second time, after pages_write(), as file_append_beside() does. */
bool pages_append_beside(const char *suffix);

/* Frees the snapshot. Unless it was committed, its pages are in the next one too. */
void pages_release(void);

#endif
