/* Holders of memory and refused allocations, in words and in JSON. The text is raw. One thread. */
#ifndef KHOOK_REPORT_WRITE_MEMORY_WORDS_H
#define KHOOK_REPORT_WRITE_MEMORY_WORDS_H

#include "report/analyze/symbols.h"
#include "report/base/json.h"

typedef VECTOR(char *) line_list;

/* "cuMemCreate in libnccl.so.2" */
void memory_describe_allocator(struct buffer *text, const struct profile_holder *holder);

/* What was asked and who held what. Lines after the first are indented, and all are the caller's to free. Of each kind,
 * at most `holders` are named. */
void memory_describe_refusal(line_list *lines, struct symbols *symbols, const struct profile_process *process,
                             const struct pulse_refusal *refusal, size_t holders);

/* The array "memory". */
void memory_write_json(struct json *json, const struct profile *profile);

#endif
