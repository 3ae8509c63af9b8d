/* What the recording says of the process itself. Any thread. */
#ifndef KHOOK_COLLECTOR_DISK_FACTS_H
#define KHOOK_COLLECTOR_DISK_FACTS_H

#include "common/job.h"

/* Called by the constructor, which alone is told where the arguments lie. */
void facts_note_arguments(int count, char **arguments);

/* Called once, when CUDA starts, and before the next two. */
void facts_define(const struct job *job);

/* Fit for a file's name. */
const char *facts_host(void);

/* The command line as it reads now: servers rename their workers late. */
void facts_title(char *title, size_t size);

#endif
