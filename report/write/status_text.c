#include <inttypes.h>

#include "report/analyze/gpu_state.h"
#include "report/analyze/holders.h"
#include "report/base/amounts.h"
#include "report/base/units.h"
#include "report/read/describe.h"
#include "report/read/liveness.h"
#include "report/write/prose.h"
#include "report/write/status_page.h"

#define NOTABLE_WAIT_NS 2000000000
#define BRIEF_GROUPS 2
#define BRIEF_HOLDERS 2
#define MOST_QUIET_PROCESSES 16

/* Processes of which the same is to be said. */
struct alike {
    uint64_t key;
    VECTOR(const struct profile_process *) members;
};

typedef VECTOR(struct alike) alike_list;

static const struct pulse_head *overdue_head(const struct profile_process *process, const struct profile_site **site)
{
    for (size_t i = 0; i < PULSE_HEADS; i++) {
        *site = process->pulse->heads[i];
        if (process->pulse->stored.heads[i].overdue)
            return &process->pulse->stored.heads[i];
    }
    *site = NULL;
    return NULL;
}

/* A collective's arguments hold the rank, which is no difference. */
static uint64_t key_of(const struct verdict *verdict, const struct profile_process *process)
{
    const struct profile_site *site = NULL;
    const struct late_rank *late = &verdict->late[process->index];
    enum trouble trouble = verdict->troubles[process->index];
    uint64_t key = hash_word(hash_word(trouble, process->pulse->stored.fault), late->why << 1 | late->gone);
    key = hash_text(hash_word(key, late->made), process->pulse->stored.calls[0].name);
    overdue_head(process, &site);
    if (!site)
        return key;
    const struct profile_operator *collective = late_ranks_collective_of(site);
    if (!collective)
        return hash_pointer(hash_pointer(key, site->kernel), profile_public_operator(site));
    const struct profile_value *bytes = profile_argument(collective, "bytes");
    return hash_word(hash_text(key, collective->name),
                     bytes && bytes->kind == VALUE_SIZE ? (uint64_t)bytes->integer : 0);
}

static void add_to_alike(alike_list *groups, uint64_t key, const struct profile_process *process)
{
    size_t i = 0;
    while (i < groups->count && groups->items[i].key != key)
        i++;
    if (i == groups->count)
        VECTOR_PUSH(*groups, (struct alike){.key = key});
    VECTOR_PUSH(groups->items[i].members, process);
}

/* The cause comes first: the worst trouble if it is a fault, then those who keep others waiting. */
static void find_alike(alike_list *groups, const struct verdict *verdict)
{
    const struct profile *profile = verdict->profile;
    for (int pass = 0; pass < 3; pass++) {
        for (size_t i = 0; i < profile->processes.count; i++) {
            int own_pass = verdict->late[i].why ? 1 : 2;
            if (verdict->troubles[i] >= TROUBLE_MEMORY)
                own_pass = 0;
            if (pass == own_pass && (verdict->troubles[i] || verdict->late[i].why))
                add_to_alike(groups, key_of(verdict, profile->processes.items[i]), profile->processes.items[i]);
        }
    }
}

/* "ranks 0-2, 5" */
static void name_members(struct status_page *page, const struct alike *group)
{
    const struct profile_process *const *members = group->members.items;
    size_t count = group->members.count;
    if (count == 1) {
        status_name_process(page, members[0]);
        return;
    }
    bool by_rank = true;
    for (size_t i = 0; i < count; i++)
        by_rank &= late_ranks_rank_of(members[i]) >= 0;
    buffer_add(&page->line, by_rank ? "ranks" : "pids");
    for (size_t first = 0, last = 0; first < count; first = last = last + 1) {
        int64_t number = by_rank ? late_ranks_rank_of(members[first]) : members[first]->pid;
        while (by_rank && last + 1 < count &&
               late_ranks_rank_of(members[last + 1]) == number + (int64_t)(last + 1 - first))
            last++;
        buffer_format(&page->line, "%s %" PRId64, first ? "," : "", number);
        if (last > first)
            buffer_format(&page->line, "-%" PRId64, number + (int64_t)(last - first));
    }
}

static void describe_lateness(struct status_page *page, const struct profile_process *process)
{
    static const char *const calls[] = {"collectives", "sends", "receives"};
    const struct late_rank *late = &page->verdict->late[process->index];
    const struct format_pulse *pulse = &process->pulse->stored;
    struct buffer *line = &page->line;
    if (late->gone)
        buffer_format(line, "%s at %s, before the others were stuck; ",
                      process->ended == ENDED_EXIT ? "exited" : "died", units_instant(pulse->time).text);
    if (late->why == LATE_BEHIND)
        buffer_format(line, "never came: made %s of the %s %s that others wait for", units_count(late->made).text,
                      units_count(late->wanted).text, calls[late->traffic]);
    else if (late->why == LATE_CALLED_OTHERS)
        buffer_format(line, "called another collective: made %s like the others, but not the same ones",
                      units_count(late->made).text);
    else if (late->why == LATE_GONE)
        buffer_add(line, "the others wait for it");
    else if (late->why == LATE_ON_GPU)
        buffer_add(line, "has not reached the collective that others wait in");
    else
        buffer_add(line, "seems not to have come, though only NCCL's collectives are counted");
    if (late->gone || page->verdict->troubles[process->index] || pulse->calls[0].since || !pulse->last_launch)
        return;
    status_put(page);
    buffer_format(line, "  no launch for %s, and no thread in the driver: it %s held up on the host",
                  units_time(amounts_less(pulse->time, pulse->last_launch)).text,
                  process->ended == ENDED_RUNNING ? "is" : "was");
    status_put_last_launch(page, process);
}

static void put_stuck_gpu(struct status_page *page, const struct profile_process *process)
{
    const struct profile_site *site = NULL;
    const struct pulse_head *head = overdue_head(process, &site);
    const struct profile_operator *collective = late_ranks_collective_of(site);
    struct units time = units_time(amounts_less(process->pulse->stored.time, head ? head->since : 0));
    if (collective)
        buffer_format(&page->line, "waiting in %s for %s", collective->name, time.text);
    else
        buffer_format(&page->line, "work on the GPU has not ended for %s", time.text);
    status_put(page);
    status_put_heads(page, process);
    status_put_threads(page, process);
}

static bool hides_behind_detail(const struct profile_process *process)
{
    return process->detail != DETAIL_FULL && process->pulse->stored.recent[0].site;
}

static void put_stuck_call(struct status_page *page, const struct profile_process *process)
{
    const struct format_pulse *pulse = &process->pulse->stored;
    bool gpu_unknown = pulse->recent[0].site || pulse->worker_since;
    buffer_add(&page->line, gpu_unknown
                                ? "a call has not returned, and khook cannot see how far the GPU has got"
                                : "a call has not returned, though the GPU has no work left: the host is stuck");
    status_put(page);
    status_put_threads(page, process);
    status_put_recent(page, process, "launched, and not known to have ended");
    if (hides_behind_detail(process))
        buffer_add(&page->line,
                   "  at this level of detail no timer follows them; KHOOK_DETAIL=full tells which is stuck");
}

static void put_fault(struct status_page *page, const struct profile_process *process)
{
    const struct profile_pulse *pulse = process->pulse;
    struct sticky_error error = verdict_error(pulse->stored.fault);
    buffer_format(&page->line, "%s (%u): %s; %s returned it first", error.name, pulse->stored.fault, error.meaning,
                  pulse->stored.fault_call);
    status_put(page);
    if (pulse->heads[0] && pulse->heads[0]->kind != SITE_GRAPH && pulse->heads[0]->graph) {
        buffer_add(&page->line, "  the first node without a time is ");
        status_name_work(page, pulse->heads[0]);
        status_put(page);
        status_put_origin(page, pulse->heads[0]);
    }
    status_put_recent(page, process, "the launches that can have caused it, oldest first");
    if (!pulse->stored.recent[0].site)
        buffer_add(&page->line, "  khook saw no launch since the last wait that succeeded");
    status_put(page);
}

static void put_refusal(struct status_page *page, const struct profile_process *process)
{
    size_t first = page->lines->count;
    memory_describe_refusal(page->lines, &page->symbols, process, holders_open_refusal(process),
                            page->options->brief ? BRIEF_HOLDERS : PULSE_HOLDERS);
    buffer_add(&page->line, page->lines->items[first]);
    free(page->lines->items[first]);
    page->lines->items[first] = buffer_take(&page->line);
}

static void put_trouble(struct status_page *page, const struct profile_process *process, enum trouble trouble)
{
    const struct format_pulse *pulse = &process->pulse->stored;
    if (trouble == TROUBLE_FAULT) {
        put_fault(page, process);
    } else if (trouble == TROUBLE_MEMORY) {
        buffer_add(&page->line, "out of memory: ");
        put_refusal(page, process);
    } else if (trouble == TROUBLE_GPU) {
        put_stuck_gpu(page, process);
    } else if (trouble == TROUBLE_CALL) {
        put_stuck_call(page, process);
    } else if (trouble == TROUBLE_DEADLOCK) {
        buffer_format(&page->line,
                      "the host is deadlocked: every thread waits for another, and nothing was launched for %s",
                      units_time(amounts_less(pulse->time, pulse->last_launch)).text);
        status_put_last_launch(page, process);
    } else {
        buffer_format(&page->line, "no sign of life for %s: it is suspended, or its disk does not answer",
                      units_time(amounts_less(liveness_now(), pulse->time)).text);
    }
    status_put(page);
}

static void put_group(struct status_page *page, const struct alike *group)
{
    const struct profile_process *process = group->members.items[0];
    enum trouble trouble = page->verdict->troubles[process->index];
    name_members(page, group);
    buffer_add(&page->line, ": ");
    if (page->verdict->late[process->index].why) {
        describe_lateness(page, process);
        status_put(page);
        buffer_add(&page->line, trouble ? "  " : "");
    }
    if (trouble)
        put_trouble(page, process, trouble);
    else
        status_put_threads(page, process);
}

static const struct suspect *only_suspect(const struct verdict *verdict, const struct profile_process *process)
{
    const struct suspect *only = NULL;
    for (size_t i = 0; i < verdict->suspects.count; i++) {
        if (verdict->suspects.items[i].process != process)
            continue;
        if (only)
            return NULL;
        only = &verdict->suspects.items[i];
    }
    return only && only->site ? only : NULL;
}

static void describe_next_for_fault(struct status_page *page, const char *path)
{
    const struct profile_process *process = page->verdict->process;
    const struct suspect *only = only_suspect(page->verdict, process);
    const struct profile_operator *op = only ? profile_public_operator(only->site) : NULL;
    if (!verdict_error(process->pulse->stored.fault).by_code)
        buffer_add(&page->line, "nvidia-smi -q, and look for 'Xid' in dmesg");
    else if (op && (op->source == SOURCE_TORCH || op->source == SOURCE_TRITON))
        buffer_format(&page->line, "khook repro %s%s -o fault.py && compute-sanitizer python fault.py", op->id, path);
    else if (only && only->site->kernel)
        buffer_format(&page->line, "compute-sanitizer --kernel-name kne=%s PROGRAM", only->site->kernel->symbol);
    else if (only)
        buffer_add(&page->line, "compute-sanitizer PROGRAM");
    else
        buffer_add(&page->line,
                   "CUDA_LAUNCH_BLOCKING=1 khook run -- PROGRAM names the one launch; or compute-sanitizer PROGRAM");
}

static void put_next(struct status_page *page, const struct profile_process *first)
{
    const struct verdict *verdict = page->verdict;
    const char *hint = page->options->path_hint;
    char *path = memory_format("%s%s", hint ? " " : "", hint ? hint : "");
    const struct suspect *only = only_suspect(verdict, first);
    enum trouble trouble = verdict->troubles[first->index];
    bool on_host = trouble != TROUBLE_GPU && trouble != TROUBLE_SILENT && !hides_behind_detail(first);
    if (verdict->trouble == TROUBLE_FAULT)
        describe_next_for_fault(page, path);
    else if (verdict->trouble == TROUBLE_MEMORY)
        buffer_format(&page->line, "khook report --by memory%s", path);
    else if (on_host && first->ended == ENDED_RUNNING && profile_fact(first, "python"))
        buffer_format(&page->line, "py-spy dump --pid %" PRId64, first->pid);
    else if (on_host && first->ended == ENDED_RUNNING)
        buffer_format(&page->line, "gdb -batch -ex 'thread apply all bt' -p %" PRId64, first->pid);
    else if (only && only->site->kernel)
        buffer_format(&page->line, "khook show %s%s", only->site->kernel->id, path);
    if (page->line.length)
        VECTOR_PUSH(*page->lines, memory_format("next: %s", page->line.data));
    buffer_free(&page->line);
    free(path);
}

static void put_alarm(struct status_page *page)
{
    alike_list groups = {0};
    find_alike(&groups, page->verdict);
    size_t shown = page->options->brief ? amounts_least(groups.count, BRIEF_GROUPS) : groups.count;
    for (size_t i = 0; i < shown; i++)
        put_group(page, &groups.items[i]);
    if (shown < groups.count)
        buffer_add(&page->line, "'khook status' has the other processes");
    status_put(page);
    if (page->verdict->unseen_ranks)
        buffer_format(
            &page->line,
            "%u more rank%s of the communicator left no recording here: give their folders too, or ask on their hosts",
            page->verdict->unseen_ranks, units_plural(page->verdict->unseen_ranks));
    status_put(page);
    if (groups.count)
        put_next(page, groups.items[0].members.items[0]);
    for (size_t i = 0; i < groups.count; i++)
        free(groups.items[i].members.items);
    free(groups.items);
}

static bool was_killed_waiting(const struct profile_process *process)
{
    const struct format_pulse *pulse = process->pulse ? &process->pulse->stored : NULL;
    return pulse && process->ended == ENDED_KILLED && pulse->calls[0].since &&
           amounts_less(pulse->time, pulse->calls[0].since) >= NOTABLE_WAIT_NS;
}

static void describe_life(struct buffer *line, const struct profile_process *process)
{
    const struct format_pulse *pulse = &process->pulse->stored;
    uint64_t idle_ns = amounts_less(pulse->time, pulse->last_launch);
    if (process->ended != ENDED_RUNNING)
        buffer_format(line, "%s at %s", process->ended == ENDED_EXIT ? "exited" : "killed",
                      units_instant(pulse->time).text);
    else if (!process->state.recording)
        buffer_add(line, "recording is stopped, so a hang would not be seen");
    else if (pulse->calls[0].since)
        buffer_add(line, "waiting");
    else if (!pulse->last_launch)
        buffer_add(line, "has launched nothing yet");
    else if (idle_ns >= NOTABLE_WAIT_NS)
        buffer_format(line, "idle, or at work on the host: no launch for %s, and no thread in the driver",
                      units_time(idle_ns).text);
    else
        buffer_add(line, "launching work");
}

static void put_quiet_process(struct status_page *page, const struct profile_process *process)
{
    const struct profile_pulse *pulse = process->pulse;
    status_name_process(page, process);
    buffer_add(&page->line, ": ");
    if (!pulse) {
        buffer_format(&page->line, "%s; its file does not say what it was doing", profile_ending_name(process->ended));
        status_put(page);
        return;
    }
    describe_life(&page->line, process);
    status_put(page);
    if (process->ended != ENDED_EXIT) {
        status_put_last_launch(page, process);
        status_put_threads(page, process);
        status_put_recent(page, process, "launched, and not known to have ended");
    }
    if (pulse->stored.former.site) {
        buffer_add(&page->line, "  earlier, ");
        status_name_work(page, pulse->former);
        buffer_format(&page->line, " seemed stuck for %s, until %s",
                      units_time(amounts_less(pulse->stored.former.seen, pulse->stored.former.since)).text,
                      units_instant(pulse->stored.former.seen).text);
        status_put(page);
    }
    if (holders_open_refusal(process) && process->ended == ENDED_RUNNING) {
        buffer_add(&page->line, "  no GPU work since ");
        put_refusal(page, process);
    }
}

static void put_quiet(struct status_page *page)
{
    const struct profile *profile = page->verdict->profile;
    size_t written = 0, most = page->options->brief ? 1 : MOST_QUIET_PROCESSES;
    for (size_t i = 0; i < profile->processes.count && written < most; i++) {
        if (page->options->brief && !was_killed_waiting(profile->processes.items[i]))
            continue;
        put_quiet_process(page, profile->processes.items[i]);
        written++;
    }
    if (!page->options->brief && written < profile->processes.count)
        buffer_format(&page->line, "and %zu more processes", profile->processes.count - written);
    status_put(page);
}

static void put_heading(struct status_page *page)
{
    static const char *const meanings[] = {[TROUBLE_NONE] = "nothing is known to be stuck, and nothing has faulted",
                                           [TROUBLE_CALL] = "a call into CUDA does not return",
                                           [TROUBLE_GPU] = "work on a GPU does not end",
                                           [TROUBLE_SILENT] = "a process gives no sign of life",
                                           [TROUBLE_DEADLOCK] = "a process is deadlocked on the host",
                                           [TROUBLE_MEMORY] = "out of memory",
                                           [TROUBLE_FAULT] = "a CUDA context has failed"};
    const struct verdict *verdict = page->verdict;
    buffer_format(&page->line, "%s%s: %s", page->options->prefix ? page->options->prefix : "",
                  verdict_state_name(verdict->state), meanings[verdict->trouble]);
    if (verdict->state == RUN_STUCK && verdict->process->ended != ENDED_RUNNING)
        buffer_format(&page->line, " (as things stood when the process %s)",
                      verdict->process->ended == ENDED_EXIT ? "exited" : "was killed");
    status_put(page);
}

void status_describe(line_list *lines, const struct verdict *verdict, const struct status_options *options)
{
    struct status_page page = {.verdict = verdict, .options = options, .lines = lines};
    if (!options->brief || verdict_is_alarm(verdict))
        put_heading(&page);
    if (verdict_is_alarm(verdict))
        put_alarm(&page);
    else
        put_quiet(&page);
    for (size_t i = 0; !options->brief && i < verdict->profile->devices.count; i++) {
        gpu_state_describe_errors(&page.line, verdict->profile->devices.items[i]);
        status_put(&page);
    }
    buffer_free(&page.line);
    symbols_free(&page.symbols);
}

size_t status_write_text(const struct profile *profile, FILE *out, const struct style *style,
                         const struct status_options *options)
{
    struct verdict verdict;
    line_list lines = {0};
    verdict_reach(&verdict, profile);
    status_describe(&lines, &verdict, options);
    for (size_t i = 0; i < lines.count; i++) {
        bool is_alarm = !i && verdict_is_alarm(&verdict);
        prose_write(out, style, is_alarm ? PROSE_ALERT : PROSE_PLAIN, "%s", lines.items[i]);
        free(lines.items[i]);
    }
    free(lines.items);
    verdict_free(&verdict);
    return lines.count;
}
