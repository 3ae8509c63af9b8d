/* Call stacks in words. The text is raw. One thread. */
#ifndef KHOOK_REPORT_WRITE_STACKS_H
#define KHOOK_REPORT_WRITE_STACKS_H

#include "report/analyze/symbols.h"

/* "model.py:88 forward", or a native function. With `whole_path`, a Python file's folder too. */
void stacks_describe_frame(struct buffer *text, struct symbols *symbols, const struct profile_frame *frame, bool python,
                           bool whole_path);
/* The innermost frames, at most `most`, that tell who asked for the work: the program's own in the site's Python stack,
 * or else in its native one. Where there are none, any will do. Gives how many it wrote. */
size_t stacks_telling_frames(const struct profile_site *site, const struct profile_frame **frames, size_t most);
/* The site's Python stack, or else its native one, innermost first and joined by " < ". If `brief`, only a few frames,
 * from the innermost that is the program's own. */
void stacks_describe(struct buffer *text, struct symbols *symbols, const struct profile_site *site, bool brief);

#endif
