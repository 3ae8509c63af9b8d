/* Records the probe's launches as any program's would be. The recording tells which CUPTI and unwinder the library
 * chose, and whether times came. */
#include <string.h>

#include "report/doctor/trial.h"

/* What the library said. It speaks only of what went wrong. */
static const char *timer_notice(const struct profile *profile)
{
    for (size_t i = 0; i < profile->warnings.count; i++)
        if (strcasestr(profile->warnings.items[i], "cupti"))
            return profile->warnings.items[i];
    return NULL;
}

static struct totals kernel_totals(const struct profile *profile)
{
    struct totals all = {0};
    for (size_t i = 0; profile && i < profile->sites.count; i++) {
        const struct profile_site *site = profile->sites.items[i];
        all.launched += site->kind == SITE_KERNEL ? totals_count(&site->totals) : 0;
        all.timed += site->kind == SITE_KERNEL ? site->totals.timed : 0;
    }
    return all;
}

bool trial_judge_timer(struct doctor *doctor, const struct trial *trial, const char *topic)
{
    struct totals totals = kernel_totals(trial->profile);
    const char *path = profile_fact(trial->recorded, "cupti_path"), *notice = timer_notice(trial->profile);
    bool all_timed = totals.timed && totals.timed == totals.launched;
    if (all_timed && doctor->settings->timer == TIMER_WANTED_EVENTS)
        doctor_say(doctor, GRADE_OK, topic, "CUDA events, as KHOOK_TIMER asks, timed the test launches");
    else if (all_timed && trial->recorded->timer == TIMER_CUPTI)
        doctor_say(doctor, GRADE_OK, topic, "CUPTI timed the test launches: %s", path);
    else if (notice && path && !strstr(notice, path))
        doctor_say(doctor, GRADE_WARNING, topic, "%s: %s", path, notice);
    else if (notice)
        doctor_say(doctor, GRADE_WARNING, topic, "%s", notice);
    else
        doctor_say(doctor, GRADE_WARNING, topic, "%s gave times for %llu of %llu test launches",
                   path ? path : "the event timer", (unsigned long long)totals.timed,
                   (unsigned long long)totals.launched);
    bool works = doctor->remarks.items[doctor->remarks.count - 1].grade == GRADE_OK;
    const char *version = profile_fact(trial->recorded, "cupti_version");
    if (works && version && strtoul(version, NULL, 10) < CUPTI_FIRST_SAFE_TO_STOP)
        doctor_say(doctor, GRADE_NOTE, "stopping",
                   "this CUPTI is older than 13.0 Update 1 and can deadlock when it is switched off, so khook leaves "
                   "it on outside a window, at its full overhead");
    return works;
}

/* The newest CUPTI that is not newer than the driver knows every GPU that the driver does. */
static void mend_cupti(struct doctor *doctor, const char *otherwise)
{
    int major = doctor->driver_version / 1000, minor = doctor->driver_version % 1000 / 10;
    const char *folder = major == 12 ? "cuda_cupti" : arena_format(&doctor->arena, "cu%d", major);
    doctor_mend(doctor,
                "%sFetch the CUPTI that suits this driver. With no network, fetch it elsewhere, copy the one "
                "file libcupti.so.%d here, and set the variable to its path.",
                otherwise, major);
    doctor_command(doctor, "pip install --target ~/cupti 'nvidia-cuda-cupti%s<%d.%d'", major == 12 ? "-cu12" : "",
                   major, minor + 1);
    doctor_command(doctor, "export KHOOK_CUPTI=~/cupti/nvidia/%s/lib/libcupti.so.%d", folder, major);
}

static void check_unwinder(struct doctor *doctor, const struct trial *trial)
{
    const char *unwinder = profile_fact(trial->recorded, "unwinder");
    if (unwinder) {
        doctor_say(doctor, GRADE_OK, "stacks", "%s", unwinder);
        return;
    }
    doctor_say(doctor, doctor->settings->stacks == STACKS_ALL ? GRADE_WARNING : GRADE_NOTE, "stacks",
               "no libunwind, so glibc's slower unwinder is used, which matters only with KHOOK_STACKS=all");
    doctor_mend(doctor, "Install it, or with no network copy libunwind.so.8 into a folder on LD_LIBRARY_PATH.");
    doctor_command(doctor, "sudo apt-get install libunwind8");
}

static void report_unseen(struct doctor *doctor, const char *what)
{
    doctor_say(doctor, GRADE_FAILURE, "recording", "with the library preloaded, %s", what);
    doctor_mend(doctor, "If the loader has no complaint about the library, and no clash is listed, this is a fault in "
                        "khook: report it with this output.");
    doctor_command(doctor, "ldd %s", doctor_quote(doctor, doctor->library));
}

static const char *trouble_of(struct doctor *doctor, const struct trial *trial)
{
    const char *error = trial_answer(trial, "error");
    if (trial->mishap || !error)
        return trial->mishap;
    return arena_format(&doctor->arena, "got error %s in %s", error, trial_answer(trial, "step"));
}

/* The probe works alone and not with the library. If it works with events, CUPTI is to blame. */
static void blame(struct doctor *doctor, const char *trouble)
{
    struct trial trial;
    doctor_progress(doctor, "trying again without CUPTI");
    trial_run(doctor, &trial, TRIAL_WITH_EVENTS, NULL);
    if (!trouble_of(doctor, &trial) && kernel_totals(trial.profile).timed) {
        doctor_say(doctor, GRADE_FAILURE, "timer", "with CUPTI, a test program %s", trouble);
        mend_cupti(doctor, "KHOOK_TIMER=events works here, but its times include launch gaps. ");
        check_unwinder(doctor, &trial);
    } else {
        report_unseen(doctor, arena_format(&doctor->arena, "a test program %s", trouble));
    }
    trial_free(&trial);
}

static void mend_timer(struct doctor *doctor, const struct trial *trial)
{
    if (trial->recorded->timer != TIMER_NONE) {
        mend_cupti(doctor, "");
        return;
    }
    doctor_mend(doctor, "Run the program without the other tool, or time it with CUDA events:");
    doctor_command(doctor, "export KHOOK_TIMER=events");
}

/* The usual PyTorch machine has no CUPTI but PyTorch's, and its owner need not fetch another. */
static void excuse_timer(struct doctor *doctor)
{
    for (size_t i = 0; i < doctor->remarks.count; i++) {
        struct remark *remark = &doctor->remarks.items[i];
        if (strcmp(remark->topic, "timer") == 0 && remark->grade > GRADE_NOTE)
            *remark =
                (struct remark){GRADE_NOTE, remark->topic,
                                arena_format(&doctor->arena, "only outside PyTorch: %s", remark->text), NULL, NULL};
    }
}

void doctor_check_recording(struct doctor *doctor)
{
    struct trial trial;
    if (!doctor->gpu_works || !doctor->library)
        return;
    doctor_progress(doctor, "recording a test launch");
    trial_run(doctor, &trial, TRIAL_RECORDED, NULL);
    const char *trouble = trouble_of(doctor, &trial);
    if (trouble) {
        blame(doctor, trouble);
    } else if (!kernel_totals(trial.profile).launched) {
        report_unseen(doctor, "the test launches were not recorded");
    } else {
        if (!trial_judge_timer(doctor, &trial, "timer"))
            mend_timer(doctor, &trial);
        check_unwinder(doctor, &trial);
    }
    if (doctor->program && doctor->torch_is_timed)
        excuse_timer(doctor);
    trial_free(&trial);
}
