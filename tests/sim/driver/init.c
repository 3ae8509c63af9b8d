/* The driver's life in a process, and the calls that work before cuInit. */
#include "tests/sim/driver/call.h"

#include "tests/sim/driver/code.h"
#include "tests/sim/driver/ledger.h"
#include "tests/sim/driver/stream.h"
#include "tests/sim/switches.h"

#include <cupti_callbacks.h>
#include <dlfcn.h>
#include <pthread.h>

/* From this version a request for a newer API than the driver's own is refused. */
enum { FIRST_TO_REFUSE_NEWER = 13000 };

struct settings settings;
static _Atomic enum driver_state state;

static void read_switches(void)
{
    bool fast = switch_number("SIMGPU_FAST", 0);
    settings = (struct settings){
        .driver_version = machine_driver_version(),
        .init_error = (CUresult)switch_number("SIMGPU_INIT_ERROR", CUDA_SUCCESS),
        .fast = fast,
        .fail_on_violation = switch_choice("SIMGPU_VIOLATIONS", (const char *[]){"fail", "log", NULL}) == 0,
        .reuse_handles = switch_number("SIMGPU_REUSE_HANDLES", 1),
        .parameter_info = switch_number("SIMGPU_PARAM_INFO", 1),
        .kernel_as_function = switch_number("SIMGPU_KERNEL_AS_FUNCTION", 0),
        .teardown = switch_number("SIMGPU_TEARDOWN", 1),
        .merge_batches = switch_number("SIMGPU_MERGE_BATCHES", 1),
        .ledger_arguments = switch_number("SIMGPU_LEDGER_ARGUMENTS", 0),
        .ledger_executions = switch_number("SIMGPU_LEDGER_EXECUTIONS", !fast),
        .renumber_nodes = switch_number("SIMGPU_RENUMBER_NODES", 0),
        .launch_delay = switch_number("SIMGPU_LAUNCH_DELAY", fast ? 0 : 3000),
        .gap = switch_number("SIMGPU_GAP", fast ? 0 : 1000),
        .overlap = switch_number("SIMGPU_OVERLAP", 0),
        .queue_depth = switch_number("SIMGPU_QUEUE_DEPTH", 1024),
        .bypass_every = switch_number("SIMGPU_BYPASS_EVERY", 0),
        .bypass_route = switch_choice("SIMGPU_BYPASS_ROUTE", (const char *[]){"callback", "record", "no-id", NULL}),
    };
}

void settings_load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_switches);
}

enum driver_state driver_state(void)
{
    return state;
}

CUresult driver_check(void)
{
    enum driver_state now = state;
    if (now == DRIVER_READY)
        return CUDA_SUCCESS;
    return now == DRIVER_TORN_DOWN ? CUDA_ERROR_DEINITIALIZED : CUDA_ERROR_NOT_INITIALIZED;
}

static void tear_down(void)
{
    if (state == DRIVER_READY)
        state = DRIVER_TORN_DOWN;
}

static void enter_forked_child(void)
{
    state = DRIVER_FORKED;
}

static void start(void)
{
    if (settings.init_error != CUDA_SUCCESS || device_discover() == 0)
        return;
    ledger_open();
    names_load_durations();
    pthread_atfork(NULL, NULL, enter_forked_child);
    if (settings.teardown)
        atexit(tear_down);
    state = DRIVER_READY;
}

static bool call_into(const char *variable, const char *function)
{
    const char *path = switch_text(variable, NULL);
    if (!path)
        return true;
    void *library = dlopen(path, RTLD_NOW);
    void (*entry)(void) = library ? (void (*)(void))dlsym(library, function) : NULL;
    if (entry)
        entry();
    return entry != NULL;
}

static void load_guests(void)
{
    if (!call_into("SIMGPU_PLUGIN", "simgpu_plugin"))
        switch_refuse("SIMGPU_PLUGIN", dlerror());
    call_into("CUDA_INJECTION64_PATH", "InitializeInjection");
    tool_announce((struct resource_event){.id = CUPTI_CBID_RESOURCE_CU_INIT_FINISHED});
}

BEFORE_INIT CUresult sim_cuInit(unsigned flags)
{
    static pthread_once_t started = PTHREAD_ONCE_INIT;
    static pthread_once_t guests_loaded = PTHREAD_ONCE_INIT;
    static _Thread_local bool within_guest;
    if (flags)
        return CUDA_ERROR_INVALID_VALUE;
    pthread_once(&started, start);
    if (!within_guest && state != DRIVER_FORKED) {
        within_guest = true;
        pthread_once(&guests_loaded, load_guests);
        within_guest = false;
    }
    if (state == DRIVER_UNINITIALISED)
        return settings.init_error != CUDA_SUCCESS ? settings.init_error : CUDA_ERROR_NO_DEVICE;
    return driver_check();
}

BEFORE_INIT CUresult sim_cuDriverGetVersion(int *version)
{
    return ANSWER(version, settings.driver_version);
}

BEFORE_INIT CUresult sim_cuGetErrorName(CUresult error, const char **text)
{
    TRY(ANSWER(text, error_name(error)));
    return *text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

BEFORE_INIT CUresult sim_cuGetErrorString(CUresult error, const char **text)
{
    return sim_cuGetErrorName(error, text);
}

BEFORE_INIT CUresult sim_cuGetExportTable(const void **table, const CUuuid *id)
{
    GIVE(table, NULL);
    return CUDA_ERROR_NOT_SUPPORTED;
}

/* The newest version that is not too new. A function that has per-thread forms offers only those when asked for one. */
static CUdriverProcAddressQueryResult find_entry(const char *base, int version, bool per_thread, void **address)
{
    void *newest[2] = {NULL, NULL};
    bool exists[2] = {false, false};
    for (const struct entry_point *point = entry_points; point < entry_points + entry_point_count; point++) {
        if (point->version > settings.driver_version || strcmp(point->base, base) != 0)
            continue;
        bool form = point->flags & CALL_PER_THREAD;
        exists[form] = true;
        if (point->version <= version)
            newest[form] = point->address;
    }
    *address = newest[per_thread && exists[true]];
    if (*address)
        return CU_GET_PROC_ADDRESS_SUCCESS;
    return exists[false] ? CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
}

BEFORE_INIT CUresult sim_cuGetProcAddress_v2(const char *symbol, void **address, int version, cuuint64_t flags,
                                             CUdriverProcAddressQueryResult *status)
{
    if (!symbol || !address || flags > CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM)
        return CUDA_ERROR_INVALID_VALUE;
    if (version > settings.driver_version && settings.driver_version >= FIRST_TO_REFUSE_NEWER)
        return CUDA_ERROR_INVALID_VALUE;
    CUdriverProcAddressQueryResult found =
        find_entry(symbol, version, flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, address);
    GIVE(status, found);
    return CUDA_SUCCESS;
}

BEFORE_INIT CUresult sim_cuGetProcAddress(const char *symbol, void **address, int version, cuuint64_t flags)
{
    TRY(sim_cuGetProcAddress_v2(symbol, address, version, flags, NULL));
    return *address ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}
