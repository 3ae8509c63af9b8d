#include "report/write/html_steps.h"

#include "report/analyze/slow_steps.h"
#include "report/base/amounts.h"
#include "report/base/names.h"
#include "report/read/describe.h"
#include "report/write/steps_table.h"

/* These keep the page small enough to send. */
#define MOST_POINTS 1500
#define MOST_SLICES 1500

static uint64_t length_of(const struct profile_step *step)
{
    return step->end - step->start;
}

static void write_point(struct json *json, const struct profile_step *step, uint64_t zero)
{
    json_array(json, NULL);
    json_uint(json, NULL, amounts_less(step->start, zero));
    json_uint(json, NULL, length_of(step));
    json_string(json, NULL, phase_name(step->phase));
    json_uint(json, NULL, step->tokens);
    json_uint(json, NULL, step->number);
    json_end(json);
}

/* Of each run of steps that are too many to draw, the first and the longest. */
static void write_points(struct json *json, const struct profile_steps *steps)
{
    const struct profile_step *all = steps->timeline.items;
    size_t count = steps->timeline.count, run = count / MOST_POINTS + 1;
    json_uint(json, "inTimeline", count);
    json_array(json, "points");
    for (size_t first = 0; first < count; first += run) {
        size_t longest = first;
        for (size_t i = first; i < first + run && i < count; i++)
            if (length_of(&all[i]) > length_of(&all[longest]))
                longest = i;
        write_point(json, &all[first], all[0].start);
        if (longest != first)
            write_point(json, &all[longest], all[0].start);
    }
    json_end(json);
}

struct slice {
    uint64_t start, end, longest_ns, count;
    const struct profile_site *site; /* of the longest execution in it */
    uint32_t stream;
};

static void write_slice(struct json *json, const struct slice *slice, uint64_t zero)
{
    const struct profile_operator *op = slice->site->kind == SITE_GRAPH ? NULL : profile_public_operator(slice->site);
    char *name = op ? memory_string(op->name) : names_short(describe_site(slice->site));
    json_array(json, NULL);
    json_uint(json, NULL, amounts_less(slice->start, zero));
    json_uint(json, NULL, slice->end - slice->start);
    json_uint(json, NULL, slice->stream);
    json_string(json, NULL, slice->site->bucket);
    json_string(json, NULL, name);
    json_uint(json, NULL, slice->count);
    json_end(json);
    free(name);
}

/* Neighbours that would be too narrow to see share a slice. */
static void write_drawing(struct json *json, const char *key, const struct worked_step *drawn, const char *title)
{
    uint64_t narrowest_ns = length_of(drawn->step) / MOST_SLICES;
    struct slice slice = {0};
    json_object(json, key);
    json_string(json, "title", title);
    json_uint(json, "ns", length_of(drawn->step));
    json_array(json, "slices");
    for (size_t i = drawn->work.first, written = 0; i <= drawn->work.last && written < (size_t)4 * MOST_SLICES; i++) {
        const struct profile_execution *entry = &drawn->process->timeline.items[i];
        if (step_of_work(drawn->process, entry) != drawn->step)
            continue;
        if (slice.site && (entry->stream != slice.stream || entry->end > slice.start + narrowest_ns)) {
            write_slice(json, &slice, drawn->step->start);
            written++;
            slice.site = NULL;
        }
        if (!slice.site)
            slice = (struct slice){.start = entry->start, .site = entry->site, .stream = entry->stream};
        if (entry->end - entry->start > slice.longest_ns) {
            slice.longest_ns = entry->end - entry->start;
            slice.site = entry->site;
        }
        slice.end = amounts_most(slice.end, entry->end);
        slice.count++;
    }
    if (slice.site)
        write_slice(json, &slice, drawn->step->start);
    json_end(json);
    json_end(json);
}

static void write_drawings(struct json *json, const struct profile *profile)
{
    struct slow_steps found;
    struct buffer title = {0};
    slow_steps_find(&found, profile);
    json_array(json, "drawings");
    if (found.typical.step) {
        buffer_add(&title, "Typical: ");
        slow_steps_name(&title, found.typical.step);
        write_drawing(json, NULL, &found.typical, buffer_text(&title));
    }
    if (found.list.count) {
        buffer_cut(&title, 0);
        buffer_add(&title, "Slow: ");
        slow_steps_describe(&title, &found.list.items[0]);
        write_drawing(json, NULL, &found.list.items[0].slow, buffer_text(&title));
    }
    json_end(json);
    buffer_free(&title);
    slow_steps_free(&found);
}

void html_steps_write(struct json *json, const struct profile *profile)
{
    const struct profile_process *process = steps_first_process(profile);
    if (!process) {
        json_null(json, "steps");
        return;
    }
    struct buffer source = {0};
    struct step_rows steps;
    struct table table = {0};
    steps_describe_source(&source, profile);
    steps_build(&steps, profile, STEPS_BY_CLASS);
    steps_table_fill(&table, &steps, STEPS_BY_CLASS, 0);
    json_object(json, "steps");
    json_string(json, "source", buffer_text(&source));
    table_write_json(&table, json, "rows");
    write_points(json, &process->steps);
    write_drawings(json, profile);
    json_end(json);
    table_free(&table);
    steps_free(&steps);
    buffer_free(&source);
}
