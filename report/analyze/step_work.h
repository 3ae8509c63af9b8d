/* What each step in a process's timeline ran. One thread. */
#ifndef KHOOK_REPORT_ANALYZE_STEP_WORK_H
#define KHOOK_REPORT_ANALYZE_STEP_WORK_H

#include "report/read/profile.h"

struct step_work {
    size_t first, last; /* its executions lie among these places of the timeline */
    uint64_t gpu_ns, busy_ns, busy_until;
    bool has_graph;
    bool is_whole; /* all its work is still in the timeline, and there is some */
};

/* One for each of process->steps.timeline, for the caller to free. */
struct step_work *step_work_of(const struct profile_process *process);

/* The step that launched this entry of the timeline; NULL for none, and for what is no GPU work. */
static inline const struct profile_step *step_of_work(const struct profile_process *process,
                                                      const struct profile_execution *entry)
{
    return profile_on_gpu(entry->site) ? profile_steps_at(&process->steps, entry->host) : NULL;
}

#endif
