/* One execution of an operator, with the contents of its index tensors. One thread. */
#ifndef KHOOK_REPORT_READ_SAMPLE_H
#define KHOOK_REPORT_READ_SAMPLE_H

#include "common/sample_format.h"
#include "report/read/profile.h"

/* As format_contents. */
struct sample_tensor {
    uint32_t argument;
    enum format_absence absence;
    int64_t rows, columns;
    const int64_t *elements;
};

struct profile_sample {
    const struct profile_operator *call; /* with the arguments of that very call. It is in no list of the profile. */
    const struct profile_site *site;     /* as in format_sample; NULL in one that is made up */
    uint64_t time, ns;
    size_t tensor_count;
    const struct sample_tensor *tensors;
    const struct profile_sample *next; /* of the same operator */
};

/* NULL unless its contents are there. */
static inline const struct sample_tensor *sample_tensor_of(const struct profile_sample *sample, uint32_t argument)
{
    for (size_t i = 0; i < sample->tensor_count; i++)
        if (sample->tensors[i].argument == argument && !sample->tensors[i].absence)
            return &sample->tensors[i];
    return NULL;
}

static inline int64_t sample_element(const struct sample_tensor *tensor, int64_t row, int64_t column)
{
    return row < tensor->rows && column < tensor->columns ? tensor->elements[row * tensor->columns + column] : 0;
}

static inline int64_t sample_element_count(const struct sample_tensor *tensor)
{
    return tensor->rows * tensor->columns;
}

/* Counting through all rows. */
static inline int64_t sample_flat_element(const struct sample_tensor *tensor, int64_t index)
{
    return index < sample_element_count(tensor) ? tensor->elements[index] : 0;
}

static inline bool sample_in_graph(const struct profile_sample *sample)
{
    return sample->site && sample->site->kind == SITE_GRAPH;
}

#endif
