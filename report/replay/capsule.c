#include "report/replay/capsule.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_LAUNCH_BYTES ((size_t)64 << 20)
#define MAX_ADDRESS ((uint64_t)1 << 57)

static bool regions_are_sound(const struct capsule *capsule)
{
    uint64_t reached = 0;
    for (uint32_t i = 0; i < capsule->header->region_count; i++) {
        const struct capsule_region *region = &capsule->regions[i];
        if (!region->address || !region->size || region->address >= MAX_ADDRESS || region->size >= MAX_ADDRESS ||
            region->kind >= CAPSULE_MEMORY_KINDS || region->name >= capsule->header->string_size)
            return false;
        if (region->kind == CAPSULE_GLOBAL ? reached : region->address < reached)
            return false;
        if (region->kind != CAPSULE_GLOBAL)
            reached = region->address + region->size;
    }
    return true;
}

static bool is_sound(struct capsule *capsule, size_t size)
{
    const struct capsule_header *header = capsule->header;
    if (header->region_count > CAPSULE_MAX_REGIONS || header->attribute_count > CAPSULE_MAX_ATTRIBUTES ||
        header->parameter_count > CAPSULE_MAX_PARAMETERS || header->argument_size > CAPSULE_MAX_ARGUMENT_BYTES)
        return false;
    size_t attributes = sizeof *header + header->region_count * sizeof *capsule->regions;
    size_t parameters = attributes + header->attribute_count * sizeof *capsule->attributes;
    size_t arguments = parameters + header->parameter_count * sizeof *capsule->parameters;
    size_t strings = arguments + header->argument_size;
    const char *bytes = (const char *)header;
    if (strings + header->string_size != size || bytes[size - 1] || header->kernel_name >= header->string_size ||
        header->device_name >= header->string_size || header->image_kind >= CAPSULE_IMAGE_KINDS ||
        (header->flags & (CAPSULE_HAS_INPUTS | CAPSULE_HAS_OUTPUTS)) == CAPSULE_HAS_OUTPUTS)
        return false;
    capsule->regions = (const void *)(header + 1);
    capsule->attributes = (const void *)(bytes + attributes);
    capsule->parameters = (const void *)(bytes + parameters);
    capsule->arguments = (const void *)(bytes + arguments);
    capsule->strings = bytes + strings;
    capsule->kernel = capsule->strings + header->kernel_name;
    for (uint32_t i = 0; i < header->parameter_count; i++)
        if ((uint64_t)capsule->parameters[i].offset + capsule->parameters[i].size > header->argument_size)
            return false;
    return regions_are_sound(capsule);
}

bool capsule_parse(struct capsule *capsule, const void *data, size_t size, struct error *error)
{
    *capsule = (struct capsule){.header = memory_zeroed(1, size + sizeof *capsule->header)};
    struct capsule_header *header = memcpy(capsule->header, data, size);
    if (memcmp(header->magic, CAPSULE_MAGIC, sizeof header->magic) != 0)
        return error_set(error, "is damaged: '" CAPSULE_LAUNCH "' does not begin as a capsule's does");
    if (header->version > CAPSULE_VERSION)
        return error_set(error, "has format %u, and this khook reads format %d; use a newer khook", header->version,
                         CAPSULE_VERSION);
    uint64_t checksum = header->checksum;
    header->checksum = 0;
    if (size < sizeof *header || hash_bytes(0, header, size) != checksum)
        return error_set(error, "is damaged: the checksum of '" CAPSULE_LAUNCH "' is wrong; copy or capture it again");
    return is_sound(capsule, size) || error_set(error, "is damaged: '" CAPSULE_LAUNCH "' contradicts itself");
}

bool capsule_open(struct capsule *capsule, const char *folder, struct error *error)
{
    *capsule = (struct capsule){0};
    struct buffer launch = {0};
    char *path = memory_format("%s/" CAPSULE_LAUNCH, folder);
    bool opened;
    if (files_read(path, MAX_LAUNCH_BYTES, &launch))
        opened = capsule_parse(capsule, buffer_text(&launch), launch.length, error);
    else
        opened = error_set(error, "cannot be read: " CAPSULE_LAUNCH ": %s", strerror(errno));
    capsule->folder = memory_string(folder);
    buffer_free(&launch);
    free(path);
    return opened || error_set(error, "the capsule %s %s", folder, error->text);
}

void capsule_close(struct capsule *capsule)
{
    free(capsule->folder);
    free(capsule->header);
    *capsule = (struct capsule){0};
}

/* One of the capsule's files, as the launch describes it. */
struct member {
    char name[32];
    uint64_t size, checksum;
};

static struct member image_member(const struct capsule *capsule)
{
    struct member member = {.size = capsule->header->image_size, .checksum = capsule->header->image_checksum};
    snprintf(member.name, sizeof member.name, "%s", capsule_image_file(capsule->header->image_kind));
    return member;
}

static struct member region_member(const struct capsule *capsule, uint32_t index, bool after)
{
    const struct capsule_region *region = &capsule->regions[index];
    after = after && capsule->header->flags & CAPSULE_HAS_OUTPUTS && region->after != region->before;
    struct member member = {.size = region->size, .checksum = after ? region->after : region->before};
    snprintf(member.name, sizeof member.name, after ? CAPSULE_AFTER : CAPSULE_BEFORE, index);
    return member;
}

static bool read_member(const struct capsule *capsule, const struct member *member, uint64_t at, void *block,
                        struct error *error)
{
    char *path = memory_format("%s/%s", capsule->folder, member->name);
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    size_t size = capsule_block_size(member->size, at);
    struct stat status;
    const char *trouble = NULL;
    if (file < 0 || fstat(file, &status) != 0)
        trouble = strerror(errno);
    else if ((uint64_t)status.st_size != member->size)
        trouble = "it has the wrong size";
    else if (pread(file, block, size, (off_t)at) != (ssize_t)size)
        trouble = "it cannot be read";
    if (file >= 0)
        close(file);
    free(path);
    return !trouble || error_set(error, "the capsule %s is damaged: %s: %s", capsule->folder, member->name, trouble);
}

/* Adds the bytes to `whole`, if that is not NULL. */
static bool verify_member(const struct capsule *capsule, struct member member, struct buffer *whole,
                          struct error *error)
{
    void *block = memory_resize(NULL, 1, CAPSULE_BLOCK);
    uint64_t checksum = 0;
    bool read = true;
    for (uint64_t at = 0; at < member.size && (read = read_member(capsule, &member, at, block, error));
         at += CAPSULE_BLOCK) {
        checksum = hash_bytes(checksum, block, capsule_block_size(member.size, at));
        if (whole)
            buffer_add_bytes(whole, block, capsule_block_size(member.size, at));
    }
    free(block);
    return read && (checksum == member.checksum ||
                    error_set(error, "the capsule %s is damaged: the checksum of %s is wrong; copy or capture it again",
                              capsule->folder, member.name));
}

bool capsule_verify(const struct capsule *capsule, struct error *error)
{
    bool sound = verify_member(capsule, image_member(capsule), NULL, error);
    for (uint32_t i = 0; sound && capsule->header->flags & CAPSULE_HAS_INPUTS && i < capsule->header->region_count;
         i++) {
        struct member before = region_member(capsule, i, false), after = region_member(capsule, i, true);
        sound = verify_member(capsule, before, NULL, error) &&
                (after.checksum == before.checksum || verify_member(capsule, after, NULL, error));
    }
    return sound;
}

bool capsule_read_image(const struct capsule *capsule, struct buffer *image, struct error *error)
{
    return verify_member(capsule, image_member(capsule), image, error);
}

bool capsule_read_block(const struct capsule *capsule, uint32_t region, bool after, uint64_t at, void *block,
                        struct error *error)
{
    struct member member = region_member(capsule, region, after);
    if (capsule->header->flags & CAPSULE_HAS_INPUTS)
        return read_member(capsule, &member, at, block, error);
    memset(block, 0, capsule_block_size(member.size, at));
    return true;
}

static bool points_into(const struct capsule *capsule, struct capsule_parameter parameter,
                        const struct capsule_region *region)
{
    for (uint32_t at = (parameter.offset + 7) & ~7U; at + 8 <= parameter.offset + parameter.size; at += 8) {
        uint64_t word = 0;
        memcpy(&word, capsule->arguments + at, 8);
        if (word - region->address < region->size)
            return true;
    }
    return false;
}

char *capsule_region_label(const struct capsule *capsule, uint32_t index)
{
    const struct capsule_region *region = &capsule->regions[index];
    if (region->kind == CAPSULE_GLOBAL)
        return memory_format("global %s", capsule->strings + region->name);
    struct buffer numbers = {0};
    size_t count = 0;
    for (uint32_t i = 0; i < capsule->header->parameter_count; i++) {
        if (points_into(capsule, capsule->parameters[i], region)) {
            buffer_separate(&numbers, ", ");
            buffer_format(&numbers, "%u", i);
            count++;
        }
    }
    char *label;
    if (count)
        label = memory_format("argument%s %s", count > 1 ? "s" : "", buffer_text(&numbers));
    else
        label = memory_format("memory at %#" PRIx64, region->address);
    buffer_free(&numbers);
    return label;
}

void capsule_list(const char *run_folder, path_list *paths)
{
    struct error ignored;
    char *folder = memory_format("%s/" CAPSULE_FOLDER, run_folder);
    files_list(folder, paths, &ignored);
    free(folder);
}

char *capsule_find(const char *run_folder, const char *mangled, const uint32_t *grid)
{
    path_list paths = {0};
    capsule_list(run_folder, &paths);
    const char *best = NULL;
    int best_rank = -1;
    for (size_t i = 0; i < paths.count; i++) {
        struct capsule capsule;
        struct error ignored;
        if (capsule_open(&capsule, paths.items[i], &ignored) && capsule.kernel &&
            strcmp(capsule.kernel, mangled) == 0) {
            int rank = 2 * (int)(capsule.header->flags & (CAPSULE_HAS_INPUTS | CAPSULE_HAS_OUTPUTS)) +
                       (memcmp(grid, capsule.header->grid, sizeof capsule.header->grid) == 0);
            best = rank > best_rank ? paths.items[i] : best;
            best_rank = rank > best_rank ? rank : best_rank;
        }
        capsule_close(&capsule);
    }
    char *found = best ? memory_string(best) : NULL;
    files_free_list(&paths);
    return found;
}
