/* Finds, reads and checks capsules. Needs no GPU. One thread. */
#ifndef KHOOK_REPORT_REPLAY_CAPSULE_H
#define KHOOK_REPORT_REPLAY_CAPSULE_H

#include "common/capsule.h"
#include "report/base/files.h"

/* Once it has been parsed, every offset and count in it is in bounds. */
struct capsule {
    char *folder;
    struct capsule_header *header; /* the whole launch file, which the next five point into */
    const struct capsule_region *regions;
    const struct capsule_attribute *attributes;
    const struct capsule_parameter *parameters;
    const unsigned char *arguments;
    const char *strings;
    const char *kernel; /* mangled */
};

/* Takes a copy of a launch file. Call capsule_close() whatever these three return. */
bool capsule_parse(struct capsule *capsule, const void *data, size_t size, struct error *error);
/* Reads only the launch file. */
bool capsule_open(struct capsule *capsule, const char *folder, struct error *error);
/* Reads every other file, and checks its size and checksum. */
bool capsule_verify(const struct capsule *capsule, struct error *error);
void capsule_close(struct capsule *capsule);

/* The image, with a zero byte after it. */
bool capsule_read_image(const struct capsule *capsule, struct buffer *image, struct error *error);

/* The region's block that starts at `at`, from before or after the launch. Zeros in a capsule without inputs. */
bool capsule_read_block(const struct capsule *capsule, uint32_t region, bool after, uint64_t at, void *block,
                        struct error *error);

/* "argument 1 and 2", "global table", or the address. The caller frees it. */
char *capsule_region_label(const struct capsule *capsule, uint32_t region);

/* Adds the paths of a run's capsules. */
void capsule_list(const char *run_folder, path_list *paths);

/* The run's best capsule of a kernel, or NULL: one with memory before one without, and then one with this grid. The
 * caller frees it. */
char *capsule_find(const char *run_folder, const char *mangled, const uint32_t *grid);

#endif
