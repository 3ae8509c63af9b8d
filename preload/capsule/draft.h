/* A capsule while it is being made, and the steps that fill it. The launching thread; one capsule at a time.
 * A step that returns false has said why with draft_fail(). */
#ifndef KHOOK_PRELOAD_CAPSULE_DRAFT_H
#define KHOOK_PRELOAD_CAPSULE_DRAFT_H

#include <limits.h>

#include "common/capsule.h"
#include "preload/capsule/capsule.h"
#include "preload/capsule/code.h"

struct capsule {
    struct capsule_call call;
    int device;
    struct capsule_id id;
    struct capsule_header header;
    struct capsule_region regions[CAPSULE_MAX_REGIONS];
    struct capsule_attribute attributes[CAPSULE_MAX_ATTRIBUTES];
    struct capsule_parameter parameters[CAPSULE_MAX_PARAMETERS];
    unsigned char arguments[CAPSULE_MAX_ARGUMENT_BYTES];
    char *strings;

    bool in_graph; /* a stream capture is in progress, so nothing may be waited for or read */
    CUevent start, end;
    CUstreamCaptureMode capture_mode; /* the program's, while khook's is in force */
    int cancel_state;

    char folder[PATH_MAX]; /* hidden until it is whole; empty while there is none */
    uint64_t written;
    unsigned char block[CAPSULE_BLOCK];
    char failure[320];
};

/* Always false. */
bool draft_fail(struct capsule *capsule, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Copies from any kind of memory, in the launch's stream, and waits for it. */
CUresult draft_read(struct capsule *capsule, uint64_t address, size_t size);

/* The kernel, its geometry, attributes and arguments. */
bool draft_describe(struct capsule *capsule, const char *name);

/* The code's globals, and then the allocations that the launch may use. */
bool draft_find_globals(struct capsule *capsule, const struct code *code);
bool draft_find_memory(struct capsule *capsule);

/* Creates the hidden folder, with the image in it. */
bool store_open(struct capsule *capsule, const struct image *image);

/* Both need an idle stream. */
bool store_inputs(struct capsule *capsule);
bool store_outputs(struct capsule *capsule);

/* Writes the launch, and gives the folder its name. */
bool store_commit(struct capsule *capsule);
void store_discard(struct capsule *capsule);

#endif
