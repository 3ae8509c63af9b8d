#include "collector/disk/pages.h"

#include <stdlib.h>

#include "collector/base/memory.h"
#include "collector/disk/file.h"

struct page {
    uint64_t offset; /* of its two copies, which lie side by side; 0 before the first write */
    uint32_t check;  /* of the copy that was written last */
    uint8_t current;
    bool staged; /* in the snapshot, until that is committed */
};

static struct pages *arrays, **arrays_end = &arrays;
static char *snapshot; /* mapped: it can be large, and malloc() would keep it for good */
static size_t snapshot_size;

static uint32_t page_count(const struct pages *pages)
{
    return (pages->capacity >> pages->shift) + 1;
}

static size_t record_size(const struct pages *pages)
{
    return sizeof(struct format_record) + sizeof(struct format_page) + ((size_t)pages->element_size << pages->shift);
}

bool pages_start(struct pages *pages)
{
    pages->elements = memory_map((size_t)page_count(pages) * pages->element_size << pages->shift);
    pages->dirty = calloc(page_count(pages), sizeof *pages->dirty);
    pages->pages = calloc(page_count(pages), sizeof *pages->pages);
    if (!pages->elements || !pages->dirty || !pages->pages)
        return false;
    *arrays_end = pages;
    arrays_end = &pages->next;
    return true;
}

bool pages_snapshot(bool all)
{
    for (struct pages *array = arrays; array; array = array->next)
        if (array->update)
            array->update();
    size_t size = 1;
    for (struct pages *array = arrays; array; array = array->next) {
        for (uint32_t i = 0; i < page_count(array); i++) {
            array->pages[i].staged |= array->dirty[i] || (all && array->pages[i].offset);
            array->dirty[i] = false;
            size += array->pages[i].staged ? record_size(array) : 0;
        }
    }
    char *at = snapshot = memory_map(size);
    snapshot_size = size;
    for (struct pages *array = arrays; at && array; array = array->next) {
        for (uint32_t i = 0, count = 1U << array->shift; i < page_count(array); i++) {
            if (!array->pages[i].staged)
                continue;
            struct format_page *page = (void *)(at + sizeof(struct format_record));
            *page = (struct format_page){array->element_size, count};
            memcpy(page + 1, pages_read(array, i * count), (size_t)count * page->element_size);
            at += record_size(array);
        }
    }
    return at;
}

static bool write_page(struct page *page, const struct format_record *record, size_t size)
{
    page->check = record->head_check;
    if (page->offset)
        return file_write(page->offset + (page->current ? 0 : size), record, size);
    page->offset = file_append_pair(record, size);
    return page->offset;
}

bool pages_write(uint32_t epoch, uint64_t *digest)
{
    char *at = snapshot;
    *digest = 0;
    for (struct pages *array = arrays; array; array = array->next) {
        size_t size = record_size(array);
        for (uint32_t i = 0; i < page_count(array); i++) {
            struct page *page = &array->pages[i];
            if (page->staged) {
                file_seal((void *)at, array->type, i, epoch, size - sizeof(struct format_record));
                if (!write_page(page, (void *)at, size))
                    return false;
                at += size;
            }
            *digest += page->check;
        }
    }
    return true;
}

bool pages_append_beside(const char *suffix)
{
    return file_append_beside(suffix, snapshot, snapshot_size - 1);
}

void pages_commit(void)
{
    for (struct pages *array = arrays; array; array = array->next) {
        for (struct page *page = array->pages; page < array->pages + page_count(array); page++) {
            page->current ^= page->staged;
            page->staged = false;
        }
    }
}

void pages_release(void)
{
    if (snapshot)
        munmap(snapshot, snapshot_size);
    snapshot = NULL;
}
