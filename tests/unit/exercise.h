/* For tests that feed the reader damaged recordings. */
#ifndef TESTS_UNIT_EXERCISE_H
#define TESTS_UNIT_EXERCISE_H

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "report/analyze/buckets.h"
#include "report/analyze/coverage.h"
#include "report/analyze/families.h"
#include "report/read/recording.h"
#include "report/write/detail.h"
#include "report/write/shapes.h"
#include "report/write/status.h"
#include "report/write/summary.h"
#include "report/write/views.h"

static inline void exercise_write(int descriptor, const void *bytes, size_t size)
{
    /* A file that has just changed would be read again, in case its writer is at work. */
    const struct timespec long_ago[2] = {{1, 0}, {1, 0}};
    if (write(descriptor, bytes, size) != (ssize_t)size || futimens(descriptor, long_ago) != 0)
        abort();
}

static inline void exercise_analyze(struct profile *profile)
{
    profile_finish(profile);
    buckets_assign(profile);
    families_assign(profile);
    coverage_warn(profile);
}

/* NULL if the bytes are refused. Several ranks, each with these bytes, are pooled. */
static inline struct profile *exercise_read_as(const void *bytes, size_t size, int ranks,
                                               const struct input_options *options, struct error *error)
{
    int descriptor = memfd_create("recording", 0);
    exercise_write(descriptor, bytes, size);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    struct profile *profile = profile_create();
    profile->pooled = ranks > 1 && !options->only_pulses;
    bool read = true;
    for (int rank = 0; read && rank < ranks; rank++)
        read = recording_read(profile, path, options, error) == RECORDING_READ;
    close(descriptor);
    if (!read) {
        profile_free(profile);
        return NULL;
    }
    exercise_analyze(profile);
    return profile;
}

static inline struct profile *exercise_read_ranks(const void *bytes, size_t size, int ranks, struct error *error)
{
    return exercise_read_as(bytes, size, ranks, &(struct input_options){0}, error);
}

static inline struct profile *exercise_read(const void *bytes, size_t size, struct error *error)
{
    return exercise_read_ranks(bytes, size, 1, error);
}

/* Makes the checksums fit the bytes, so that damage reaches the code behind them. */
static inline void exercise_reseal(unsigned char *bytes, size_t size)
{
    struct format_record head;
    for (size_t at = sizeof(struct format_file); at + sizeof head <= size;
         at += sizeof head + (head.size + 7UL) / 8 * 8) {
        memcpy(&head, bytes + at, sizeof head);
        if (head.size > size - at - sizeof head)
            return;
        head.body_check = format_body_check(bytes + at + sizeof head, head.size);
        head.head_check = format_head_check(&head);
        memcpy(bytes + at, &head, sizeof head);
    }
}

static inline void exercise_write_sealed(const char *path, const uint8_t *data, size_t size)
{
    unsigned char *sealed = memcpy(memory_zeroed(size + 1, 1), data, size);
    exercise_reseal(sealed, size);
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
    exercise_write(descriptor, sealed, size);
    close(descriptor);
    free(sealed);
}

static inline void exercise_writers(const struct profile *profile, FILE *out)
{
    struct style style = {.width = 60};
    struct findings findings;
    findings_build(&findings, profile);
    summary_write_text(profile, &findings, out, &(struct summary_options){0});
    summary_write_json(profile, &findings, out, 0);
    findings_free(&findings);
    shapes_write(profile, out);
    for (size_t i = 0; views[i]; i++) {
        struct view view;
        view_build(&view, profile, views[i], 0);
        view_write(&view, profile, out, &style);
        view_free(&view);
    }
    for (size_t i = 0; i < profile->sites.count && i < 4; i++) {
        const struct profile_site *site = profile->sites.items[i];
        struct lookup subjects[] = {
            {.kernel = site->kernel}, {.op = site->op}, {.graph = site->graph}, {.family = family_of(site)}};
        for (size_t s = 0; s < COUNT_OF(subjects); s++)
            if (subjects[s].kernel || subjects[s].op || subjects[s].graph || subjects[s].family)
                detail_write(profile, &subjects[s], out, &style, 0, NULL);
    }
}

#endif
