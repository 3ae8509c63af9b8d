/* From the PATHs of a command line to one finished profile: finds the files, tells their formats by content, and
 * merges them as ranks of one job. One thread. */
#ifndef KHOOK_REPORT_READ_INPUT_H
#define KHOOK_REPORT_READ_INPUT_H

#include "report/base/files.h"
#include "report/read/profile.h"

#define INPUT_DEFAULT "./khook-out"
/* A timeline_limit that is enough for findings, in bounded memory however many ranks there are. */
#define INPUT_RECENT_ENTRIES 4000000

struct input_options {
    bool without_timeline;     /* saves time where a reader can do without it */
    bool with_steps;           /* but not in a recording that states no steps, whose timeline may show some */
    bool only_pulses;          /* of recordings, no totals, and only the sites that their pulses name */
    bool may_pool;             /* the caller knows of pooled sites (pool.h), which many recordings then get */
    uint64_t timeline_limit;   /* of all the recordings together: each keeps its newest entries. 0 is none. */
    const char *since, *until; /* marks */
};

/* KHOOK_OUT if it is set, since that is where a run from this shell went; else INPUT_DEFAULT. */
const char *input_default(void);

/* No paths means the default. NULL on failure. */
struct profile *input_read(const char *const *paths, size_t count, const struct input_options *options,
                           struct error *error);

/* The run's folder that `path` (NULL: the default) stands for; the caller frees it. NULL on failure. */
char *input_find_run(const char *path, struct error *error);
/* Adds the paths of the recordings in a run's folder. */
void input_list_recordings(const char *folder, path_list *paths);

#endif
