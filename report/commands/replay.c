#include "report/replay/replay.h"

#include <limits.h>

#include "report/analyze/prepare.h"
#include "report/commands/command.h"
#include "report/commands/flags.h"
#include "report/read/input.h"

static bool read_extent(const struct invocation *invocation, const char *name, uint32_t *extent)
{
    const char *text = command_flag(invocation, name), *at = text;
    if (!text)
        return true;
    extent[1] = extent[2] = 1;
    for (int axis = 0; axis < 3; axis++) {
        char *end = NULL;
        unsigned long long number = strtoull(at, &end, 10);
        if (!number || number > UINT32_MAX || (*end && *end != ',' && *end != 'x'))
            break;
        extent[axis] = (uint32_t)number;
        if (!*end)
            return true;
        at = end + 1;
    }
    command_usage(invocation, "--%s: '%s' is not valid: expected X, X,Y or X,Y,Z, each above 0", name, text);
    return false;
}

static bool read_count(const struct invocation *invocation, const char *name, uint64_t most, uint64_t *number)
{
    if (!command_count(invocation, name, number))
        return false;
    if (*number > most)
        command_usage(invocation, "--%s is at most %llu", name, (unsigned long long)most);
    return *number <= most;
}

static bool read_tolerance(const struct invocation *invocation, struct tolerance *tolerance)
{
    const char *dtype = command_flag(invocation, "dtype");
    *tolerance = compare_usual_tolerance(dtype ? flags_choice(COMPARE_DTYPES, dtype) + 1 : COMPARE_BYTES);
    if (!dtype && (command_flag(invocation, "rtol") || command_flag(invocation, "atol"))) {
        command_usage(invocation, "a tolerance needs --dtype, since a capsule holds only bytes");
        return false;
    }
    return command_real(invocation, "rtol", &tolerance->relative) &&
           command_real(invocation, "atol", &tolerance->absolute);
}

static bool read_options(const struct invocation *invocation, struct replay_options *options)
{
    *options = (struct replay_options){.repeat = REPLAY_USUAL_REPEAT,
                                       .module = command_flag(invocation, "module"),
                                       .kernel = command_flag(invocation, "kernel"),
                                       .has_shared = command_flag(invocation, "shared"),
                                       .relocate = command_flag(invocation, "relocate"),
                                       .force = command_flag(invocation, "force")};
    uint64_t device = 0, shared = 0;
    bool valid = read_count(invocation, "repeat", REPLAY_MAX_REPEAT, &options->repeat) &&
                 read_count(invocation, "device", INT_MAX, &device) &&
                 read_count(invocation, "shared", INT_MAX, &shared) && read_extent(invocation, "grid", options->grid) &&
                 read_extent(invocation, "block", options->block) && read_tolerance(invocation, &options->tolerance);
    options->device = (int)device;
    options->shared = (uint32_t)shared;
    return valid;
}

static bool looks_like_capsule(const char *path)
{
    bool found = files_exists(path, CAPSULE_LAUNCH);
    for (enum capsule_image kind = 0; kind < CAPSULE_IMAGE_KINDS; kind++)
        found |= files_exists(path, capsule_image_file(kind));
    return found;
}

/* A run stands for its only capsule. */
static char *find_capsule(const char *path, struct error *error)
{
    if (path && looks_like_capsule(path))
        return memory_string(path);
    char *run = input_find_run(path, error), *found = NULL;
    if (!run) {
        error_set(error, "%s is neither a capsule nor a run; 'khook run --capture ID' makes capsules",
                  path ? path : input_default());
        return NULL;
    }
    path_list paths = {0};
    capsule_list(run, &paths);
    if (paths.count == 1)
        found = memory_string(paths.items[0]);
    else if (paths.count)
        error_set(error, "%s has %zu capsules; name one, such as %s", run, paths.count, paths.items[0]);
    else
        error_set(error, "%s has no capsule; 'khook run --capture ID' makes one", run);
    files_free_list(&paths);
    free(run);
    return found;
}

/* While the capsule lies in its run, the recording gives the time of all such launches. */
static struct replay_times times_in_program(const struct capsule *capsule)
{
    char *above = memory_format("%s/../..", capsule->folder);
    path_list recordings = {0};
    if (files_exists(above, CAPSULE_FOLDER))
        input_list_recordings(above, &recordings);
    struct error ignored;
    struct profile *profile = NULL;
    if (recordings.count)
        profile = prepare_run(above, &(struct input_options){.without_timeline = true}, &ignored);
    struct replay_times times = profile ? replay_times_in(profile, capsule) : (struct replay_times){0};
    profile_free(profile);
    files_free_list(&recordings);
    free(above);
    return times;
}

static int write_result(struct invocation *invocation, const struct capsule *capsule,
                        const struct replay_options *options, const struct replay_result *result)
{
    if (!command_output(invocation))
        return STATUS_FAILED;
    if (command_style(invocation).format == OUTPUT_JSON)
        replay_write_json(invocation->out, capsule, result, times_in_program(capsule));
    else
        replay_write_text(invocation->out, capsule, options, result, times_in_program(capsule));
    return result->differs ? STATUS_CHECK_FAILED : STATUS_OK;
}

static int run(struct invocation *invocation)
{
    struct replay_options options;
    if (!read_options(invocation, &options))
        return STATUS_USAGE;
    struct error error;
    struct capsule capsule = {0};
    struct replay_result result = {0};
    char *folder = find_capsule(invocation->operands.count ? invocation->operands.items[0] : NULL, &error);
    int status;
    if (folder && capsule_open(&capsule, folder, &error) && replay_run(&capsule, &options, &result, &error))
        status = write_result(invocation, &capsule, &options, &result);
    else
        status = command_fail(&error);
    replay_result_free(&result);
    capsule_close(&capsule);
    free(folder);
    return status;
}

static const struct flag flags[] = {
    {"repeat", "N", "how many cold and how many warm launches to time (20); 0 launches only once, for ncu"},
    {"module", "FILE", "try the kernel in this PTX file, cubin or fatbin on the same inputs"},
    {"kernel", "NAME", "the mangled name of the kernel to try, if it is another"},
    {"grid", "X,Y,Z", "another grid"},
    {"block", "X,Y,Z", "another block"},
    {"shared", "BYTES", "another size of dynamic shared memory"},
    {"dtype", COMPARE_DTYPES, "compare the outputs as such numbers, not exactly"},
    {"rtol", "X", "the relative tolerance; by default that of torch.testing.assert_close"},
    {"atol", "X", "the absolute tolerance, likewise"},
    {"device", "N", "the GPU to use (0)"},
    {"relocate", NULL, "move the memory even where its original addresses are free"},
    {"force", NULL, "replay though an argument equals the handle of a texture"},
    {"format", "text|json", "the form of the output; by default the extension of -o, or text"},
    {0},
};

const struct command command_replay = {
    .name = "replay",
    .operands = "[CAPSULE]",
    .summary = "run a captured launch alone, time it and check its outputs",
    .details = "'khook run --capture ID' makes capsules. A run with only one stands for it. The status is 3 when the "
               "outputs differ from the captured ones.",
    .max_operands = 1,
    .flags = flags,
    .shares = SHARES_OUTPUT,
    .run = run,
};
