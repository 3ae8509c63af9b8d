#include "collector/tally/sample_pack.h"

#include <stdlib.h>

struct copies {
    const struct sample_plan *plan;
    const char *bytes[SAMPLE_MOST_TENSORS];
};

/* Counting through all rows; 0 past the end, and -1 if the plan has no such tensor. */
static int64_t element_of(const struct copies *copies, enum role role, uint64_t index)
{
    for (uint32_t i = 0; i < copies->plan->tensor_count; i++) {
        const struct format_contents *contents = &copies->plan->tensors[i].contents;
        if (copies->plan->tensors[i].role != role || contents->absence)
            continue;
        if (index >= (uint64_t)contents->rows * contents->columns)
            return 0;
        if (contents->width == sizeof(int32_t))
            return ((const int32_t *)copies->bytes[i])[index];
        return ((const int64_t *)copies->bytes[i])[index];
    }
    return -1;
}

static int64_t keys_of(const struct copies *copies, uint32_t sequence)
{
    int64_t length = element_of(copies, ROLE_KEY_LENGTHS, sequence);
    int64_t start = element_of(copies, ROLE_KEY_OFFSETS, sequence);
    int64_t end = element_of(copies, ROLE_KEY_OFFSETS, sequence + 1);
    if (length >= 0)
        return length;
    return start >= 0 && end > start ? end - start : 0;
}

static int64_t parts(int64_t count, int64_t size)
{
    return count > 0 && size > 0 ? (count - 1) / size + 1 : 0;
}

/* How many of a row's first elements the operator reads. */
static uint32_t columns_read(const struct copies *copies, const struct planned_tensor *tensor, uint32_t row)
{
    const struct sample_plan *plan = copies->plan;
    int64_t count = tensor->contents.columns;
    switch (tensor->role) {
    case ROLE_QUERY_OFFSETS:
    case ROLE_KEY_OFFSETS:
        count = plan->sequences + 1;
        break;
    case ROLE_QUERY_LENGTHS:
    case ROLE_KEY_LENGTHS:
    case ROLE_SPLITS:
        count = plan->sequences;
        break;
    case ROLE_PAGE_TABLE:
        count = row < plan->sequences ? parts(keys_of(copies, row), plan->page_size) : 0;
        break;
    case ROLE_SLOT_LIST:
        count = element_of(copies, ROLE_KEY_OFFSETS, (uint64_t)plan->sequences);
        break;
    case ROLE_SORTED_ROWS:
        count = element_of(copies, ROLE_PADDED_COUNT, 0);
        break;
    case ROLE_TILE_EXPERTS:
        count = parts(element_of(copies, ROLE_PADDED_COUNT, 0), plan->tile_rows);
        break;
    default:
        break;
    }
    if (count < 0)
        return 0;
    return count < tensor->contents.columns ? (uint32_t)count : tensor->contents.columns;
}

static struct format_contents trimmed(const struct copies *copies, const struct planned_tensor *tensor)
{
    struct format_contents contents = tensor->contents;
    contents.columns = 0;
    if (contents.absence)
        contents.rows = 0;
    for (uint32_t row = 0; row < contents.rows; row++) {
        uint32_t columns = columns_read(copies, tensor, row);
        contents.columns = columns > contents.columns ? columns : contents.columns;
    }
    return contents;
}

/* `at` is zeroed. Returns the end of what it wrote. */
static char *write_tensor(char *at, const struct copies *copies, uint32_t index)
{
    const struct planned_tensor *tensor = &copies->plan->tensors[index];
    struct format_contents contents = trimmed(copies, tensor);
    char *elements = mempcpy(at, &contents, sizeof contents);
    for (uint32_t row = 0; row < contents.rows; row++)
        memcpy(elements + (size_t)row * contents.columns * contents.width,
               copies->bytes[index] + row * planned_row_bytes(tensor),
               (size_t)columns_read(copies, tensor, row) * contents.width);
    return at + format_contents_size(&contents);
}

struct format_record *sample_pack(const struct format_sample *sample, const uint64_t *words,
                                  const struct sample_plan *plan, const char *bytes)
{
    struct copies copies = {.plan = plan};
    for (uint32_t i = 0; i < plan->tensor_count; i++) {
        copies.bytes[i] = bytes;
        bytes += planned_bytes(&plan->tensors[i]);
    }
    size_t size = sizeof *sample + sample->word_count * sizeof *words;
    for (uint32_t i = 0; i < plan->tensor_count; i++) {
        struct format_contents contents = trimmed(&copies, &plan->tensors[i]);
        size += format_contents_size(&contents);
    }
    struct format_record *record = calloc(1, sizeof *record + size);
    if (!record)
        return NULL;
    record->size = (uint32_t)size;
    char *at = mempcpy(record + 1, sample, sizeof *sample);
    at = mempcpy(at, words, sample->word_count * sizeof *words);
    for (uint32_t i = 0; i < plan->tensor_count; i++)
        at = write_tensor(at, &copies, i);
    return record;
}
