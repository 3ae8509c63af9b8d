/* Starts the adapters at the right moments. In Python an audit hook sees the imports, so PyTorch is probed before the
 * program can have set a dispatch mode or a profiler. Elsewhere it is probed when CUDA starts. */
#include <errno.h>
#include <stdlib.h>

#include "collector/base/define.h"
#include "collector/base/state.h"
#include "preload/python/autograd.h"
#include "preload/python/cpython.h"
#include "preload/python/engine.h"
#include "preload/python/frames.h"
#include "preload/python/parts_tree.h"
#include "preload/python/torch.h"
#include "preload/python/torch_object.h"
#include "preload/python/triton.h"

/* The loader resolves this, to NULL in a process without Python, which thus pays for no look-up. */
extern int PySys_AddAuditHook(int (*hook)(const char *event, PyObject *arguments, void *data), void *data)
    __attribute__((weak, visibility("default")));

static bool found_torch(const char *unused, PyObject *tensor_type)
{
    (void)unused;
    torch_attach(true);
    torch_object_set_tensor_type(tensor_type);
    return true;
}

static bool found_module_class(const char *unused, PyObject *module_class)
{
    (void)unused;
    parts_tree_set_module_class(module_class);
    return true;
}

static bool found_fact(const char *name, PyObject *value)
{
    const char *text = cpython_text(value);
    if (text && *text)
        define_fact(name, text);
    return true;
}

/* Python tells of an import before it happens, not after. So at each import and exec, khook looks whether a global that
 * it waits for has appeared, and acts once. An action returns false when it leaves an exception for the program. */
static struct {
    const char *module, *global;
    bool (*act)(const char *word, PyObject *value);
    const char *word;
    atomic_bool done;
} watches[] = {
    {"sys", "executable", found_fact, "python", false},
    {"torch._C", "TensorBase", found_torch, NULL, false},
    {"torch._C", "_ImperativeEngine", autograd_watch, NULL, false},
    {"torch.version", "__version__", found_fact, "torch_version", false},
    {"triton", "__version__", found_fact, "triton_version", false},
    {"triton.backends", "backends", triton_call_shim, "watch_triton", false},
    {"torch._inductor.runtime.triton_heuristics", "TritonCompileResult", triton_call_shim, "watch_inductor", false},
    {"torch._dynamo.eval_frame", "skip_code", triton_call_shim, "hide_from_dynamo", false},
    {"torch.nn.modules.module", "Module", found_module_class, NULL, false},
    {"vllm.v1.worker.gpu_worker", "Worker", engine_watch, "vllm", false},
    {"sglang.srt.managers.scheduler", "Scheduler", engine_watch, "sglang", false},
};

/* Set once Python begins to import PyTorch: from then on, the start of CUDA must not probe a half-loaded library. */
static atomic_bool torch_is_imported;

static bool run_watches(void)
{
    if (!torch_is_imported && cpython_global("torch", "__name__"))
        torch_is_imported = true;
    for (size_t i = 0; i < sizeof watches / sizeof *watches; i++) {
        PyObject *value = watches[i].done ? NULL : cpython_global(watches[i].module, watches[i].global);
        if (value && !atomic_exchange(&watches[i].done, true) && !watches[i].act(watches[i].word, value))
            return false;
    }
    return true;
}

static int audit(const char *event, PyObject *arguments, void *data);

static struct python_allocator program_allocator;

/* An entry in Python's list of hooks is {next, function, data}, and no block from malloc() is shorter. */
static void release_hook_entry(void *context, void *block)
{
    if (block && ((void **)block)[1] == (void *)audit) {
        py.PyMem_SetAllocator(PYTHON_RAW_DOMAIN, &program_allocator);
        free(block);
    } else {
        program_allocator.release(context, block);
    }
}

/* The hook's entry was allocated before `python -X dev` or PYTHONMALLOC=debug put a checking allocator in place, and
 * that one would abort the program when Python frees the entry at exit. The plain allocator has no context. */
static void spare_debug_allocator(void)
{
    py.PyMem_GetAllocator(PYTHON_RAW_DOMAIN, &program_allocator);
    if (!program_allocator.context)
        return;
    struct python_allocator filter = program_allocator;
    filter.release = release_hook_entry;
    py.PyMem_SetAllocator(PYTHON_RAW_DOMAIN, &filter);
}

static int audit(const char *event, PyObject *arguments, void *data)
{
    (void)arguments;
    (void)data;
    if ((event[0] == 'i' && strcmp(event, "import") == 0) || (event[0] == 'e' && strcmp(event, "exec") == 0)) {
        int saved = errno;
        bool go_on = run_watches();
        errno = saved;
        return go_on ? 0 : -1;
    }
    if (event[0] == 'c' && strcmp(event, "cpython._PySys_ClearAuditHooks") == 0)
        spare_debug_allocator();
    return 0;
}

static void collector_changed(bool describing)
{
    static bool looked_for_python;
    int saved = errno;
    if (describing && !looked_for_python) {
        looked_for_python = true;
        /* A program that embeds Python may have loaded it after the constructor ran. */
        if (state_settings()->stacks != STACKS_OFF && cpython_load())
            frames_start();
    }
    if (describing && !torch_is_imported)
        torch_attach(false);
    torch_follow_collector();
    errno = saved;
}

__attribute__((constructor)) static void python_start(void)
{
    int saved = errno;
    if (PySys_AddAuditHook && cpython_load())
        PySys_AddAuditHook(audit, NULL);
    state_listen(collector_changed);
    errno = saved;
}
