#include "report/analyze/step_work.h"

#include "report/base/amounts.h"

struct step_work *step_work_of(const struct profile_process *process)
{
    const struct profile_step *steps = process->steps.timeline.items;
    struct step_work *all = memory_zeroed(process->steps.timeline.count + 1, sizeof *all);
    for (size_t i = 0; process->steps.timeline.count && i < process->timeline.count; i++) {
        const struct profile_execution *entry = &process->timeline.items[i];
        const struct profile_step *step = step_of_work(process, entry);
        if (!step)
            continue;
        struct step_work *work = &all[step - steps];
        if (!work->busy_until)
            work->first = i;
        work->last = i;
        work->gpu_ns += entry->end - entry->start;
        work->busy_ns += amounts_less(entry->end, amounts_most(entry->start, work->busy_until));
        work->busy_until = amounts_most(work->busy_until, entry->end);
        work->has_graph |= entry->site->graph || entry->site->kind == SITE_GRAPH;
    }
    for (size_t i = 0; i < process->steps.timeline.count; i++) {
        all[i].is_whole = !process->has_unsampled && all[i].gpu_ns && all[i].gpu_ns >= steps[i].gpu_ns;
        all[i].busy_ns = amounts_least(all[i].busy_ns, steps[i].end - steps[i].start);
    }
    return all;
}
