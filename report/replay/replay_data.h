/* A capsule's bytes on the device: the inputs with their pointers mended, the check of the outputs, and the way back to
 * the inputs between repetitions. One thread, with the replay's context current. */
#ifndef KHOOK_REPORT_REPLAY_REPLAY_DATA_H
#define KHOOK_REPORT_REPLAY_REPLAY_DATA_H

#include "report/replay/replay_compare.h"
#include "report/replay/replay_space.h"

/* A word from `from` to `from + size`, both included, is a pointer that has moved: one past the end is one too. */
struct move {
    uint64_t from, size, to;
};

struct data {
    const struct capsule *capsule;
    uint64_t *addresses;   /* by region; the caller fills them in, and leaves 0 for a global that the module lacks */
    struct span *written;  /* by region: the offsets that a launch has been seen to change */
    CUdeviceptr *pristine; /* by region: the inputs at those offsets */
    VECTOR(struct move) moves;
    uint64_t stored_pointers; /* how many were mended in the inputs */
    unsigned char *before, *after, *found;
};

void data_start(struct data *data, const struct capsule *capsule);
void data_free(struct data *data);

bool data_load_inputs(struct data *data, struct error *error);

/* After data_load_inputs(). Mends the aligned words of what lay at `address`, and returns how many. */
uint64_t data_mend_pointers(const struct data *data, unsigned char *bytes, size_t size, uint64_t address);

/* After a launch. Fills in a difference for each region. */
bool data_check(struct data *data, const struct tolerance *tolerance, struct difference *differences,
                struct error *error);

/* After data_check(), once; then data_restore() queues the copies that undo a launch. */
bool data_keep_inputs(struct data *data, struct error *error);
bool data_restore(const struct data *data, struct error *error);

#endif
