/* Loading, ownership and plain queries. Nothing happens until the first call, since every child process loads this. */
#include "tests/sim/cupti/library.h"

#include "tests/sim/cupti/names.h"
#include "tests/sim/switches.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>

enum { DEFAULT_12 = 28, DEFAULT_13 = 130001, DRIVER_13 = 13000, MAX_FRAMES = 64 };

struct settings settings;
const struct driver_services *driver;
_Thread_local int flush_forbidden;

static _Atomic bool watched_was_refused;

static const char *file_of(const void *address)
{
    Dl_info info;
    return dladdr(address, &info) && info.dli_fname ? basename(info.dli_fname) : "";
}

static void read_switches(void)
{
    static const char *const modes[] = {"working", "absent", "refusing", "silent", "held", "crashing", NULL};
    static const char *const damages[] = {"all", "zero", "reversed", "unknown", "tail", NULL};
    bool is_12 = strstr(file_of((void *)read_switches), ".so.12");
    settings = (struct settings){
        .mode = switch_choice("SIMGPU_CUPTI", modes),
        .version = (uint32_t)switch_number("SIMGPU_CUPTI_VERSION", is_12 ? DEFAULT_12 : DEFAULT_13),
        .watched = switch_text("SIMGPU_WATCH", "libkhook"),
        .first_id = (uint32_t)switch_number("SIMGPU_CUPTI_FIRST_ID", 1),
        .id_step = (uint32_t)switch_number("SIMGPU_CUPTI_ID_STEP", 1),
        .symbols = switch_number("SIMGPU_CUPTI_SYMBOLS", 1),
        .driver_callbacks = switch_number("SIMGPU_CUPTI_NESTED_CALLBACKS", 1),
        .shuffle = switch_number("SIMGPU_CUPTI_SHUFFLE", 0),
        .late_copies = switch_number("SIMGPU_CUPTI_LATE_COPIES", 0),
        .late_ends = switch_number("SIMGPU_CUPTI_LATE_ENDS", 0),
        .stale_graph_ids = switch_number("SIMGPU_CUPTI_STALE_GRAPH_IDS", 0),
        .damage = switch_choice("SIMGPU_CUPTI_DAMAGE", damages),
        .damage_every = switch_number("SIMGPU_CUPTI_DAMAGE_EVERY", 0),
        .drop_every = switch_number("SIMGPU_CUPTI_DROP_EVERY", 0),
        .early_every = switch_number("SIMGPU_CUPTI_EARLY_EVERY", 0),
        .zero_after = switch_number("SIMGPU_CUPTI_ZERO_AFTER", 0),
        .stop_after = switch_number("SIMGPU_CUPTI_STOP_AFTER", 0),
        .leak_after = switch_number("SIMGPU_CUPTI_LEAK_AFTER", 0),
        .step_after = switch_number("SIMGPU_CUPTI_STEP_AFTER", 0),
        .step_ns = (int64_t)switch_number("SIMGPU_CUPTI_STEP", 0),
    };
}

void settings_load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_switches);
    if (settings.mode == MODE_CRASHING)
        abort();
}

static void find_driver(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    const struct driver_services *(*services)(void) =
        library ? (__typeof__(services))dlsym(library, "simgpu_services") : NULL;
    driver = services ? services() : NULL;
}

bool library_is_watched(const void *address)
{
    return strstr(file_of(address), settings.watched);
}

CUptiResult library_begin(const char *function, const void *caller)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    settings_load();
    pthread_once(&once, find_driver);
    if (!driver)
        return settings.version >= CUPTI_13_0 ? CUPTI_ERROR_UNKNOWN : CUPTI_ERROR_NOT_INITIALIZED;
    driver->count_call(function);
    if (simgpu_observe_call)
        simgpu_observe_call(function);
    if (driver->state() == DRIVER_FORKED) {
        if (library_is_watched(caller))
            driver->violation("%s was called in a child forked after cuInit", function);
        return CUPTI_ERROR_NOT_INITIALIZED;
    }
    bool too_old = settings.version >= CUPTI_13_0 && driver->version() < DRIVER_13;
    return too_old || settings.mode == MODE_REFUSING || settings.mode == MODE_ABSENT ? CUPTI_ERROR_NOT_INITIALIZED
                                                                                     : CUPTI_SUCCESS;
}

CUptiResult library_begin_set_up(const char *function, const void *caller)
{
    static const struct tool tool = {callbacks_entered, callbacks_left, callbacks_resource, records_executed,
                                     callbacks_new_correlation};
    TRY(library_begin(function, caller));
    bool watched = library_is_watched(caller);
    if (watched && driver->state() == DRIVER_UNINITIALISED)
        driver->violation("%s was called before cuInit", function);
    if (watched && watched_was_refused && strncmp(function, "cuptiSubscribe", strlen("cuptiSubscribe")) != 0)
        driver->violation("%s was called after the subscription had been refused", function);
    if (driver->attach(&tool))
        return CUPTI_SUCCESS;
    if (watched)
        driver->violation("%s was called in a second copy of CUPTI", function);
    return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
}

void library_note_refusal(const void *caller)
{
    if (library_is_watched(caller))
        watched_was_refused = true;
}

/* The watched library may pass another's call on. The call is its own when only the C library lies beneath it. */
static bool watched_calls_for_itself(void)
{
    void *frames[MAX_FRAMES];
    int count = backtrace(frames, MAX_FRAMES);
    int at = 0;
    while (at < count && strstr(file_of(frames[at]), "libcupti"))
        at++;
    int first = at;
    while (at < count && library_is_watched(frames[at]))
        at++;
    const char *beneath = at < count ? file_of(frames[at]) : "libc.so";
    return at > first && (strstr(beneath, "libc.so") || strstr(beneath, "libpthread") || strstr(beneath, "ld-linux"));
}

CUptiResult cuptiFinalize(void)
{
    BEGIN();
    if (watched_calls_for_itself())
        driver->violation("cuptiFinalize was called: later users of CUPTI may crash or get no records");
    activity_reset();
    callbacks_reset();
    buffers_reset();
    delivery_reset();
    records_reset();
    kernel_names_reset();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
    settings_load();
    if (!version)
        return CUPTI_ERROR_INVALID_PARAMETER;
    *version = settings.version;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **text)
{
    if (!text)
        return CUPTI_ERROR_INVALID_PARAMETER;
    *text = result == CUPTI_SUCCESS ? "CUPTI_SUCCESS" : names_error(result);
    return *text ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiGetErrorMessage(CUptiResult result, const char **text)
{
    return cuptiGetResultString(result, text);
}

CUptiResult cuptiGetLastError(void)
{
    return CUPTI_SUCCESS;
}

static CUptiResult found(bool success)
{
    return success ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiGetContextId(CUcontext context, uint32_t *id)
{
    BEGIN();
    uint32_t device;
    return id && context && driver->context_ids(context, id, &device) ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_CONTEXT;
}

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t *device)
{
    BEGIN();
    uint32_t id;
    return found(device && driver->context_ids(context, &id, device));
}

CUptiResult cuptiGetStreamIdEx(CUcontext context, CUstream stream, uint8_t per_thread, uint32_t *id)
{
    BEGIN();
    return id && driver->stream_id(context, stream, per_thread, id) ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_STREAM;
}

CUptiResult cuptiGetStreamId(CUcontext context, CUstream stream, uint32_t *id)
{
    return cuptiGetStreamIdEx(context, stream, 0, id);
}

CUptiResult cuptiGetGraphId(CUgraph graph, uint32_t *id)
{
    BEGIN();
    return found(driver->graph_id(graph, id));
}

CUptiResult cuptiGetGraphExecId(CUgraphExec exec, uint32_t *id)
{
    BEGIN();
    return settings.version < CUPTI_12_4 ? CUPTI_ERROR_NOT_SUPPORTED : found(driver->exec_id(exec, id));
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t *id)
{
    BEGIN();
    return found(driver->node_id(node, id));
}
