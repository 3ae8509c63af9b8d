/* Loads a capsule's kernel, or the one to try in its place, and launches it. One thread, with a context current. */
#ifndef KHOOK_REPORT_REPLAY_REPLAY_KERNEL_H
#define KHOOK_REPORT_REPLAY_REPLAY_KERNEL_H

#include "report/replay/replay.h"
#include "report/replay/replay_driver.h"

struct launch {
    const struct capsule *capsule;
    CUmodule module;
    CUfunction function;
    CUlaunchConfig config;
    CUlaunchAttribute attributes[CAPSULE_MAX_ATTRIBUTES];
    unsigned char arguments[CAPSULE_MAX_ARGUMENT_BYTES]; /* the caller mends the pointers in them */
    void *parameters[CAPSULE_MAX_PARAMETERS];
};

/* Fills in the result's geometry and registers too. */
bool launch_prepare(struct launch *launch, const struct capsule *capsule, const struct replay_options *options,
                    struct replay_result *result, struct error *error);

/* Queues it in the default stream. */
bool launch_submit(struct launch *launch, struct error *error);

#endif
