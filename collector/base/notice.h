/* Tells the user of what khook cannot do, without ever harming the program through its stderr. */
#ifndef KHOOK_COLLECTOR_BASE_NOTICE_H
#define KHOOK_COLLECTOR_BASE_NOTICE_H

#include <sys/stat.h>

/* Tells the user of something that khook cannot do: one line on stderr and in the recording, once for each text.
 * Before CUDA starts the line is held back, so a program that never uses CUDA prints nothing. */
void notice_tell(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Called by the constructor. */
void notice_note_stderr(void);

/* Called as the process begins to exit. Some programs close stderr in an exit handler, before the job is reported. */
void notice_keep_stderr(void);

/* A descriptor for a terminal, or for the stderr that the program was started with; else -1. Once the program has
 * closed descriptor 2, the number may belong to one of its files. Any thread. */
int notice_stderr(struct stat *status);

/* Prints the lines that have not been. Any thread that has blocked SIGPIPE, SIGXFSZ and SIGTTOU. */
void notice_print(void);

#endif
