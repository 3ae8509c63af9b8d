/* The format of a capsule: one kernel launch with its code and memory, in a folder.
 * docs/reference/capsule-format.md describes it. Numbers are little-endian. Any thread. */
#ifndef KHOOK_COMMON_CAPSULE_H
#define KHOOK_COMMON_CAPSULE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "common/hash.h"

#define CAPSULE_FOLDER "capsules" /* in the run's folder */
#define CAPSULE_LAUNCH "launch"
#define CAPSULE_BEFORE "%u.before" /* by the region's number */
#define CAPSULE_AFTER "%u.after"   /* only where the kernel changed the region */

#define CAPSULE_MAGIC "KHOOKCAP"
#define CAPSULE_VERSION 1

/* A file's checksum is hash_bytes() chained over blocks of this size, starting from 0. */
#define CAPSULE_BLOCK ((size_t)2 << 20)

/* The size of the block that starts at `at`. */
static inline size_t capsule_block_size(uint64_t size, uint64_t at)
{
    return size - at < CAPSULE_BLOCK ? size - at : CAPSULE_BLOCK;
}

#define CAPSULE_MAX_PARAMETERS 4096
#define CAPSULE_MAX_ARGUMENT_BYTES 32768
#define CAPSULE_MAX_ATTRIBUTES 64
#define CAPSULE_MAX_REGIONS 65536
#define CAPSULE_FUNCTION_ATTRIBUTES 16
#define CAPSULE_REGISTERS 4 /* among them: CU_FUNC_ATTRIBUTE_NUM_REGS */

/* A kernel's ID is "k" and the first hex digits of hash_bytes() of its mangled name, from this seed. */
#define CAPSULE_KERNEL_SEED 3

struct capsule_id {
    char text[12];
};

static inline struct capsule_id capsule_kernel_id(const char *mangled)
{
    struct capsule_id id;
    snprintf(id.text, sizeof id.text, "k%07x",
             (unsigned)(hash_bytes(CAPSULE_KERNEL_SEED, mangled, strlen(mangled)) >> 36));
    return id;
}

enum capsule_flag {
    CAPSULE_HAS_INPUTS = 1,  /* the .before files exist; not so for a launch during a stream capture */
    CAPSULE_HAS_OUTPUTS = 2, /* the kernel ended well, and each region's `after` is known */
    CAPSULE_ALL_MEMORY = 4,  /* every allocation was saved, not only those that the arguments point into */
    CAPSULE_PACKED = 8,      /* the program passed the arguments as one buffer */
    CAPSULE_HAS_LAYOUT = 16, /* the driver told the parameters' offsets and sizes */
    CAPSULE_TEXTURE = 32,    /* an argument equals the handle of a live texture or surface */
};

enum capsule_image { CAPSULE_PTX, CAPSULE_CUBIN, CAPSULE_FATBIN, CAPSULE_IMAGE_KINDS };

struct fatbin_header {
    uint32_t magic;
    uint16_t version, header_size;
    uint64_t size;
};

/* By its first bytes. It stops at the first difference, since text may be shorter than a magic number. */
static inline enum capsule_image capsule_image_kind(const char *bytes)
{
    if (strncmp(bytes, "\x50\xed\x55\xba", 4) == 0)
        return CAPSULE_FATBIN;
    return strncmp(bytes, "\177ELF", 4) == 0 ? CAPSULE_CUBIN : CAPSULE_PTX;
}

static inline const char *capsule_image_file(enum capsule_image kind)
{
    if (kind == CAPSULE_PTX)
        return "module.ptx";
    return kind == CAPSULE_CUBIN ? "module.cubin" : "module.fatbin";
}

/* CAPSULE_LAUNCH holds this header, the regions, the attributes, the parameters, the argument bytes and the strings,
 * with nothing between them. A string is named by its offset, and ends with a zero byte. */
struct capsule_header {
    char magic[8];
    uint32_t version;
    uint32_t flags;    /* enum capsule_flag */
    uint64_t checksum; /* hash_bytes() of the whole file, from 0, with this field as 0 */
    uint64_t time_ns;  /* of this launch in the program, between two events; 0 if unknown */
    uint64_t image_size, image_checksum;
    uint32_t image_kind;
    uint32_t kernel_name, device_name; /* strings */
    uint32_t major, minor, driver_version;
    uint32_t grid[3], block[3], shared;
    uint32_t region_count, attribute_count, parameter_count, argument_size, string_size;
    int32_t function_attributes[CAPSULE_FUNCTION_ATTRIBUTES]; /* by CUfunction_attribute; -1 if unknown or unset */
};

enum capsule_memory {
    CAPSULE_DEVICE,
    CAPSULE_GLOBAL, /* a variable of the module */
    CAPSULE_MANAGED,
    CAPSULE_PINNED,
    CAPSULE_PEER, /* on another device */
    CAPSULE_MEMORY_KINDS
};

/* Globals come first. The others follow in the order of their addresses, and do not overlap. */
struct capsule_region {
    uint64_t address, size;
    uint64_t before, after; /* checksums; equal where the kernel changed nothing */
    uint32_t kind;          /* enum capsule_memory */
    uint32_t name;          /* string, of a global */
};

/* As CUlaunchAttribute. */
struct capsule_attribute {
    uint32_t id, padding;
    unsigned char value[64];
};

struct capsule_parameter {
    uint32_t offset, size; /* in the argument bytes */
};

_Static_assert(sizeof(struct capsule_header) == 184 && sizeof(struct capsule_region) == 40, "no padding");

#endif
