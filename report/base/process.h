/* Runs another program in a private folder, with a deadline, and leaves nothing of it behind. One thread. */
#ifndef KHOOK_REPORT_BASE_PROCESS_H
#define KHOOK_REPORT_BASE_PROCESS_H

#include <stdbool.h>

/* Makes PARENT/NAME-XXXXXX, and gives its whole path for the caller to free; or NULL, with errno set. From here until
 * process_close_folder(), Ctrl-C, SIGTERM and SIGHUP end only the program that is being run. */
char *process_open_folder(const char *parent, const char *name);
void process_close_folder(const char *folder);
/* A file, or a folder with all that is in it. */
void process_remove(const char *path);
/* The signal that came while a folder was open, or 0. */
int process_interruption(void);

struct process {
    const char *const *words; /* ends with NULL */
    const char *program;      /* NULL for the first word */
    const char *log;          /* gets stdout and stderr */
    double timeout_s;         /* 0 for none */
    /* Called in the new process, just before the program starts. */
    void (*prepare)(void *context);
    /* Called while it runs and once after. True for progress, which starts the timeout anew. May be NULL. */
    bool (*watch)(void *context);
    void *context;
};

enum process_outcome {
    PROCESS_NOT_STARTED, /* errno says why */
    PROCESS_ENDED,       /* by itself: *status is as from waitpid() */
    PROCESS_TIMED_OUT,
    PROCESS_INTERRUPTED,
};

/* Whatever the program started is ended with it. */
enum process_outcome process_run(const struct process *process, int *status);

#endif
