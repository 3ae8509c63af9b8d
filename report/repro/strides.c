#include "report/repro/strides.h"

/* Of two dimensions with one stride, the inner one has a size of 1, or else comes later. */
static bool is_inside(const struct profile_value *tensor, uint32_t a, uint32_t b)
{
    if (tensor->strides[a] != tensor->strides[b])
        return tensor->strides[a] < tensor->strides[b];
    return (tensor->shape[a] == 1) != (tensor->shape[b] == 1) ? tensor->shape[a] == 1 : a > b;
}

const int64_t *strides_for_shape(struct arena *arena, const struct profile_value *tensor, const int64_t *shape)
{
    int64_t *strides = arena_zeroed(arena, tensor->count, sizeof *strides);
    int64_t old_span = 0, new_span = 0;
    for (uint32_t rank = 0; rank < tensor->count; rank++) {
        for (uint32_t i = 0; i < tensor->count; i++) {
            uint32_t inner = 0;
            for (uint32_t other = 0; other < tensor->count; other++)
                inner += other != i && is_inside(tensor, other, i);
            if (inner != rank || !tensor->strides[i])
                continue;
            int64_t gap = tensor->strides[i] > old_span ? tensor->strides[i] - old_span : 0;
            if (__builtin_add_overflow(new_span, gap, &strides[i]) ||
                __builtin_mul_overflow(tensor->strides[i], tensor->shape[i] ? tensor->shape[i] : 1, &old_span) ||
                __builtin_mul_overflow(strides[i], shape[i] ? shape[i] : 1, &new_span))
                return NULL;
        }
    }
    return strides;
}
