#include "report/read/recording.h"

#include <unistd.h>

#include "report/base/amounts.h"
#include "report/base/units.h"
#include "report/read/liveness.h"
#include "report/read/recording_late.h"
#include "report/read/recording_reader.h"

#define MAX_FACTS 1024
#define REASON_WITHIN_NS 1000000000

struct device_busy {
    uint64_t ordinal;
    struct format_busy stored;
};

static void pick_busy(void *context, uint64_t ordinal, const void *element)
{
    struct device_busy *wanted = context;
    if (ordinal == wanted->ordinal)
        wanted->stored = *(const struct format_busy *)element;
}

/* Zeros for a device that has done nothing. */
static struct format_busy read_busy(const struct records *records, const struct late *late, uint64_t ordinal)
{
    struct device_busy wanted = {.ordinal = ordinal};
    reader_each_element(records, FORMAT_BUSY, sizeof(struct format_busy), pick_busy, &wanted);
    late_add_to_busy(&wanted.stored, late, ordinal);
    return wanted.stored;
}

static void take_busy(struct profile_busy *busy, const struct format_busy *stored)
{
    if (!stored->last || stored->last < stored->first || stored->last >= READER_SANE_LIMIT)
        return;
    *busy = (struct profile_busy){.known = true,
                                  .busy_ns = stored->busy_ns,
                                  .first = stored->first,
                                  .last = stored->last,
                                  .late_ns = stored->late_ns,
                                  .origin = stored->origin,
                                  .bin_ns = stored->bin_ns};
    memcpy(busy->bins, stored->bins, sizeof busy->bins);
}

static void subtract_busy(struct profile_busy *busy, const struct format_busy *earlier)
{
    if (!busy->known || !earlier->last)
        return;
    busy->busy_ns = amounts_less(busy->busy_ns, earlier->busy_ns);
    busy->late_ns = amounts_less(busy->late_ns, earlier->late_ns);
    busy->first = earlier->last < busy->last ? earlier->last : busy->last;
    /* Bins only ever widen, so each earlier one lies in one of these. */
    for (uint64_t i = 0; busy->bin_ns && i < FORMAT_BUSY_BINS; i++) {
        uint64_t bin = (earlier->origin + i * earlier->bin_ns - busy->origin) / busy->bin_ns;
        if (bin < FORMAT_BUSY_BINS)
            busy->bins[bin] = amounts_less(busy->bins[bin], earlier->bins[i]);
    }
}

static void add_busy(struct profile_process *process, const struct window *window)
{
    /* Where the window's timeline is whole, it tells the span exactly. */
    if (window->start && !process->timeline_partial)
        return;
    for (size_t i = 0; i < process->devices.count; i++) {
        struct profile_busy *busy = &process->devices.items[i]->busy;
        uint64_t ordinal = process->devices.items[i]->ordinal;
        struct format_busy stored = read_busy(window->end, &window->end_late, ordinal);
        take_busy(busy, &stored);
        if (!window->start)
            continue;
        stored = read_busy(window->start, &window->start_late, ordinal);
        subtract_busy(busy, &stored);
        if (window->start->state.time > busy->first &&
            window->start->state.time <= amounts_less(busy->last, busy->busy_ns))
            busy->first = window->start->state.time;
    }
}

/* Entries count by their order of arrival, which is also how they went into the totals, unless they are late for a
 * mark. */
static bool is_in_window(const struct window *window, uint64_t position, uint64_t from, uint64_t to)
{
    return position >= from && !late_has_position(&window->start_late, position) &&
           (position < to || late_has_position(&window->end_late, position));
}

static void add_executions(struct reader *reader, const struct record *record, const struct window *window,
                           uint64_t from, uint64_t to)
{
    struct format_timeline head;
    records_copy(record, &head, sizeof head);
    if (head.element_size < FORMAT_FIRST_EXECUTION_SIZE ||
        sizeof head + (uint64_t)head.element_size * head.count > record->head.size)
        return;
    for (size_t i = 0; i < head.count; i++) {
        struct format_execution stored;
        reader_copy_element(&stored, sizeof stored, (const char *)record->body + sizeof head, head.element_size, i);
        const struct profile_site *site = reader_site(reader, stored.site);
        if (!site || !is_in_window(window, head.first + i, from, to) || stored.start > stored.end ||
            (stored.end | stored.host) >= READER_SANE_LIMIT)
            continue;
        if (site->kind == SITE_STEP)
            reader_add_step(reader, site, &stored);
        else
            VECTOR_PUSH(reader->process->timeline,
                        (struct profile_execution){stored.start, stored.end, stored.host, stored.bytes, site,
                                                   stored.thread, stored.stream, stored.correlation});
    }
}

/* Gives how many of its records are not whole. */
static size_t add_timeline(struct reader *reader, const struct window *window, uint64_t limit)
{
    uint64_t from = window->start ? window->start->state.timeline_total : 0;
    uint64_t to = window->end->state_record ? window->end->state.timeline_total : UINT64_MAX;
    uint64_t first_kept = limit && window->end->state_record && amounts_less(to, from) > limit ? to - limit : from;
    /* Read from its oldest slot on, the ring leaves little to sort. */
    size_t lost = 0, slots = reader->records->timeline.count, oldest = records_oldest_timeline(reader->records);
    for (size_t i = 0; i < slots; i++) {
        uint64_t offset = reader->records->timeline.items[(oldest + i) % slots];
        if (first_kept > from && records_timeline_ends_by(reader->records, offset, first_kept))
            continue;
        struct record *record = records_read_at(reader->records, offset);
        if (!record && reader->process->ended == ENDED_RUNNING)
            record = records_read_at(reader->records, offset);
        if (record)
            add_executions(reader, record, window, first_kept, to);
        lost += !record;
        free(record);
    }
    uint64_t expected = to - from + window->end_late.executions - window->start_late.executions;
    reader->process->timeline_partial =
        reader->process->timeline.count + reader->process->steps.timeline.count != expected;
    return lost;
}

static int64_t number_fact(const struct profile_process *process, const char *name)
{
    const char *text = profile_fact(process, name);
    return text && *text >= '0' && *text <= '9' ? strtoll(text, NULL, 10) : -1;
}

/* The parts of the state's windows that come after `since`. */
static void add_windows(struct profile_process *process, uint64_t since)
{
    const struct format_state *state = &process->state;
    uint32_t kept = (uint32_t)amounts_least(state->openings, FORMAT_WINDOWS), oldest = state->openings - kept;
    process->windows_partial = !kept || (oldest && state->windows[oldest % FORMAT_WINDOWS].start > since);
    for (uint32_t i = 0; i < kept; i++) {
        struct format_window stored = state->windows[(oldest + i) % FORMAT_WINDOWS];
        if ((stored.start | stored.ns) < READER_SANE_LIMIT && stored.start + stored.ns > since)
            VECTOR_PUSH(process->windows,
                        (struct profile_window){amounts_most(stored.start, since), stored.start + stored.ns});
    }
}

static enum detail detail_of(const struct profile_process *process)
{
    const char *name = profile_fact(process, "detail");
    if (!name)
        return DETAIL_FULL;
    return strcmp(name, detail_name(DETAIL_SAMPLED)) == 0 ? DETAIL_SAMPLED : DETAIL_LIGHT;
}

static void subtract_glimpses(struct format_glimpses *glimpses, const struct format_glimpses *earlier)
{
    glimpses->by_clock = (uint32_t)amounts_less(glimpses->by_clock, earlier->by_clock);
    glimpses->by_step = (uint32_t)amounts_less(glimpses->by_step, earlier->by_step);
    glimpses->asked_ns = amounts_less(glimpses->asked_ns, earlier->asked_ns);
}

static void describe_own_process(struct reader *reader, const struct window *window)
{
    struct profile *profile = reader->profile;
    struct profile_process *process = reader->process;
    const record_list *facts = &reader->records->definitions[FORMAT_FACT];
    for (size_t i = 0; i < facts->count && i < MAX_FACTS; i++) {
        const char *name = (const char *)facts->items[i]->body;
        if (strlen(name) < facts->items[i]->head.size)
            profile_set_fact(profile, process, name, name + strlen(name) + 1);
    }
    process->host = profile_fact(process, "host");
    process->pid = number_fact(process, "pid");
    process->rank = number_fact(process, "rank");
    process->ended = liveness_of(reader->records);
    struct format_state *state = &process->state;
    *state = window->end->state;
    state->pending = amounts_less(state->pending, window->end_late.executions);
    state->timeline_total += window->end_late.executions;
    process->title = profile_fact(process, "executable");
    if (*state->title)
        process->title = profile_string(profile, state->title);
    process->timer = state->timer < TIMER_COUNT ? state->timer : TIMER_NONE;
    process->detail = detail_of(process);
    profile->has_estimates |= process->detail != DETAIL_FULL;
    if (window->start) {
        subtract_glimpses(&state->glimpses, &window->start->state.glimpses);
        state->recorded_ns = amounts_less(state->recorded_ns, window->start->state.recorded_ns);
        state->dropped = amounts_less(state->dropped, window->start->state.dropped);
        state->bad_times = amounts_less(state->bad_times, window->start->state.bad_times);
        state->timeline_total =
            amounts_less(state->timeline_total, window->start->state.timeline_total + window->start_late.executions);
    }
    process->recorded_ns = state->recorded_ns;
    add_windows(process, window->start ? window->start->state.time : 0);
}

static void add_notices(struct reader *reader)
{
    const record_list *notices = &reader->records->definitions[FORMAT_NOTICE];
    for (size_t i = 0; i < notices->count; i++) {
        const struct format_notice *notice = (const void *)notices->items[i]->body;
        if (notices->items[i]->head.size <= sizeof *notice)
            continue;
        profile_warn(reader->profile, "%s", notice->text);
        /* Why the times stop is worth saying twice. */
        uint64_t since = reader->records->state.counting_since;
        if (!since || (notice->time > since ? notice->time - since : since - notice->time) > REASON_WITHIN_NS)
            map_add(&reader->profile->notices, (uintptr_t)profile_string(reader->profile, notice->text));
    }
}

static void warn_of_damage(struct reader *reader, size_t lost_timeline_records)
{
    struct profile *profile = reader->profile;
    const struct records *records = reader->records;
    const char *name = files_base_name(reader->process->path);
    bool running = reader->process->ended == ENDED_RUNNING;
    if (!records->state_record)
        profile_warn(profile,
                     running ? "%s has no whole write yet"
                             : "%s has no whole write: it is cut or damaged, or "
                               "its process ended at once; its figures may be incomplete",
                     name);
    if (records->missing_bytes)
        profile_warn(profile, "%s is cut short by %s; what is whole is shown", name,
                     units_bytes(records->missing_bytes).text);
    if (records->damaged_bytes)
        profile_warn(profile, "%s is damaged: %s could not be read, so names or whole rows may be missing", name,
                     units_bytes(records->damaged_bytes).text);
    if (records->older_state && !running)
        profile_warn(profile, "%s is damaged or cut in its last write: the figures are those of the write before",
                     name);
    if (records->pages_lost && running)
        profile_warn(profile, "%s changed while it was read, or is damaged: some totals are out of date; try again",
                     name);
    else if (records->pages_lost)
        profile_warn(profile, "%s is damaged or cut: some of its totals are missing or out of date", name);
    if (lost_timeline_records && !running && !records->missing_bytes && reader->process->timeline_partial)
        profile_warn(profile, "%s is damaged: its timeline has %zu gap%s, which do not touch the totals", name,
                     lost_timeline_records, units_plural(lost_timeline_records));
}

static void take_bound(void *context, uint64_t bound, const void *element)
{
    struct profile_process *process = context;
    if (bound < BOUND_COUNT)
        process->bounds[bound] = ((const struct format_bound *)element)->count;
}

static void read_process(struct profile *profile, const char *path, const struct records *records,
                         const struct window *window, const struct input_options *options)
{
    struct reader reader = {.profile = profile, .records = records};
    struct profile_process *process = reader.process = profile_add_process(profile, ORIGIN_RECORDING, path);
    describe_own_process(&reader, window);
    reader_add_definitions(&reader);
    uint64_t timed = reader_add_totals(&reader, window);
    bool with_timeline = !options->without_timeline || (options->with_steps && !reader.step_sites.count);
    size_t lost = 0;
    if (with_timeline)
        lost = add_timeline(&reader, window, options->timeline_limit);
    reader_add_steps(&reader, window);
    process->after_mark = window->start;
    process->timeline_partial |= !with_timeline || process->timeline.count < timed;
    process->timeline_partial |= process->has_unsampled;
    add_busy(process, window);
    for (size_t i = 0; process->has_unsampled && i < process->devices.count; i++)
        process->devices.items[i]->busy = (struct profile_busy){0};
    reader_add_samples(&reader, window);
    if (window->end == records)
        reader_add_pulse(&reader);
    reader_add_memory(&reader, window->end);
    reader_add_gpu_series(&reader);
    /* From the beginning: what a graph lost at its capture is lost at every later launch. */
    reader_each_element(window->end, FORMAT_BOUNDS, sizeof(struct format_bound), take_bound, process);
    warn_of_damage(&reader, lost);
    uint64_t misplaced = window->start_late.lost + window->end_late.lost;
    if (misplaced)
        profile_warn(profile,
                     "%s: up to %s executions that were under way at a mark are timed on the wrong side of it, since "
                     "their record could not be written or read",
                     files_base_name(path), units_count(misplaced).text);
    add_notices(&reader);
    reader_free(&reader);
}

/* The names lie all over the file, so it is read whole only where there is something to name. */
static enum recording_result read_pulse(struct profile *profile, const char *path, struct error *error)
{
    struct records records;
    if (!records_open(&records, path, RECORDS_STATUS, error))
        return RECORDING_UNREADABLE;
    if (reader_pulse_needs_names(&records)) {
        records_close(&records);
        if (!records_open(&records, path, RECORDS_NAMES, error))
            return RECORDING_UNREADABLE;
        reader_keep_what_pulse_names(&records);
    }
    struct reader reader = {.profile = profile, .records = &records};
    reader.process = profile_add_process(profile, ORIGIN_RECORDING, path);
    describe_own_process(&reader, &(struct window){.end = &records});
    reader_add_definitions(&reader);
    reader_add_pulse(&reader);
    reader_add_memory(&reader, &records);
    reader_add_gpu_series(&reader);
    reader_free(&reader);
    records_close(&records);
    return RECORDING_READ;
}

bool recording_is_mark_name(const char *name)
{
    return *name && *name != '.' && !strchr(name, '/') && strlen(name) <= 200;
}

void recording_list_marks(struct buffer *names, const char *folder)
{
    path_list marks = {0};
    struct error ignored;
    files_list(folder, &marks, &ignored);
    for (size_t i = 0; i < marks.count; i++) {
        buffer_separate(names, ", ");
        buffer_add(names, files_base_name(marks.items[i]));
    }
    files_free_list(&marks);
}

static bool name_the_marks(const char *folder, const char *name, struct error *error)
{
    struct buffer names = {0};
    recording_list_marks(&names, folder);
    if (names.length)
        error_set(error, "the run has no mark '%s'; its marks are: %s", name, buffer_text(&names));
    else
        error_set(error, "the run has no mark '%s'; 'khook mark NAME' sets one while a job runs", name);
    buffer_free(&names);
    return false;
}

/* Sets *found to `mark`, or leaves it if no mark was asked for; NULL if the process began after the mark. */
static bool open_mark(const char *path, const char *name, struct records *mark, const struct records **found,
                      struct error *error)
{
    if (!name)
        return true;
    const char *file = files_base_name(path);
    char *folder = memory_format("%.*s" RECORDING_MARKS, (int)(file - path), path);
    char *copy = memory_format("%s/%s/%s", folder, name, file);
    bool good = (recording_is_mark_name(name) && files_exists(folder, name)) || name_the_marks(folder, name, error);
    *found = NULL;
    if (good && access(copy, F_OK) == 0 && (good = records_open(mark, copy, RECORDS_ALL, error))) {
        *found = mark;
        if (!mark->state_record || mark->pages_lost || mark->damaged_bytes)
            good = error_set(error, "%s is damaged, so the mark '%s' cannot be used", copy, name);
    }
    free(copy);
    free(folder);
    return good;
}

enum recording_result recording_read(struct profile *profile, const char *path, const struct input_options *options,
                                     struct error *error)
{
    if (options->only_pulses)
        return read_pulse(profile, path, error);
    struct records records, since, until;
    if (!records_open(&records, path, RECORDS_ALL, error))
        return RECORDING_UNREADABLE;
    struct window window = {.end = &records};
    bool good = open_mark(path, options->since, &since, &window.start, error) &&
                open_mark(path, options->until, &until, &window.end, error);
    if (good && window.start && options->until && (!window.end || since.state.time > until.state.time))
        good = error_set(error, "the mark '%s' was set after '%s'; swap --since and --until", options->since,
                         options->until);
    if (good && window.start)
        late_read(&window.start_late, path, &records, window.start);
    if (good && window.end == &until)
        late_read(&window.end_late, path, &records, window.end);
    if (good && window.end)
        read_process(profile, path, &records, &window, options);
    late_free(&window.start_late);
    late_free(&window.end_late);
    if (window.start)
        records_close(&since);
    if (window.end == &until)
        records_close(&until);
    records_close(&records);
    return good ? RECORDING_READ : RECORDING_BAD_MARK;
}
