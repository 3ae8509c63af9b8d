/* The model's objects in words. The text is raw: pass it through report/base/text.h or a writer. One thread. */
#ifndef KHOOK_REPORT_READ_DESCRIBE_H
#define KHOOK_REPORT_READ_DESCRIBE_H

#include "report/base/buffer.h"
#include "report/read/profile.h"

/* bf16[32,4096], 1e-05, "mean", ptr(4.00 KiB+16), varies(1..80) */
void describe_value(struct buffer *text, const struct profile_value *value);
/* self=bf16[32,4096], mat2=bf16[4096,14336] */
void describe_arguments(struct buffer *text, const struct profile_operator *op);
/* For a narrow column: bf16 [32,4096] x [4096,14336], or m=14336 n=32 k=4096 */
void describe_shapes(struct buffer *text, const struct profile_operator *op);

/* Text that stands for some of one call's dimensions and integers, each known by its address: bf16[T,4096] */
struct describe_terms {
    const struct describe_term {
        const int64_t *number;
        const char *text;
    } * items;
    size_t count;
};

void describe_value_with(struct buffer *text, const struct profile_value *value, const struct describe_terms *terms);
void describe_arguments_with(struct buffer *text, const struct profile_operator *op,
                             const struct describe_terms *terms);
void describe_shapes_with(struct buffer *text, const struct profile_operator *op, const struct describe_terms *terms);

/* " (sizes 1025-1280)" for a size class, as describe_shapes() ends; else nothing. */
void describe_size_class(struct buffer *text, const struct profile_operator *op);
/* Outermost first: aten::linear > aten::matmul */
void describe_chain(struct buffer *text, const struct profile_chain *chain);
/* step > layer0 */
void describe_range(struct buffer *text, const struct profile_range *range);
/* "rank 3", or else "pid 41"; with the host where there are several */
void describe_process(struct buffer *text, const struct profile *profile, const struct profile_process *process);
/* A kernel's name, "memcpy HtoD", "memset", a call's name, a range's own name or PROFILE_NOT_SPLIT. */
const char *describe_site(const struct profile_site *site);

#endif
