#include "report/live/sampler.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "report/base/files.h"
#include "report/live/gpu_probe.h"
#include "report/read/input.h"
#include "report/read/liveness.h"
#include "report/read/records.h"

#define PERIOD_MICROSECONDS 250000 /* NVML's activity needs more than 100 ms between two samples */
#define EARLY_ROUNDS 40            /* so long, every round is written and looks for new GPUs */
#define ROUNDS_PER_WRITE 4

struct sampler {
    const char *folder;
    VECTOR(struct gpu_probe *) probes;
    bool has_nvml;
};

static pid_t child;

static void add_probe(struct sampler *sampler, const uint8_t uuid[16])
{
    for (size_t i = 0; i < sampler->probes.count; i++)
        if (memcmp(sampler->probes.items[i]->uuid, uuid, 16) == 0)
            return;
    struct gpu_probe *probe = memory_zeroed(1, sizeof *probe);
    char *path = gpu_series_path(sampler->folder, uuid);
    memcpy(probe->uuid, uuid, sizeof probe->uuid);
    gpu_series_read(&probe->series, path);
    gpu_probe_open(probe);
    VECTOR_PUSH(sampler->probes, probe);
    free(path);
}

/* Waits for any other sampler of this host to end. Without NVML, this one ends. */
static void take_turn(struct sampler *sampler, const struct records *records)
{
    char *lock = memory_format("%s/.sampler-%016" PRIx64, sampler->folder, liveness_place());
    char *beside = memory_format("%s/" FORMAT_BESIDE, sampler->folder);
    if (!nvml_load(records_fact(records, "library_path")))
        _exit(0);
    int descriptor = open(lock, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (descriptor >= 0)
        flock(descriptor, LOCK_EX);
    sampler->has_nvml = NVML(nvmlInit_v2);
    if (!sampler->has_nvml)
        _exit(0);
    mkdir(beside, 0700);
    free(lock);
    free(beside);
}

static void add_probes(struct sampler *sampler, const struct records *records)
{
    static struct format_pulse pulse;
    records_copy(records->pulse, &pulse, sizeof pulse);
    for (size_t i = 0; i < PULSE_DEVICES; i++) {
        if (!gpu_uuid_is_known(pulse.uuids[i]))
            continue;
        if (!sampler->has_nvml)
            take_turn(sampler, records);
        add_probe(sampler, pulse.uuids[i]);
    }
}

static void find_gpus(struct sampler *sampler)
{
    path_list paths = {0};
    input_list_recordings(sampler->folder, &paths);
    for (size_t i = 0; i < paths.count; i++) {
        struct records records;
        struct error ignored;
        if (!records_open(&records, paths.items[i], RECORDS_STATUS, &ignored))
            continue;
        if (liveness_is_local(&records) && liveness_of(&records) == ENDED_RUNNING)
            add_probes(sampler, &records);
        records_close(&records);
    }
    files_free_list(&paths);
}

static void sample(struct sampler *sampler, struct gpu_probe *probe, bool is_due)
{
    uint32_t errors = probe->series.xid_count;
    gpu_probe_sample(probe, sampler->folder);
    if (!probe->series.count || (!is_due && probe->series.xid_count == errors))
        return;
    char *path = gpu_series_path(sampler->folder, probe->uuid);
    gpu_series_write(&probe->series, path);
    free(path);
}

/* What is sent to the job's group is not meant for it, and a reader of the job's output must not wait for it. */
static void stand_aside(pid_t parent)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "khook-nvml");
    if (getppid() != parent)
        _exit(0);
    int nothing = open("/dev/null", O_RDWR);
    for (int descriptor = 0; descriptor <= STDERR_FILENO; descriptor++)
        dup2(nothing, descriptor);
}

void sampler_start(const char *folder)
{
    pid_t parent = getpid();
    child = fork();
    if (child != 0)
        return;
    stand_aside(parent);
    struct sampler sampler = {.folder = folder};
    for (uint64_t round = 0;; round += sampler.probes.count > 0) {
        bool is_due = round < EARLY_ROUNDS || round % ROUNDS_PER_WRITE == 0;
        if (is_due)
            find_gpus(&sampler);
        for (size_t i = 0; i < sampler.probes.count; i++)
            sample(&sampler, sampler.probes.items[i], is_due);
        usleep(PERIOD_MICROSECONDS);
    }
}

void sampler_stop(void)
{
    if (child > 0 && waitpid(child, NULL, WNOHANG) == 0)
        kill(child, SIGKILL);
    child = 0;
}
