/* Folded stacks for flame graphs: process, bucket, operator with shapes, kernel, and nanoseconds of GPU time. */
#include <inttypes.h>

#include "report/base/names.h"
#include "report/base/text.h"
#include "report/read/describe.h"
#include "report/write/export_support.h"
#include "report/write/exports.h"

struct line {
    char *frames;
    uint64_t ns;
};

/* The format has no escapes, so a name gives up its semicolons. */
static void add_frame(struct buffer *line, const char *name)
{
    buffer_separate(line, ";");
    size_t start = line->length;
    text_add_plain(line, *name ? name : "(unnamed)");
    for (char *at = line->data + start; (at = strchr(at, ';'));)
        *at = ':';
}

static char *frames_of(const struct profile *profile, const struct profile_site *site, char **short_names)
{
    struct buffer line = {0}, frame = {0};
    describe_process(&frame, profile, site->process);
    if (site->process->detail != DETAIL_FULL)
        buffer_add(&frame, " (~estimates)");
    add_frame(&line, buffer_text(&frame));
    add_frame(&line, export_bucket(site));
    if (profile_public_operator(site)) {
        buffer_cut(&frame, 0);
        describe_shapes(&frame, site->op);
        char *call = memory_format("%s%s%s", site->op->name, frame.length ? " " : "", buffer_text(&frame));
        add_frame(&line, call);
        free(call);
    }
    if (site->kind == SITE_KERNEL) {
        char **name = &short_names[site->kernel->index];
        *name = *name ? *name : names_short(site->kernel->name);
        add_frame(&line, *name);
    } else {
        add_frame(&line, site->kind == SITE_GRAPH && site->graph ? site->graph->id : describe_site(site));
    }
    buffer_free(&frame);
    return buffer_take(&line);
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp(((const struct line *)a)->frames, ((const struct line *)b)->frames);
}

bool export_folded(const struct profile *profile, FILE *out, struct error *error)
{
    (void)error;
    char **short_names = memory_zeroed(profile->kernels.count, sizeof *short_names);
    VECTOR(struct line) lines = {0};
    for (size_t i = 0; i < profile->sites.count; i++) {
        const struct profile_site *site = profile->sites.items[i];
        if (profile_on_gpu(site) && site->totals.timed)
            VECTOR_PUSH(lines, (struct line){frames_of(profile, site, short_names), site->totals.sum});
    }
    VECTOR_SORT(lines, compare_lines);
    for (struct line *line = lines.items; lines.count; line++, lines.count--) {
        if (lines.count > 1 && compare_lines(line, line + 1) == 0)
            line[1].ns += line->ns;
        else
            fprintf(out, "%s %" PRIu64 "\n", line->frames, line->ns);
        free(line->frames);
    }
    for (size_t i = 0; i < profile->kernels.count; i++)
        free(short_names[i]);
    free(short_names);
    free(lines.items);
    return true;
}
