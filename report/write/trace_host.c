/* The timeline knows when each launch was made, but not for how long it or its operator ran on the host. Readers want
 * both as events, so a launch lasts one nanosecond, and an operator from its first launch to its last. */
#include "report/read/describe.h"
#include "report/write/export_support.h"
#include "report/write/trace_args.h"
#include "report/write/trace_writer.h"

/* A call, a range, or the launch of GPU work. */
struct moment {
    uint64_t time;
    const struct profile_execution *entry;
};

/* A launch event; the nodes of a graph share one. */
struct launch {
    uint64_t start, end, correlation;
    const struct profile_execution *call; /* NULL if it is made up */
    const struct profile_execution *work; /* the first */
};

/* Readers know the launches only by the runtime's names. */
static const char *launch_name(const struct launch *launch)
{
    const struct profile_site *site = launch->work->site;
    if (site->graph)
        return "cudaGraphLaunch";
    if (launch->call)
        return launch->call->site->call;
    if (site->kind == SITE_KERNEL)
        return "cudaLaunchKernel";
    return site->copy == COPY_MEMSET ? "cudaMemsetAsync" : "cudaMemcpyAsync";
}

static const char *call_category(const char *name)
{
    return strncmp(name, "cuda", 4) == 0 ? "cuda_runtime" : "cuda_driver";
}

static void write_launch(struct trace_writer *writer, const struct launch *launch, uint64_t operator_id)
{
    const char *name = launch_name(launch);
    uint32_t thread = launch->work->thread;
    trace_begin_slice(writer, call_category(name), name, writer->host_pid, thread, launch->start, launch->end);
    if (operator_id)
        json_uint(writer->json, "External id", operator_id);
    json_uint(writer->json, "correlation", launch->correlation);
    trace_end_slice(writer);
    trace_write_flow(writer, "s", launch->correlation, writer->host_pid, thread, launch->start);
}

/* Reports drop the numbers from a step's label, but readers find their iterations by them. A recording has not kept
 * them, so there the steps are counted. */
static char *name_of_host_entry(struct trace_writer *writer, const struct profile_execution *entry)
{
    const char *name = describe_site(entry->site);
    if (entry->site->kind != SITE_RANGE || !strchr(name, '#'))
        return memory_string(name);
    const char *given = map_get(&writer->process->steps.given_names, step_mark_key(entry->start, entry->end));
    if (!given && strcmp(name, "ProfilerStep#") == 0)
        return memory_format("ProfilerStep#%zu", writer->profiler_steps++);
    return memory_string(given ? given : name);
}

static void write_host_entry(struct trace_writer *writer, const struct profile_execution *entry)
{
    const struct profile_site *site = entry->site;
    char *name = name_of_host_entry(writer, entry);
    uint64_t tid = trace_take_host_lane(writer, entry);
    trace_begin_slice(writer, site->kind == SITE_RANGE ? "user_annotation" : call_category(name), name,
                      writer->host_pid, tid, entry->start, entry->end);
    if (site->kind == SITE_CALL) {
        json_uint(writer->json, "correlation", ++writer->file->last_id);
        if (profile_public_operator(site))
            json_string(writer->json, "operator", site->op->name);
    } else if (site->range && site->range->domain) {
        json_string(writer->json, "domain", site->range->domain);
    }
    trace_end_slice(writer);
    free(name);
}

/* The launches of one call of an operator, which are written once its end is known. */
typedef VECTOR(struct launch) launch_list;

static const struct profile_operator *launching_operator(const struct profile_execution *work)
{
    return work->site->graph ? NULL : profile_public_operator(work->site);
}

/* `id` is the operator's. */
static void flush_launches(struct trace_writer *writer, launch_list *launches, uint64_t id)
{
    if (!launches->count)
        return;
    const struct profile_execution *first = launches->items[0].work;
    if (launching_operator(first)) {
        trace_begin_slice(writer, "cpu_op", first->site->op->name, writer->host_pid, first->thread,
                          launches->items[0].start, launches->items[launches->count - 1].end);
        json_uint(writer->json, "External id", id);
        trace_args_of_operator(writer->json, first->site->op);
        trace_args_of_context(writer->json, first->site);
        trace_end_slice(writer);
    }
    for (size_t i = 0; i < launches->count; i++)
        write_launch(writer, &launches->items[i], id);
    launches->count = 0;
}

static bool continues_operator(const struct profile_execution *last, const struct profile_execution *work)
{
    return launching_operator(work) && launching_operator(work) == launching_operator(last) &&
           work->thread == last->thread && work->site->range == last->site->range &&
           !(work->site->flags & SITE_STARTS_CALL);
}

/* By thread and time; at one time, what encloses comes first. */
static int compare_moments(const void *left, const void *right)
{
    const struct moment *a = left, *b = right;
    if (a->entry->thread != b->entry->thread)
        return COMPARE(a->entry->thread, b->entry->thread);
    if (a->time != b->time)
        return COMPARE(a->time, b->time);
    bool a_work = profile_on_gpu(a->entry->site), b_work = profile_on_gpu(b->entry->site);
    if (a_work != b_work)
        return COMPARE(a_work, b_work);
    if (a_work && a->entry->correlation != b->entry->correlation)
        return COMPARE(a->entry->correlation, b->entry->correlation);
    if (!a_work && a->entry->end != b->entry->end)
        return COMPARE(b->entry->end, a->entry->end);
    return COMPARE(a->entry, b->entry);
}

/* Copies, graph launches and slow launches have their calls on the timeline. */
static bool made_by(const struct moment *next, const struct profile_execution *call)
{
    const struct profile_site *site = next->entry->site;
    if (call->site->kind != SITE_CALL || next->entry->thread != call->thread || next->time > call->end)
        return false;
    if (profile_on_gpu(site) && site->graph)
        return strstr(call->site->call, "GraphLaunch");
    if (site->kind == SITE_KERNEL)
        return call->correlation && call->correlation == next->entry->correlation;
    return site->kind == SITE_COPY && call->site->flags & SITE_COPIES;
}

static bool shares_launch(const struct profile_execution *first, const struct profile_execution *work)
{
    return first->host == work->host && first->thread == work->thread && first->correlation == work->correlation &&
           (work->correlation || work->site->graph);
}

static void write_moments(struct trace_writer *writer, const struct moment *moments, size_t count)
{
    launch_list launches = {0};
    uint64_t operator_id = 0;
    const struct profile_execution *call = NULL;
    for (size_t i = 0; i < count; i++) {
        const struct profile_execution *entry = moments[i].entry;
        if (!profile_on_gpu(entry->site)) {
            if (i + 1 < count && made_by(&moments[i + 1], entry)) {
                call = entry;
                continue;
            }
            if (entry->site->kind == SITE_RANGE)
                flush_launches(writer, &launches, operator_id);
            write_host_entry(writer, entry);
            continue;
        }
        const struct profile_execution *last = launches.count ? launches.items[launches.count - 1].work : NULL;
        if (call || !last || !shares_launch(last, entry)) {
            if (!last || !continues_operator(last, entry)) {
                flush_launches(writer, &launches, operator_id);
                operator_id = 0;
                if (launching_operator(entry))
                    operator_id = ++writer->file->last_id;
            }
            VECTOR_PUSH(launches, (struct launch){.start = call ? call->start : entry->host,
                                                  .end = call ? call->end : entry->host + 1,
                                                  .correlation = ++writer->file->last_id,
                                                  .call = call,
                                                  .work = entry});
            call = NULL;
        }
        size_t place = (size_t)(entry - writer->process->timeline.items);
        writer->correlations[place] = launches.items[launches.count - 1].correlation;
        writer->operator_ids[place] = operator_id;
    }
    flush_launches(writer, &launches, operator_id);
    free(launches.items);
}

void trace_host_write(struct trace_writer *writer)
{
    VECTOR(struct moment) moments = {0};
    for (size_t i = 0; i < writer->process->timeline.count; i++) {
        const struct profile_execution *entry = &writer->process->timeline.items[i];
        uint64_t time = profile_on_gpu(entry->site) ? entry->host : entry->start;
        if (time)
            VECTOR_PUSH(moments, (struct moment){time, entry});
    }
    VECTOR_SORT(moments, compare_moments);
    write_moments(writer, moments.items, moments.count);
    free(moments.items);
}
