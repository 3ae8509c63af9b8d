/* What a reproducer tells its reader. The text is raw: pass it through literal.h or report/base/text.h. One thread. */
#ifndef KHOOK_REPORT_REPRO_NOTES_H
#define KHOOK_REPORT_REPRO_NOTES_H

#include "report/base/buffer.h"
#include "report/repro/plan.h"

/* "aten::mm bf16 [32,4096] x [4096,14336]: 160 calls of 52 us on NVIDIA H100" */
void notes_describe(struct buffer *text, const struct repro_case *call);

/* "o3f9a1b2 runs a sample: 3 sequences of 17 to 57 tokens"; nothing where contents do not matter. */
void notes_contents(struct buffer *text, const struct repro_case *call);

/* The shapes, and what --vary changed that they do not show: "bf16 [4,8] dim=1" */
void notes_label(struct buffer *text, const struct repro_case *call);

/* "contents; strides (contiguous)": all that these cases lack. */
void notes_assumptions(struct buffer *text, struct repro_case *const *cases, size_t count);

#endif
