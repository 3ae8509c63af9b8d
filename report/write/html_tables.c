#include "report/write/html_tables.h"

#include "report/base/names.h"
#include "report/write/stacks.h"
#include "report/write/views.h"

/* This keeps the page small enough to send. It says what was left out. */
#define MAX_ROWS 3000

static void write_table(struct html_writer *writer, const struct view_kind *kind)
{
    struct json *json = writer->json;
    struct groups groups;
    groups_build(&groups, writer->profile, kind->by);
    writer->gpu_ns = groups.gpu_ns;
    json_object(json, kind->page.key);
    json_string(json, "title", kind->page.title);
    json_string(json, "columns", kind->page.columns);
    json_uint(json, "all", groups.rows.count);
    json_array(json, "rows");
    for (size_t i = 0; i < groups.rows.count && i < MAX_ROWS; i++) {
        json_object(json, NULL);
        html_rows_name_and_totals(writer, groups.rows.items[i]);
        if (kind->page.write)
            kind->page.write(writer, groups.rows.items[i]);
        json_end(json);
    }
    json_end(json);
    json_end(json);
    groups_free(&groups);
}

static void write_kernels(struct html_writer *writer)
{
    json_array(writer->json, "kernels");
    for (size_t i = 0; i < writer->profile->kernels.count; i++) {
        json_array(writer->json, NULL);
        if (writer->kernel_used[i]) {
            const char *name = writer->profile->kernels.items[i]->name;
            char *short_name = names_short(name);
            json_string(writer->json, NULL, short_name);
            json_string(writer->json, NULL, name);
            free(short_name);
        }
        json_end(writer->json);
    }
    json_end(writer->json);
}

/* Stacks share most of their frames, so they hold places in a list of them. */
static void write_stacks(struct html_writer *writer)
{
    struct symbols symbols = {0};
    struct map places = {0}; /* each one more than the place, since a value is never NULL */
    VECTOR(char *) frames = {0};
    json_array(writer->json, "stacks");
    for (size_t i = 0; i < writer->profile->stacks.count; i++) {
        const struct profile_stack *stack = writer->profile->stacks.items[i];
        json_array(writer->json, NULL);
        for (size_t f = 0; writer->stack_uses[i] != STACK_UNUSED && f < stack->count; f++) {
            uint64_t key = hash_bytes(0, &stack->frames[f], sizeof *stack->frames);
            if (!map_get(&places, key)) {
                stacks_describe_frame(&writer->text, &symbols, &stack->frames[f], writer->stack_uses[i] == STACK_PYTHON,
                                      true);
                VECTOR_PUSH(frames, buffer_take(&writer->text));
                map_put(&places, key, (void *)frames.count);
            }
            json_uint(writer->json, NULL, (uintptr_t)map_get(&places, key) - 1);
        }
        json_end(writer->json);
    }
    json_end(writer->json);
    json_array(writer->json, "frames");
    for (size_t i = 0; i < frames.count; i++) {
        json_string(writer->json, NULL, frames.items[i]);
        free(frames.items[i]);
    }
    json_end(writer->json);
    free(frames.items);
    map_free(&places);
    symbols_free(&symbols);
}

void html_tables_write(struct json *json, const struct profile *profile)
{
    struct html_writer writer = {.json = json,
                                 .profile = profile,
                                 .kernel_used = memory_zeroed(profile->kernels.count, sizeof *writer.kernel_used),
                                 .stack_uses = memory_zeroed(profile->stacks.count, sizeof *writer.stack_uses)};
    json_object(json, "tables");
    for (size_t i = 0; views[i]; i++)
        if (views[i]->page.key)
            write_table(&writer, views[i]);
    json_end(json);
    write_kernels(&writer);
    write_stacks(&writer);
    free(writer.kernel_used);
    free(writer.stack_uses);
    buffer_free(&writer.text);
}
