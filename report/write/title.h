/* A run's title: its command, made short. One thread. */
#ifndef KHOOK_REPORT_WRITE_TITLE_H
#define KHOOK_REPORT_WRITE_TITLE_H

#include "report/base/buffer.h"
#include "report/read/profile.h"

/* To fit `width`, paths lose their folders, and then the options go. The program and its model are worth more than the
 * width, and may run past it. */
void title_describe(struct buffer *text, const struct profile_process *process, size_t width);

#endif
