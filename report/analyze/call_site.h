/* Tells the frames of a stack that ask for work from those that only pass it on. Any thread. */
#ifndef KHOOK_REPORT_ANALYZE_CALL_SITE_H
#define KHOOK_REPORT_ANALYZE_CALL_SITE_H

#include "report/read/profile.h"

/* The program's own frames in a Python stack, innermost first: not those of PyTorch, of a kernel language, of Python's
 * library, of generated files or of wrappers. Writes at most `most`, and gives how many there are in all. */
size_t call_site_frames(const struct profile_stack *stack, const struct profile_frame **frames, size_t most);
/* The innermost of those, or NULL. */
const struct profile_frame *call_site_of(const struct profile_stack *stack);

/* Whether the innermost frame of a Python stack lies in Triton or Inductor. */
bool call_site_is_compiler(const struct profile_stack *stack);

/* A Python file's path from its package on, such as "vllm/v1/core.py"; or all of it if it is not installed. */
const char *call_site_short_path(const char *file);

#endif
