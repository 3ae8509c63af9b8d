/* Runs a capsule's launch alone, through the driver: checks its outputs and times it. One thread. */
#ifndef KHOOK_REPORT_REPLAY_REPLAY_H
#define KHOOK_REPORT_REPLAY_REPLAY_H

#include "report/read/profile.h"
#include "report/replay/capsule.h"
#include "report/replay/replay_compare.h"

#define REPLAY_USUAL_REPEAT 20
#define REPLAY_MAX_REPEAT 10000

/* Zeros replay the launch as it was, once, without timing it. */
struct replay_options {
    int device;
    uint64_t repeat;
    const char *module, *kernel; /* to try instead of the captured ones */
    uint32_t grid[3], block[3];
    bool has_shared;
    uint32_t shared;
    struct tolerance tolerance;
    bool relocate; /* even where the original addresses are free */
    bool force;    /* even if an argument looks like a texture */
};

struct replay_times {
    uint64_t count, min_ns, p50_ns, max_ns;
};

struct replay_result {
    char device_name[256];
    uint32_t grid[3], block[3], shared; /* as launched */
    int registers;
    struct replay_times cold, warm;
    bool relocated;                 /* some allocation is not at its original address */
    struct difference *differences; /* by region; they mean nothing in a capsule without outputs */
    bool differs;
    VECTOR(char *) notes;
};

/* Verifies the capsule first. Call replay_result_free() whatever it returns. */
bool replay_run(const struct capsule *capsule, const struct replay_options *options, struct replay_result *result,
                struct error *error);
void replay_result_free(struct replay_result *result);

/* The times of the launches in `profile` with the capsule's kernel and geometry. */
struct replay_times replay_times_in(const struct profile *profile, const struct capsule *capsule);

/* `program` is replay_times_in(), or zeros. */
void replay_write_text(FILE *out, const struct capsule *capsule, const struct replay_options *options,
                       const struct replay_result *result, struct replay_times program);
void replay_write_json(FILE *out, const struct capsule *capsule, const struct replay_result *result,
                       struct replay_times program);

#endif
