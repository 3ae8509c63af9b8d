#include "report/replay/replay.h"

#include <inttypes.h>
#include <nvtx3/nvToolsExt.h>

#include "report/base/units.h"
#include "report/replay/replay_data.h"
#include "report/replay/replay_kernel.h"

struct replay {
    const struct capsule *capsule;
    const struct replay_options *options;
    struct replay_result *result;
    struct error *error;
    CUcontext context;
    struct space space;
    struct data data;
    struct launch launch;
};

#define NOTE(replay, ...) VECTOR_PUSH((replay)->result->notes, memory_format(__VA_ARGS__))

static bool open_device(struct replay *replay)
{
    struct error *error = replay->error;
    char *name = replay->result->device_name;
    CUdevice device = 0;
    if (!replay_driver_open(error))
        return false;
    if (CUDA_TRY(cuDeviceGet, &device, replay->options->device))
        return error_set(error, "there is no device %d", replay->options->device);
    space_plan(&replay->space, replay->capsule, device);
    return CUDA_DO(error, cuDeviceGetName, name, sizeof replay->result->device_name - 1, device) &&
           CUDA_DO(error, cuDevicePrimaryCtxRetain, &replay->context, device) &&
           CUDA_DO(error, cuCtxSetCurrent, replay->context);
}

static void find_globals(struct replay *replay)
{
    const struct capsule *capsule = replay->capsule;
    for (uint32_t i = 0; i < capsule->header->region_count && capsule->regions[i].kind == CAPSULE_GLOBAL; i++) {
        const char *name = capsule->strings + capsule->regions[i].name;
        CUdeviceptr address = 0;
        size_t size = 0;
        if (!CUDA_TRY(cuModuleGetGlobal_v2, &address, &size, replay->launch.module, name) &&
            size == capsule->regions[i].size)
            replay->data.addresses[i] = address;
        else
            NOTE(replay, "the module has no global %s of %s, so that is neither restored nor compared", name,
                 units_bytes(capsule->regions[i].size).text);
    }
}

static void note_placement(struct replay *replay, uint64_t argument_pointers)
{
    static const char *const places[CAPSULE_MEMORY_KINDS] = {
        [CAPSULE_MANAGED] = "managed", [CAPSULE_PINNED] = "pinned host memory", [CAPSULE_PEER] = "on another GPU"};
    uint64_t bytes[CAPSULE_MEMORY_KINDS] = {0}, moved = 0, example = 0;
    for (uint32_t i = 0; i < replay->capsule->header->region_count; i++) {
        const struct capsule_region *region = &replay->capsule->regions[i];
        bytes[region->kind] += region->size;
        if (region->kind != CAPSULE_GLOBAL && replay->data.addresses[i] != region->address && !moved++)
            example = region->address;
    }
    replay->result->relocated = moved;
    if (moved)
        NOTE(replay,
             "relocated %" PRIu64 " allocation%s (from %#" PRIx64 "), with %" PRIu64 " pointer%s in the arguments and "
             "%" PRIu64 " in memory; one that is not a plain, aligned 64-bit word is missed",
             moved, units_plural(moved), example, argument_pointers, units_plural(argument_pointers),
             replay->data.stored_pointers);
    for (int kind = 0; kind < CAPSULE_MEMORY_KINDS; kind++)
        if (bytes[kind] && places[kind])
            NOTE(replay, "%s was %s, and is this GPU's own memory here, so the times may differ",
                 units_bytes(bytes[kind]).text, places[kind]);
}

static bool set_up(struct replay *replay)
{
    if (!open_device(replay) ||
        !launch_prepare(&replay->launch, replay->capsule, replay->options, replay->result, replay->error) ||
        !space_map(&replay->space, replay->options->relocate, replay->data.addresses, replay->error))
        return false;
    find_globals(replay);
    if (!data_load_inputs(&replay->data, replay->error) || !CUDA_DO(replay->error, cuCtxSynchronize))
        return false;
    size_t size = replay->capsule->header->argument_size;
    note_placement(replay, data_mend_pointers(&replay->data, replay->launch.arguments, size, 0));
    return true;
}

static const char *likely_cause(const struct replay *replay)
{
    const struct replay_options *options = replay->options;
    uint32_t flags = replay->capsule->header->flags;
    if (!(flags & CAPSULE_HAS_INPUTS))
        return "it ran on zeros, since it was captured during a stream capture; capture it outside a graph";
    if (!(flags & CAPSULE_HAS_OUTPUTS))
        return "it did not end well in the program either";
    if (options->module || options->kernel || options->grid[0] || options->block[0] || options->has_shared)
        return "see whether it runs unchanged";
    if (!(flags & CAPSULE_ALL_MEMORY))
        return "if it follows pointers stored in device memory, capture it with KHOOK_CAPTURE_MEMORY=all";
    return replay->result->relocated ? "its memory was relocated, and a pointer may have been missed"
                                     : "it may use memory that no documented call shows, such as the device heap";
}

static bool wait_and_check(struct replay *replay)
{
    struct replay_result *result = replay->result;
    const struct capsule_header *header = replay->capsule->header;
    CUresult status = CUDA_TRY(cuCtxSynchronize);
    if (status)
        return error_set(replay->error, "the kernel failed with %s, at %s addresses; %s", replay_driver_error(status),
                         result->relocated ? "relocated" : "the original", likely_cause(replay));
    /* The first difference is the one to show. */
    if (result->differs)
        return true;
    if (!data_check(&replay->data, &replay->options->tolerance, result->differences, replay->error))
        return false;
    for (uint32_t i = 0; header->flags & CAPSULE_HAS_OUTPUTS && i < header->region_count; i++)
        result->differs |= result->differences[i].wrong > 0;
    return true;
}

/* Its events go with the context. */
struct lap {
    CUevent start, end;
};

/* The ranges are those that runner.h asks for, so that `khook bench` gets CUPTI's times of the same launches. */
static bool queue_lap(struct replay *replay, const struct lap *lap, const char *range)
{
    nvtxRangePushA(range);
    bool queued = CUDA_DO(replay->error, cuEventRecord, lap->start, NULL) &&
                  launch_submit(&replay->launch, replay->error) &&
                  CUDA_DO(replay->error, cuEventRecord, lap->end, NULL);
    nvtxRangePop();
    return queued;
}

/* Cold and warm in turn, and all queued at once: emptying the cache keeps the GPU busy while the host runs ahead, so
 * the time between two events holds no wait for the host. */
static bool queue_laps(struct replay *replay, struct lap *cold, struct lap *warm)
{
    struct error *error = replay->error;
    int cache = 0;
    CUdeviceptr filler = 0;
    if (!CUDA_DO(error, cuDeviceGetAttribute, &cache, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, replay->options->device) ||
        !CUDA_DO(error, cuMemAlloc_v2, &filler, 2 * (size_t)cache))
        return false;
    for (uint64_t i = 0; i < replay->options->repeat; i++) {
        CUevent *events[] = {&cold[i].start, &cold[i].end, &warm[i].start, &warm[i].end};
        for (size_t which = 0; which < COUNT_OF(events); which++)
            if (!CUDA_DO(error, cuEventCreate, events[which], CU_EVENT_DEFAULT))
                return false;
    }
    for (uint64_t i = 0; i < replay->options->repeat; i++)
        if (!data_restore(&replay->data, error) ||
            !CUDA_DO(error, cuMemsetD8Async, filler, 0, 2 * (size_t)cache, NULL) ||
            !queue_lap(replay, &cold[i], "khook flushed 0 0") || !data_restore(&replay->data, error) ||
            !queue_lap(replay, &warm[i], "khook warm 0 0"))
            return false;
    return true;
}

static int by_value(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static bool read_laps(const struct replay *replay, const struct lap *laps, struct replay_times *times)
{
    uint64_t count = replay->options->repeat, *ns = memory_zeroed(count, sizeof *ns);
    bool read = true;
    for (uint64_t i = 0; read && i < count; i++) {
        float milliseconds = 0;
        read = CUDA_DO(replay->error, cuEventElapsedTime, &milliseconds, laps[i].start, laps[i].end);
        ns[i] = (uint64_t)(milliseconds * 1e6 + 0.5);
    }
    qsort(ns, count, sizeof *ns, by_value);
    *times = (struct replay_times){count, ns[0], ns[count / 2], ns[count - 1]};
    free(ns);
    return read;
}

static bool repeat(struct replay *replay)
{
    struct replay_result *result = replay->result;
    struct lap *cold = memory_zeroed(2 * replay->options->repeat, sizeof *cold), *warm = cold + replay->options->repeat;
    bool matched = !result->differs;
    bool done = data_keep_inputs(&replay->data, replay->error) && queue_laps(replay, cold, warm) &&
                wait_and_check(replay) && read_laps(replay, cold, &result->cold) &&
                read_laps(replay, warm, &result->warm);
    if (matched && result->differs)
        NOTE(replay, "the first launch matched and the last did not: the kernel's results vary");
    free(cold);
    return done;
}

static bool admit(struct replay *replay)
{
    uint32_t flags = replay->capsule->header->flags;
    if (flags & CAPSULE_TEXTURE && !replay->options->force)
        return error_set(replay->error, "an argument is the handle of a texture or surface, which cannot be replayed; "
                                        "if it is only a number that equals one, give --force");
    if (!(flags & CAPSULE_HAS_INPUTS))
        NOTE(replay, "captured during a stream capture, without memory: the kernel runs on zeros");
    else if (!(flags & CAPSULE_HAS_OUTPUTS))
        NOTE(replay, "the kernel failed or did not end in the program, so the capsule has no outputs");
    return capsule_verify(replay->capsule, replay->error);
}

bool replay_run(const struct capsule *capsule, const struct replay_options *options, struct replay_result *result,
                struct error *error)
{
    struct replay *replay = memory_zeroed(1, sizeof *replay);
    *result = (struct replay_result){0};
    result->differences = memory_zeroed(capsule->header->region_count, sizeof *result->differences);
    replay->capsule = capsule;
    replay->options = options;
    replay->result = result;
    replay->error = error;
    data_start(&replay->data, capsule);
    bool done = admit(replay) && set_up(replay) && launch_submit(&replay->launch, error) && wait_and_check(replay) &&
                (!options->repeat || repeat(replay));
    if (replay->context)
        CUDA_TRY(cuCtxSynchronize);
    space_free(&replay->space);
    if (replay->context)
        CUDA_TRY(cuDevicePrimaryCtxRelease_v2, options->device);
    data_free(&replay->data);
    free(replay);
    return done;
}

void replay_result_free(struct replay_result *result)
{
    for (size_t i = 0; i < result->notes.count; i++)
        free(result->notes.items[i]);
    free(result->notes.items);
    free(result->differences);
}

struct replay_times replay_times_in(const struct profile *profile, const struct capsule *capsule)
{
    struct totals totals = {0};
    for (size_t i = 0; i < profile->sites.count; i++) {
        const struct profile_site *site = profile->sites.items[i];
        if (site->kernel && strcmp(site->kernel->symbol, capsule->kernel) == 0 &&
            memcmp(site->grid, capsule->header->grid, sizeof site->grid) == 0 &&
            memcmp(site->block, capsule->header->block, sizeof site->block) == 0)
            totals_add(&totals, &site->totals);
    }
    struct replay_times times = {0};
    if (totals.timed)
        times = (struct replay_times){totals.timed, totals.min, totals_percentile(&totals, 0.5), totals.max};
    totals_free(&totals);
    return times;
}
