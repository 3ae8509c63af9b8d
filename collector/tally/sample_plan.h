/* What a sample is to copy from the GPU, and where among the samples it is to be kept. */
#ifndef KHOOK_COLLECTOR_TALLY_SAMPLE_PLAN_H
#define KHOOK_COLLECTOR_TALLY_SAMPLE_PLAN_H

#include "collector/base/limits.h"
#include "common/roles.h"
#include "common/sample_format.h"

#define SAMPLE_MOST_TENSORS 16
#define SAMPLE_NO_ROLE ROLE_COUNT

struct planned_tensor {
    struct format_contents contents; /* with all its rows and columns, and no elements */
    uint64_t address, pitch;
    uint64_t storage; /* where the buffer begins that it is a part of */
    enum role role;
};

struct sample_plan {
    /* These tell how much of each table the operator reads; 0 is unknown. */
    int64_t page_size, tile_rows, sequences;
    uint32_t tensor_count;
    struct planned_tensor tensors[SAMPLE_MOST_TENSORS];
};

/* Each stratum, which is about a family in one phase, has so many slots. */
struct sample_slot {
    uint32_t stratum, index;
};

static inline uint64_t planned_row_bytes(const struct planned_tensor *tensor)
{
    return (uint64_t)tensor->contents.columns * tensor->contents.width;
}

/* Of its copy, whose rows have no gaps. */
static inline uint64_t planned_bytes(const struct planned_tensor *tensor)
{
    return tensor->contents.absence ? 0 : format_contents_size(&tensor->contents) - sizeof tensor->contents;
}

/* Just past its last byte on the GPU. It has at least one. */
static inline uint64_t planned_end(const struct planned_tensor *tensor)
{
    return tensor->address + (tensor->contents.rows - 1) * tensor->pitch + planned_row_bytes(tensor);
}

#endif
