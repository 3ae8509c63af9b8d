/* A capsule's files. Memory goes to disk a block at a time. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collector/base/define.h"
#include "collector/base/state.h"
#include "collector/life/collector.h"
#include "preload/capsule/calls.h"
#include "preload/capsule/draft.h"

#define MEBIBYTE ((uint64_t)1 << 20)

static bool fail_to_write(struct capsule *capsule)
{
    return draft_fail(capsule, "cannot write in %s/" CAPSULE_FOLDER ": %s", collector_folder(), strerror(errno));
}

static bool is_under_cap(struct capsule *capsule, uint64_t more)
{
    uint64_t total = capsule->written + more;
    return total <= state_settings()->capture_bytes ||
           draft_fail(capsule, "it needs at least %" PRIu64 " MiB, more than KHOOK_CAPTURE_SIZE allows",
                      (total + MEBIBYTE - 1) / MEBIBYTE);
}

/* Returns a descriptor for a file that is to have this size, or -1. */
static int create_file(struct capsule *capsule, const char *name, uint64_t size)
{
    if (!is_under_cap(capsule, size))
        return -1;
    capsule->written += size;
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "%s/%s", capsule->folder, name);
    /* A write past the limit would end the program with SIGXFSZ. */
    struct rlimit limit;
    bool too_large = getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY && size > limit.rlim_cur;
    errno = EFBIG;
    int file = -1;
    if (!too_large)
        file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        fail_to_write(capsule);
    return file;
}

static bool write_all(struct capsule *capsule, int file, const void *data, size_t size)
{
    for (const char *at = data; size;) {
        ssize_t done = write(file, at, size);
        if (done < 0 && errno == EINTR)
            continue;
        if (done <= 0)
            return fail_to_write(capsule);
        at += done;
        size -= (size_t)done;
    }
    return true;
}

/* A network file system may tell of a full disk only now. */
static bool close_file(struct capsule *capsule, int file, bool whole)
{
    bool closed = close(file) == 0 || errno == EINTR;
    return whole && (closed || fail_to_write(capsule));
}

static bool write_file(struct capsule *capsule, const char *name, const void *data, size_t size)
{
    int file = create_file(capsule, name, size);
    return file >= 0 && close_file(capsule, file, write_all(capsule, file, data, size));
}

bool store_open(struct capsule *capsule, const struct image *image)
{
    char path[PATH_MAX];
    errno = ENAMETOOLONG;
    if (snprintf(path, sizeof path, "%s/" CAPSULE_FOLDER, collector_folder()) >= PATH_MAX - 64 ||
        (mkdir(path, 0700) != 0 && errno != EEXIST))
        return fail_to_write(capsule);
    size_t length = strlen(path);
    snprintf(path + length, sizeof path - length, "/.partial-XXXXXX");
    if (!mkdtemp(path))
        return fail_to_write(capsule);
    memcpy(capsule->folder, path, sizeof path);
    struct capsule_header *header = &capsule->header;
    header->image_kind = image->kind;
    header->image_size = image->size;
    for (size_t at = 0; at < image->size; at += CAPSULE_BLOCK)
        header->image_checksum =
            hash_bytes(header->image_checksum, image->bytes + at, capsule_block_size(image->size, at));
    return write_file(capsule, capsule_image_file(image->kind), image->bytes, image->size);
}

/* With no file, it only finds the checksum. */
static bool copy_region(struct capsule *capsule, const struct capsule_region *region, int file, uint64_t *checksum)
{
    *checksum = 0;
    for (uint64_t at = 0; at < region->size; at += CAPSULE_BLOCK) {
        size_t size = capsule_block_size(region->size, at);
        CUresult status = draft_read(capsule, region->address + at, size);
        if (status)
            return draft_fail(capsule, "cannot read byte %" PRIu64 " of the %" PRIu64 " at %#" PRIx64 ": %s", at,
                              region->size, region->address, calls_error(status));
        *checksum = hash_bytes(*checksum, capsule->block, size);
        if (file >= 0 && !write_all(capsule, file, capsule->block, size))
            return false;
    }
    return true;
}

static bool save_region(struct capsule *capsule, uint32_t index, bool after)
{
    struct capsule_region *region = &capsule->regions[index];
    char name[32];
    snprintf(name, sizeof name, after ? CAPSULE_AFTER : CAPSULE_BEFORE, index);
    int file = create_file(capsule, name, region->size);
    return file >= 0 &&
           close_file(capsule, file, copy_region(capsule, region, file, after ? &region->after : &region->before));
}

bool store_inputs(struct capsule *capsule)
{
    uint64_t total = 0;
    for (uint32_t i = 0; i < capsule->header.region_count; i++)
        total += capsule->regions[i].size;
    bool saved = is_under_cap(capsule, total);
    for (uint32_t i = 0; saved && i < capsule->header.region_count; i++)
        saved = save_region(capsule, i, false);
    capsule->header.flags |= CAPSULE_HAS_INPUTS;
    return saved;
}

bool store_outputs(struct capsule *capsule)
{
    for (uint32_t i = 0; i < capsule->header.region_count; i++) {
        struct capsule_region *region = &capsule->regions[i];
        if (!copy_region(capsule, region, -1, &region->after) ||
            (region->after != region->before && !save_region(capsule, i, true)))
            return false;
    }
    capsule->header.flags |= CAPSULE_HAS_OUTPUTS;
    return true;
}

static bool write_launch(struct capsule *capsule)
{
    const struct capsule_header *header = &capsule->header;
    const struct {
        const void *data;
        size_t size;
    } parts[] = {{header, sizeof *header},
                 {capsule->regions, header->region_count * sizeof *capsule->regions},
                 {capsule->attributes, header->attribute_count * sizeof *capsule->attributes},
                 {capsule->parameters, header->parameter_count * sizeof *capsule->parameters},
                 {capsule->arguments, header->argument_size},
                 {capsule->strings, header->string_size}};
    size_t size = 0, count = sizeof parts / sizeof *parts;
    for (size_t i = 0; i < count; i++)
        size += parts[i].size;
    struct capsule_header *whole = malloc(size);
    if (!whole)
        return draft_fail(capsule, "out of memory");
    char *at = (char *)whole;
    for (size_t i = 0; i < count; i++)
        at = mempcpy(at, parts[i].data, parts[i].size);
    whole->checksum = hash_bytes(0, whole, size);
    bool written = write_file(capsule, CAPSULE_LAUNCH, whole, size);
    free(whole);
    return written;
}

bool store_commit(struct capsule *capsule)
{
    if (!write_launch(capsule))
        return false;
    char path[PATH_MAX];
    /* Ranks share the folder, and a rename never replaces a capsule. */
    for (unsigned number = 1;; number++) {
        snprintf(path, sizeof path, "%s/" CAPSULE_FOLDER "/%s-%u", collector_folder(), capsule->id.text, number);
        if (rename(capsule->folder, path) == 0)
            break;
        if (errno != ENOTEMPTY && errno != EEXIST)
            return fail_to_write(capsule);
    }
    define_fact("capsule", strrchr(path, '/') + 1);
    *capsule->folder = '\0';
    return true;
}

void store_discard(struct capsule *capsule)
{
    if (!*capsule->folder)
        return;
    DIR *folder = opendir(capsule->folder);
    for (struct dirent *entry; folder && (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            unlinkat(dirfd(folder), entry->d_name, 0);
    if (folder)
        closedir(folder);
    rmdir(capsule->folder);
}
