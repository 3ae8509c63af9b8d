/* Any bytes as a recording and, from the second magic word on, its file of samples. What is read goes through every
 * writer, the reproducers with sampled and with made-up contents, and the export to FlashInfer-Bench. */
#include <ftw.h>
#include <math.h>

#include "report/bench/flashinfer.h"
#include "report/repro/inputs.h"
#include "report/repro/python.h"
#include "report/repro/vary.h"
#include "tests/unit/exercise.h"

#define MOST_CASES 8

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void reproduce(struct profile *profile, const char *sample, const char *vary)
{
    struct plan plan;
    struct error error;
    plan_start(&plan, profile);
    if (plan_add_top(&plan, MOST_CASES, NULL, &error) && inputs_choose_samples(&plan, sample, &error) &&
        (!vary || vary_apply(&plan, vary, &error))) {
        inputs_prepare(&plan);
        for (struct repro_case **call = plan.cases.items; call < plan.cases.items + plan.cases.count; call++) {
            struct buffer code = {0};
            if ((*call)->form == FORM_TORCH || (*call)->form == FORM_TRITON)
                python_write(&code, PYTHON_SINGLE, call, 1, &(struct repro_options){.rtol = NAN, .atol = NAN});
            buffer_free(&code);
        }
    }
    plan_free(&plan);
}

static void use(struct profile *profile, const char *folder)
{
    static FILE *out;
    out = out ? out : fopen("/dev/null", "w");
    struct error error;
    exercise_analyze(profile);
    exercise_writers(profile, out);
    reproduce(profile, "median", NULL);
    reproduce(profile, "none", NULL);
    reproduce(profile, "median", "context=1,100");
    reproduce(profile, "median", "batch=1,5");
    flashinfer_export(profile, MOST_CASES, folder, out, &error);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *samples = size ? memmem(data + 1, size - 1, FORMAT_MAGIC, strlen(FORMAT_MAGIC)) : NULL;
    if (!samples)
        return 0;
    char folder[] = "/tmp/khook-fuzz-XXXXXX";
    if (!mkdtemp(folder))
        abort();
    char *path = memory_format("%s/a.khook", folder), *beside = memory_format("%s" FORMAT_SAMPLES_SUFFIX, path);
    exercise_write_sealed(path, data, (size_t)(samples - data));
    exercise_write_sealed(beside, samples, size - (size_t)(samples - data));
    struct error error;
    struct profile *profile = profile_create();
    if (recording_read(profile, path, &(struct input_options){0}, &error) == RECORDING_READ)
        use(profile, folder);
    profile_free(profile);
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    free(path);
    free(beside);
    return 0;
}
