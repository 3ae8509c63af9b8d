/* A replay's result, for people and as JSON. */
#include <inttypes.h>

#include "report/base/json.h"
#include "report/base/names.h"
#include "report/base/text.h"
#include "report/base/units.h"
#include "report/replay/replay.h"

#define WIDTH 100
#define MOST_DIFFERENCES_SHOWN 10

static bool is_compared(const struct capsule *capsule)
{
    return capsule->header->flags & CAPSULE_HAS_OUTPUTS;
}

static void write_line(FILE *out, struct buffer *line)
{
    text_write_wrapped(out, buffer_text(line), WIDTH, "  ");
    buffer_cut(line, 0);
}

static void write_launch(FILE *out, const struct capsule *capsule, const struct replay_options *options,
                         const struct replay_result *result)
{
    const struct capsule_header *header = capsule->header;
    struct buffer line = {0};
    const char *kernel = options->kernel ? options->kernel : capsule->kernel;
    char *name = names_demangle(kernel);
    buffer_format(&line, "%s ", capsule_kernel_id(kernel).text);
    text_add_abridged(&line, name, WIDTH - line.length);
    fprintf(out, "%s\n", buffer_text(&line));
    buffer_cut(&line, 0);
    buffer_format(&line, "grid %u,%u,%u | block %u,%u,%u | %s shared", result->grid[0], result->grid[1],
                  result->grid[2], result->block[0], result->block[1], result->block[2],
                  units_bytes(result->shared).text);
    int captured = header->function_attributes[CAPSULE_REGISTERS];
    if (result->registers >= 0)
        buffer_format(&line, " | %d registers", result->registers);
    if (result->registers >= 0 && captured >= 0 && captured != result->registers)
        buffer_format(&line, " (captured: %d)", captured);
    buffer_format(&line, " | %s", options->module ? options->module : capsule_image_file(header->image_kind));
    write_line(out, &line);

    uint64_t bytes = 0, globals = 0;
    for (uint32_t i = 0; i < header->region_count; i++) {
        bytes += capsule->regions[i].size;
        globals += capsule->regions[i].kind == CAPSULE_GLOBAL;
    }
    uint64_t allocations = header->region_count - globals;
    buffer_format(&line, "%s | %s in %" PRIu64 " allocation%s", result->device_name, units_bytes(bytes).text,
                  allocations, units_plural(allocations));
    if (globals)
        buffer_format(&line, " and %" PRIu64 " global%s", globals, units_plural(globals));
    if (allocations)
        buffer_add(&line, result->relocated ? ", relocated" : ", at the original addresses");
    if (strcmp(result->device_name, capsule->strings + header->device_name) != 0)
        buffer_format(&line, " | captured on %s", capsule->strings + header->device_name);
    write_line(out, &line);
    buffer_free(&line);
    free(name);
}

static void write_times(FILE *out, const char *label, struct replay_times times)
{
    if (times.count)
        fprintf(out, "%-24s %9s %9s %9s %9s\n", label, units_short_count(times.count).text,
                units_time(times.p50_ns).text, units_time(times.min_ns).text, units_time(times.max_ns).text);
}

static void write_differences(FILE *out, const struct capsule *capsule, const struct replay_result *result,
                              const char *unit)
{
    struct buffer line = {0};
    size_t shown = 0;
    for (uint32_t i = 0; i < capsule->header->region_count; i++) {
        const struct difference *difference = &result->differences[i];
        if (!difference->wrong || shown++ >= MOST_DIFFERENCES_SHOWN)
            continue;
        char *label = capsule_region_label(capsule, i);
        buffer_format(&line,
                      "- %s (" CAPSULE_BEFORE "): %s %s%s; the first, at offset %" PRIu64 ", is %.9g and was %.9g",
                      label, i, units_count(difference->wrong).text, unit, units_plural(difference->wrong),
                      difference->first, difference->found, difference->expected);
        write_line(out, &line);
        free(label);
    }
    if (shown > MOST_DIFFERENCES_SHOWN)
        fprintf(out, "- and %zu more\n", shown - MOST_DIFFERENCES_SHOWN);
    buffer_free(&line);
}

static void write_verdict(FILE *out, const struct capsule *capsule, const struct tolerance *tolerance,
                          const struct replay_result *result)
{
    uint64_t written = 0;
    double largest = 0;
    for (uint32_t i = 0; i < capsule->header->region_count; i++) {
        written += result->differences[i].written;
        largest = result->differences[i].largest > largest ? result->differences[i].largest : largest;
    }
    bool exact = tolerance->dtype == COMPARE_BYTES;
    if (result->differs)
        fputs("outputs DIFFER", out);
    else
        fputs(exact ? "outputs match exactly" : "outputs match", out);
    if (!exact)
        fprintf(out, " as %s (rtol %g, atol %g; largest error %.3g)", compare_dtype_name(tolerance->dtype),
                tolerance->relative, tolerance->absolute, largest);
    if (result->differs)
        fputs(exact ? "; --dtype compares them as numbers, with a tolerance\n" : "\n", out);
    else if (written)
        fprintf(out, "; the kernel changes %s\n", units_bytes(written).text);
    else
        fputs(", but the captured launch changed no saved byte, so that proves little\n", out);
    write_differences(out, capsule, result, exact ? "byte" : "value");
}

void replay_write_text(FILE *out, const struct capsule *capsule, const struct replay_options *options,
                       const struct replay_result *result, struct replay_times program)
{
    uint64_t once = capsule->header->time_ns;
    write_launch(out, capsule, options, result);
    if (once || program.count || result->cold.count)
        fprintf(out, "\n%-24s %9s %9s %9s %9s\n", "time", "launches", "p50", "min", "max");
    write_times(out, "in the program", program);
    write_times(out, "the captured launch", (struct replay_times){once && !program.count, once, once, once});
    write_times(out, "replayed, cold cache", result->cold);
    write_times(out, "replayed, warm cache", result->warm);
    fputc('\n', out);
    if (is_compared(capsule))
        write_verdict(out, capsule, &options->tolerance, result);
    else
        fputs("outputs not compared\n", out);
    struct buffer line = {0};
    for (size_t i = 0; i < result->notes.count; i++) {
        buffer_format(&line, "note: %s", result->notes.items[i]);
        write_line(out, &line);
    }
    buffer_free(&line);
}

static void write_json_times(struct json *json, const char *key, struct replay_times times)
{
    if (!times.count) {
        json_null(json, key);
        return;
    }
    json_object(json, key);
    json_uint(json, "count", times.count);
    json_uint(json, "min_ns", times.min_ns);
    json_uint(json, "p50_ns", times.p50_ns);
    json_uint(json, "max_ns", times.max_ns);
    json_end(json);
}

static void write_json_extent(struct json *json, const char *key, const uint32_t *extent)
{
    json_array(json, key);
    for (int axis = 0; axis < 3; axis++)
        json_uint(json, NULL, extent[axis]);
    json_end(json);
}

static void write_json_region(struct json *json, const struct capsule *capsule, uint32_t index,
                              const struct difference *difference)
{
    char *label = capsule_region_label(capsule, index);
    bool compared = is_compared(capsule);
    json_object(json, NULL);
    json_string(json, "label", label);
    json_uint(json, "address", capsule->regions[index].address);
    json_uint(json, "bytes", capsule->regions[index].size);
    json_uint_or_null(json, "written_bytes", difference->written, compared);
    json_uint_or_null(json, "wrong", difference->wrong, compared);
    json_uint_or_null(json, "first_wrong_offset", difference->first, compared && difference->wrong);
    json_end(json);
    free(label);
}

void replay_write_json(FILE *out, const struct capsule *capsule, const struct replay_result *result,
                       struct replay_times program)
{
    struct json json = {.out = out, .indented = 2};
    json_object(&json, NULL);
    json_uint(&json, "format", 1);
    json_string(&json, "capsule", capsule->folder);
    json_string(&json, "id", capsule_kernel_id(capsule->kernel).text);
    json_string(&json, "kernel", capsule->kernel);
    json_string(&json, "device", result->device_name);
    write_json_extent(&json, "grid", result->grid);
    write_json_extent(&json, "block", result->block);
    json_uint(&json, "shared_bytes", result->shared);
    json_bool(&json, "relocated", result->relocated);
    json_uint_or_null(&json, "captured_ns", capsule->header->time_ns, capsule->header->time_ns);
    write_json_times(&json, "program", program);
    write_json_times(&json, "cold", result->cold);
    write_json_times(&json, "warm", result->warm);
    if (is_compared(capsule))
        json_bool(&json, "match", !result->differs);
    else
        json_null(&json, "match");
    json_array(&json, "regions");
    for (uint32_t i = 0; i < capsule->header->region_count; i++)
        write_json_region(&json, capsule, i, &result->differences[i]);
    json_end(&json);
    json_array(&json, "notes");
    for (size_t i = 0; i < result->notes.count; i++)
        json_string(&json, NULL, result->notes.items[i]);
    json_end(&json);
    json_end(&json);
}
