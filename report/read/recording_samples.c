/* The samples beside a recording. */
#include <unistd.h>

#include "report/base/files.h"
#include "report/read/recording_reader.h"
#include "report/read/sample.h"

/* Ranks run the same batches, so the samples of a few say all there is. */
#define MOST_PROCESSES 8

static int64_t stored_element(const struct format_contents *stored, size_t index)
{
    int32_t narrow;
    int64_t wide;
    if (stored->width == sizeof narrow) {
        memcpy(&narrow, (const char *)(stored + 1) + index * sizeof narrow, sizeof narrow);
        return narrow;
    }
    memcpy(&wide, (const char *)(stored + 1) + index * sizeof wide, sizeof wide);
    return wide;
}

static bool fits(const struct format_contents *stored, size_t room, const struct profile_operator *call)
{
    if (room < sizeof *stored || stored->argument >= call->argument_count || stored->absence >= ABSENCE_COUNT)
        return false;
    bool has_width = stored->width == sizeof(int32_t) || stored->width == sizeof(int64_t);
    bool is_small = stored->rows <= FORMAT_SAMPLE_TENSOR_BYTES && stored->columns <= FORMAT_SAMPLE_TENSOR_BYTES;
    return has_width && is_small && format_contents_size(stored) <= room &&
           call->arguments[stored->argument].kind == VALUE_TENSOR;
}

static bool read_tensors(struct arena *arena, struct profile_sample *sample, const char *at, size_t room)
{
    if (sample->tensor_count > room / sizeof(struct format_contents))
        return false;
    struct sample_tensor *tensors = arena_zeroed(arena, sample->tensor_count, sizeof *tensors);
    for (size_t i = 0; i < sample->tensor_count; i++) {
        const struct format_contents *stored = (const void *)at;
        if (!fits(stored, room, sample->call))
            return false;
        size_t count = (size_t)stored->rows * stored->columns;
        int64_t *elements = arena_zeroed(arena, count, sizeof *elements);
        for (size_t element = 0; element < count; element++)
            elements[element] = stored_element(stored, element);
        tensors[i] = (struct sample_tensor){stored->argument, stored->absence, stored->rows, stored->columns, elements};
        at += format_contents_size(stored);
        room -= format_contents_size(stored);
    }
    sample->tensors = tensors;
    return true;
}

/* False if it is damaged. */
static bool add_sample(struct reader *reader, const struct record *record, const struct window *window)
{
    const struct format_sample *stored = (const void *)record->body;
    if (record->head.size < sizeof *stored || stored->word_count > (record->head.size - sizeof *stored) / 8)
        return false;
    /* A live process may have written its samples after the recording was read. */
    if (stored->time > window->end->state.time || (window->start && stored->time < window->start->state.time))
        return true;
    struct profile_operator *op = (struct profile_operator *)reader_operator(reader, stored->op);
    struct profile_sample sample = {.site = reader_site(reader, stored->site),
                                    .time = stored->time,
                                    .ns = stored->ns,
                                    .tensor_count = stored->tensor_count};
    if (!op || !sample.site || stored->ns >= READER_SANE_LIMIT)
        return false;
    struct arena *arena = &reader->profile->arena;
    const uint64_t *words = (const uint64_t *)(stored + 1);
    const char *tensors = (const char *)(words + stored->word_count);
    sample.call = reader_exact_call(reader, op, words, stored->word_count);
    sample.next = op->samples;
    if (!sample.call || !read_tensors(arena, &sample, tensors, record->head.size - (tensors - (const char *)stored)))
        return false;
    op->samples = arena_copy(arena, &sample, sizeof sample);
    return true;
}

void reader_add_samples(struct reader *reader, const struct window *window)
{
    struct profile *profile = reader->profile;
    char *path = memory_format("%s" FORMAT_SAMPLES_SUFFIX, reader->process->path);
    if (profile->sampled_processes < MOST_PROCESSES && access(path, F_OK) == 0) {
        struct records file;
        struct error error;
        bool whole = records_open(&file, path, RECORDS_ALL, &error);
        if (whole) {
            whole = !file.damaged_bytes && file.samples.count && file.samples.items[0]->head.key == file.samples.count;
            for (size_t i = 0; i < file.samples.count; i++)
                whole &= add_sample(reader, file.samples.items[i], window);
            records_close(&file);
        }
        if (!whole) {
            profile->samples_lost = arena_format(&profile->arena,
                                                 "%s is damaged or cut: some samples are lost, and "
                                                 "reproducers make up their contents",
                                                 files_base_name(path));
            profile_warn(profile, "%s", profile->samples_lost);
        }
        profile->sampled_processes++;
    }
    free(path);
}
