#include "report/analyze/findings.h"

#include "report/analyze/activity.h"
#include "report/analyze/caller.h"
#include "report/analyze/findings_machine.h"
#include "report/analyze/findings_tally.h"
#include "report/analyze/phases.h"
#include "report/base/names.h"
#include "report/base/units.h"
#include "report/read/describe.h"
#include "report/read/recorded.h"

#include <math.h>
#include <string.h>

/* Smaller costs are left out, so that the findings stay few. This share is of the time from the first work to the last,
 * so that a server's findings do not fade while it waits to be stopped. */
#define LEAST_SHARE 0.02
#define LEAST_COST_NS 200000
#define MOST_PLACES 3

/* Each text may hold: {share} with its base, {cost} per GPU, {count}, {each} (cost by count), {site} and {other} by
 * name, {shapes} of the site's operator, {detail} or {during} it, {bytes} and {rate} of copies, {amount} and {time}
 * (amount by count), and {blocked}, what a wait was for. */
static const struct wording {
    const char *kind;
    bool by_place; /* a finding for each call site, and not one for all of them */
    const char *headline, *evidence, *remedy;
} WORDINGS[CAUSE_COUNT] = {
    [CAUSE_WAIT] = {"idle_after_wait", true, "The GPU idled {share} after {blocked}",
                    "The queue ran dry {count} times while the host was blocked in {site}; that cost {each} each time.",
                    "Keep the value on the GPU, copy it to pinned memory and read it a step later, or queue the next "
                    "work before the wait."},
    [CAUSE_SYNC_EACH] = {"sync_after_each_operator", false,
                         "The GPU idled {share} because the host waits for nearly every operator",
                         "The host blocked {count} times, mostly in {site}, with {amount} kernels between two waits.",
                         "Wait or copy back once, at the end of the step, and leave intermediate results on the GPU."},
    [CAUSE_DRIVER_CALL] = {"idle_in_allocation", false, "The GPU idled {share} while the host was in {site}",
                           "{count} calls that allocate or free memory fell into gaps, {each} each.",
                           "Reuse buffers, or use a caching or stream-ordered allocator (cudaMallocAsync)."},
    [CAUSE_HOST_WORK] = {"idle_host_busy", false, "The GPU idled {share} while the host was outside CUDA",
                         "Nothing was queued in {count} gaps of {each} each, most of all between {other} and {site}"
                         "{during}.",
                         "If the program was not waiting for requests, profile the CPU there: load data in other "
                         "threads, and prepare the next step while this one runs."},
    [CAUSE_QUEUED] = {"idle_with_work_queued", false, "The GPU idled {share} waiting for work that had been launched",
                      "Work started long after its launch began, in {count} gaps of {each} each, most of all "
                      "between {other} and {site}.",
                      "Look in the trace for what held it up: an event of another GPU, a host function, another "
                      "program on this GPU, or the driver within the launch."},
    [CAUSE_SLOW_LAUNCH] = {"idle_in_launch", false, "The GPU idled {share} while the host was inside a launch call",
                           "{count} launch calls held the GPU up for {each} each, most of all that of {site}.",
                           "A large graph is slow to launch, and slower under a profiler that times its nodes. Launch "
                           "the next one before this one ends. For a kernel, look for a lock, a starved thread or the "
                           "profiler's own work."},
    [CAUSE_LAUNCH_BOUND] = {"launch_bound", false, "The GPU idled {share} between launches of tiny kernels",
                            "{count} kernels ran for {time} each, and the GPU waited {each} for each launch.",
                            "Capture the stretch in a CUDA graph, fuse it (torch.compile), or use a larger batch. A "
                            "profiler slows launches too, so the gaps are shorter without one."},
    [CAUSE_FIRST_CALL] =
        {"first_call", false, "First calls took up to {share}",
         "{count} first launches and module loads, with the gaps before them, cost {cost}, most of all "
         "{site}. A gap also holds any time in which the program had nothing to do.",
         "Warm up before serving. To leave this out of a report, run `khook mark warm` after the "
         "warm-up, and report with --since warm."},
    [CAUSE_COMPILING] =
        {"compiling", false, "The GPU idled {share} while Triton kernels were compiled or loaded",
         "{count} gaps of {each} each ended with Triton or Inductor loading new code, most of all before {site}.",
         "A kernel is compiled anew for each new constant, dtype or alignment. Warm up with every kind of request, and "
         "keep "
         "the compilers' caches (TRITON_CACHE_DIR, TORCHINDUCTOR_CACHE_DIR) between runs."},
    [CAUSE_PAGEABLE] = {"pageable_copies", false, "Copies with pageable host memory took {share}",
                        "{count} copies moved {bytes} at {rate}; they hold up the host and the stream.",
                        "Use pinned memory (pin_memory=True, cudaMallocHost) and copy asynchronously."},
    [CAUSE_MISALIGNED] = {"misaligned_gemm", false, "GEMMs that are not aligned for tensor cores lost up to {share}",
                          "{count} calls are affected. In {site} {shapes}, {detail}.",
                          "Pad that dimension, so that every row starts on a multiple of 16 bytes."},
    [CAUSE_FP32_GEMM] = {"fp32_gemm", false, "float32 GEMMs that use no tensor cores lost up to {share}",
                         "{count} calls, most of all {site} {shapes}, were bound by float32 arithmetic.",
                         "If the precision will do, allow TF32 (torch.set_float32_matmul_precision(\"high\"), "
                         "CUBLAS_COMPUTE_32F_FAST_TF32) or use bfloat16."},
    [CAUSE_FUSABLE] = {"fusable_epilogue", false, "Elementwise kernels straight after a GEMM took {share}",
                       "{count} kernels of {each} each, most of all {site} after {other}.",
                       "If they only work on the GEMM's result, do that in its epilogue: torch.addmm, a cuBLASLt "
                       "epilogue, or torch.compile with max-autotune."},
    [CAUSE_BETWEEN_STEPS] =
        {"idle_between_steps", false, "The GPU idled {share} between steps, while the host prepared the next",
         "Nothing was queued at the end of {count} steps, for {each} each.",
         "Schedule the next step and prepare its inputs while this one runs, and read its results a step later."},
    [CAUSE_PADDING] =
        {"graph_padding", false, "Padding batches up to a graph's size cost up to {share}",
         "{count} steps were padded by {amount} tokens each. The costliest {detail}.",
         "Capture graphs for more batch sizes near those (vLLM: cudagraph_capture_sizes; SGLang: --cuda-graph-bs)."},
    [CAUSE_OUT_OF_GRAPHS] =
        {"steps_outside_graphs", false, "The GPU idled {share} in steps that ran outside CUDA graphs",
         "{count} steps{detail} launched no graph, as others did, and each left the GPU waiting for {each}.",
         "Capture graphs for those sizes too, or keep batches within the largest graph."},
    [CAUSE_TUNING] = {"tuning", false, "Tuning kernels after start-up took {share}",
                      "A tuner tried configurations in {count} steps, for {each} each.",
                      "Warm up with every size that the tuner tells apart, or give it one configuration for each."},
    [CAUSE_EMPTY_SMS] =
        {"empty_multiprocessors", false, "Slow kernels that leave much of the GPU empty lost up to {share}",
         "In {site} {shapes}, {detail}.",
         "Make more and smaller blocks, split the longest loop among blocks, or batch more work into the call."},
};

static void add_name(struct buffer *text, const struct profile_site *site)
{
    if (site->kind == SITE_GRAPH && site->graph && site->graph->whole->pieces) {
        buffer_format(text, "the graph of %s", site->graph->label);
        return;
    }
    const struct profile_operator *op = site->kind == SITE_CALL ? NULL : profile_public_operator(site);
    char *name = op ? memory_string(op->name) : names_short(describe_site(site));
    buffer_add(text, name);
    free(name);
}

static const char *blocked_for(const struct profile_site *call)
{
    if (!(call->flags & SITE_COPIES))
        return "the host waited for it";
    return call->flags & SITE_PAGEABLE ? "copies with pageable memory" : "blocking copies";
}

static void add_share(struct buffer *text, const struct finding *finding)
{
    buffer_add(text, units_share(finding->share).text);
    if (finding->recent_ns)
        buffer_format(text, " of the last %s", units_time(finding->recent_ns).text);
    if (finding->steps)
        buffer_format(text, " of %s time", finding->steps);
    else if (!finding->recent_ns)
        buffer_add(text, " of the run");
}

static void add_field(struct buffer *text, const char *field, const struct tally *tally, const struct finding *finding)
{
    uint64_t count = tally->count ? tally->count : 1;
    if (!strcmp(field, "share"))
        add_share(text, finding);
    else if (!strcmp(field, "cost"))
        buffer_add(text, units_time(finding->cost_ns).text);
    else if (!strcmp(field, "count"))
        buffer_add(text, units_count(tally->count).text);
    else if (!strcmp(field, "each"))
        buffer_add(text, units_time(tally->cost_ns / count).text);
    else if (!strcmp(field, "time"))
        buffer_add(text, units_time(tally->amount / count).text);
    else if (!strcmp(field, "amount"))
        buffer_format(text, "%.1f", (double)tally->amount / (double)count);
    else if (!strcmp(field, "bytes"))
        buffer_add(text, units_bytes(tally->amount).text);
    else if (!strcmp(field, "rate"))
        buffer_format(text, "%s GB/s", units_number(units_ratio((double)tally->amount, (double)tally->cost_ns)).text);
    else if (!strcmp(field, "shapes"))
        describe_shapes(text, tally->site->op);
    else if (!strcmp(field, "detail"))
        buffer_add(text, tally->detail);
    else if (!strcmp(field, "during"))
        buffer_format(text, "%s%s", tally->detail ? ", in the range " : "", tally->detail ? tally->detail : "");
    else if (!strcmp(field, "blocked"))
        buffer_add(text, blocked_for(tally->site));
    else
        add_name(text, strcmp(field, "other") ? tally->site : tally->other);
}

static void add_filled(struct buffer *text, const char *form, const struct tally *tally, const struct finding *finding)
{
    for (const char *open; (open = strchr(form, '{')); form = strchr(open, '}') + 1) {
        char field[16];
        snprintf(field, sizeof field, "%.*s", (int)strcspn(open + 1, "}"), open + 1);
        buffer_add_bytes(text, form, open - form);
        add_field(text, field, tally, finding);
    }
    buffer_add(text, form);
}

static void add_where(struct buffer *text, const struct profile_site *site)
{
    caller_describe(text, site);
    bool placed = text->length > 0;
    buffer_add(text, placed ? " (" : "");
    if (site->kind == SITE_CALL && site->op)
        buffer_add(text, site->op->name);
    else
        add_name(text, site);
    buffer_add(text, placed ? ")" : "");
}

static const char *keep(struct findings *findings, struct buffer *text)
{
    const char *kept = arena_string(&findings->arena, buffer_text(text));
    buffer_free(text);
    return kept;
}

/* `heaviest_ns` is the part of the tally that arose at its site. */
static void add_finding(struct findings *findings, const struct tally *tally, uint64_t heaviest_ns,
                        const struct tallies *all)
{
    const struct wording *wording = &WORDINGS[tally->cause];
    const struct profile_site *site = tally->site;
    struct finding finding = {.kind = wording->kind, .remedy = wording->remedy, .steps = all->steps};
    finding.cost_ns = tally->cost_ns / all->devices;
    finding.share = fmin(tally->share / (double)all->devices, 1);
    finding.recent_ns = cause_has_totals(tally->cause) ? 0 : all->recent_ns;
    if (finding.share < LEAST_SHARE * (finding.recent_ns ? 1 : all->working_share) || finding.cost_ns < LEAST_COST_NS)
        return;
    if (site->kind != SITE_CALL && site->op)
        finding.id = site->op->id;
    else if (site->kind != SITE_CALL && site->kernel)
        finding.id = site->kernel->id;

    struct buffer text = {0};
    add_where(&text, site);
    finding.where = keep(findings, &text);
    add_filled(&text, wording->evidence, tally, &finding);
    finding.evidence = keep(findings, &text);
    add_filled(&text, wording->headline, tally, &finding);
    buffer_format(&text, ", %s %s", heaviest_ns == tally->cost_ns ? "at" : "most of all at", finding.where);
    if (site && totals_are_estimated(&site->totals))
        buffer_add(&text, " (estimated from glimpses)");
    finding.headline = keep(findings, &text);
    VECTOR_PUSH(findings->list, finding);
}

static int by_cause_then_cost(const void *one, const void *other)
{
    const struct tally *a = *(struct tally *const *)one, *b = *(struct tally *const *)other;
    if (a->cause != b->cause)
        return COMPARE(a->cause, b->cause);
    return a->cost_ns != b->cost_ns ? COMPARE(b->cost_ns, a->cost_ns) : COMPARE(a->site->index, b->site->index);
}

static int by_share(const void *one, const void *other)
{
    const struct finding *a = one, *b = other;
    return a->share != b->share ? COMPARE(b->share, a->share) : strcmp(a->headline, b->headline);
}

static void word_tallies(struct findings *findings, struct tallies *tallies)
{
    VECTOR_SORT(tallies->list, by_cause_then_cost);
    for (size_t first = 0, next; first < tallies->list.count; first = next) {
        struct tally sum = *tallies->list.items[first];
        for (next = first + 1; next < tallies->list.count && tallies->list.items[next]->cause == sum.cause; next++)
            tally_add(&sum, tallies->list.items[next]);
        size_t before = findings->list.count;
        for (size_t i = first; WORDINGS[sum.cause].by_place && i < next && i < first + MOST_PLACES; i++)
            add_finding(findings, tallies->list.items[i], tallies->list.items[i]->cost_ns, tallies);
        if (findings->list.count == before)
            add_finding(findings, &sum, tallies->list.items[first]->cost_ns, tallies);
    }
}

/* Events time the gaps as work. Another process may have filled them, or work that has no time. And an older recording
 * does not say when it was stopped. */
static bool gaps_are_idle_time(const struct profile_process *process, const struct profile_usage *usage)
{
    bool pauses_unplaced =
        !process->windows.count && (double)usage->recorded.paused_ns > LEAST_SHARE * (double)usage->recorded.ns;
    return timer_traces(process->timer) && usage->device->users == 1 && !activity_has_holes(process) &&
           !pauses_unplaced;
}

static void measure_devices(struct tallies *tallies, const struct profile *profile)
{
    double working_ns = 0, recorded_ns = 0;
    for (size_t i = 0; i < profile->devices.count; i++) {
        const struct profile_device *device = profile->devices.items[i];
        tallies->devices += device->users > 0;
        working_ns += (double)(device->busy.last ? recorded_span_ns(device) : device->recorded.ns);
        recorded_ns += (double)device->recorded.ns;
    }
    tallies->working_share = tallies->steps ? 1 : working_ns / fmax(recorded_ns, 1);
}

void findings_build(struct findings *findings, const struct profile *profile)
{
    *findings = (struct findings){0};
    struct tallies tallies = {.steps = phases_are_steps(profile) ? phases_step_name(profile) : NULL};
    /* With some of the work left out, gaps and shares of the run would be made up. */
    for (size_t i = 0; i < profile->processes.count && !profile->sites_removed; i++) {
        const struct profile_process *process = profile->processes.items[i];
        /* A glimpse slows the host, so even its own gaps are not the program's. */
        for (size_t j = 0; process->detail == DETAIL_FULL && j < process->devices.count; j++) {
            const struct profile_usage *usage = process->devices.items[j];
            if (usage->used && gaps_are_idle_time(process, usage))
                findings_search_idle(&tallies, process, usage->device);
            if (usage->used)
                findings_search_fusable(&tallies, process, usage->device);
            if (usage->used && process->devices.count == 1)
                findings_search_tuning(&tallies, process, usage->device);
        }
    }
    measure_devices(&tallies, profile);
    if (tallies.devices && !profile->sites_removed) {
        findings_search_totals(&tallies, profile);
        findings_search_padding(&tallies, profile);
        word_tallies(findings, &tallies);
        findings_search_machine(findings, profile);
        VECTOR_SORT(findings->list, by_share);
    }
    free(tallies.list.items);
    map_free(&tallies.by_place);
    arena_free(&tallies.arena);
}

void findings_free(struct findings *findings)
{
    free(findings->list.items);
    arena_free(&findings->arena);
    *findings = (struct findings){0};
}

void findings_write_json(struct json *json, const char *key, const struct findings *findings)
{
    json_array(json, key);
    for (size_t i = 0; i < findings->list.count; i++) {
        const struct finding *finding = &findings->list.items[i];
        json_object(json, NULL);
        json_string(json, "kind", finding->kind);
        json_string(json, "headline", finding->headline);
        json_string(json, "evidence", finding->evidence);
        json_string(json, "remedy", finding->remedy);
        json_string(json, "where", finding->where);
        json_string(json, "id", finding->id);
        json_uint(json, "cost_ns", finding->cost_ns);
        json_double(json, "share", finding->share);
        json_uint_or_null(json, "recent_ns", finding->recent_ns, finding->recent_ns);
        json_end(json);
    }
    json_end(json);
}
