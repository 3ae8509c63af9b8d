/* Every backward pass from Python goes through the engine's method run_backward, which makes one task. A thread can ask
 * PyTorch for the number of the task that it is working on, but the caller never learns it. So a task with a new number
 * belongs to the one waiting call that has none yet. */
#include "preload/python/autograd.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "collector/base/debug.h"
#include "collector/base/loader.h"
#include "collector/base/notice.h"
#include "collector/base/state.h"
#include "collector/launch/range.h"
#include "preload/python/frames.h"
#include "preload/python/torch_abi.h"

enum { NO_TASK = -1, SLOT_OF_METHODS = 64 /* Py_tp_methods */, TAKES_KEYWORDS = 3 /* METH_VARARGS | METH_KEYWORDS */ };

/* One call of run_backward. */
struct pass {
    struct range_loan *ranges;
    struct frames_loan *frames;
    uint64_t thread;     /* PyTorch's number for the caller */
    struct pass *within; /* the pass that the caller was itself working for, as under checkpointing */
    atomic_bool ended;
    /* Under the lock. */
    struct pass *next;
    int task;
    unsigned users;
};

static PyObject *(*real_run_backward)(PyObject *engine, PyObject *arguments, PyObject *keywords);
static int (*current_task)(void);
static uint64_t (*current_thread)(void);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct pass *_Atomic waiting;

static __thread struct {
    struct pass *pass; /* whose ranges and frames this thread has borrowed */
    int task_plus_one; /* the last that it worked on */
    uint64_t forward_thread;
} working;

void autograd_note_record(const void *record)
{
    /* A node's record has the thread of its forward operator, after the outputs. Any other has 0. */
    if (!waiting || !torch_abi.record_outputs)
        return;
    uint64_t thread = FIELD(uint64_t, record, torch_abi.record_outputs + 3 * sizeof(void *));
    if (thread)
        working.forward_thread = thread;
}

/* Under the lock. */
static void release(struct pass *pass)
{
    if (!pass || --pass->users)
        return;
    free(pass->ranges);
    free(pass->frames);
    free(pass);
}

/* The only one with no task, of one thread or (0) of any; or NULL. Under the lock. */
static struct pass *only_new_pass(uint64_t thread)
{
    struct pass *found = NULL;
    for (struct pass *pass = waiting; pass; pass = pass->next) {
        if (pass->task != NO_TASK || (thread && pass->thread != thread))
            continue;
        if (found)
            return NULL;
        found = pass;
    }
    return found;
}

/* Of threads that have begun a pass at the same moment, it is the one that ran the forward pass. Under the lock. */
static struct pass *pass_of(int task)
{
    for (struct pass *pass = waiting; pass; pass = pass->next) {
        if (pass->task == task)
            return pass;
    }
    struct pass *pass = only_new_pass(0);
    if (!pass)
        pass = only_new_pass(working.forward_thread);
    if (pass)
        pass->task = task;
    return pass;
}

static void work_for(int task)
{
    uint64_t thread = current_thread();
    pthread_mutex_lock(&lock);
    struct pass *pass = task == NO_TASK ? NULL : pass_of(task);
    /* A caller does a part of its own task, and has its own ranges and frames. */
    if (pass && pass->thread == thread)
        pass = pass->within;
    if (pass)
        pass->users++;
    release(working.pass);
    pthread_mutex_unlock(&lock);
    working.pass = pass;
    working.task_plus_one = task + 1;
    range_borrow(pass ? pass->ranges : NULL);
    frames_borrow(pass ? pass->frames : NULL);
}

/* A pass's last callbacks, such as DistributedDataParallel's, run after its task is over and while the caller waits. */
static void follow_task(void)
{
    if ((!waiting && !working.pass) || !state_started())
        return;
    int saved = errno;
    int task = current_task();
    bool has_changed = task + 1 != working.task_plus_one;
    if (task == NO_TASK)
        has_changed = working.pass && working.pass->ended;
    if (has_changed)
        work_for(task);
    errno = saved;
}

static struct pass *begin_pass(void)
{
    struct pass *pass = calloc(1, sizeof *pass);
    if (!pass)
        return NULL;
    pass->ranges = range_lend();
    if (state_naming())
        pass->frames = frames_lend();
    pass->thread = current_thread();
    pass->within = working.pass;
    pass->task = NO_TASK;
    pass->users = 1;
    pthread_mutex_lock(&lock);
    if (pass->within)
        pass->within->users++;
    pass->next = waiting;
    waiting = pass;
    pthread_mutex_unlock(&lock);
    return pass;
}

static void end_pass(struct pass *pass)
{
    pthread_mutex_lock(&lock);
    if (waiting == pass)
        waiting = pass->next;
    for (struct pass *before = waiting; before; before = before->next) {
        if (before->next == pass)
            before->next = pass->next;
    }
    pass->ended = true;
    release(pass->within);
    release(pass);
    pthread_mutex_unlock(&lock);
}

static PyObject *run_backward(PyObject *engine, PyObject *arguments, PyObject *keywords)
{
    int saved = errno;
    struct pass *pass = state_started() ? begin_pass() : NULL;
    errno = saved;
    PyObject *result = real_run_backward(engine, arguments, keywords);
    /* In a child that was forked meanwhile, the lock may be held for ever. */
    if (pass && state_started())
        end_pass(pass);
    return result;
}

static bool find_queries(void *in_libtorch)
{
    Dl_info module;
    void *library = NULL;
    if (dladdr(in_libtorch, &module))
        library = dlopen(module.dli_fname, RTLD_NOLOAD | RTLD_LAZY);
    if (library) {
        current_task = loader_dlsym(library, "_ZN5torch8autograd25get_current_graph_task_idEv");
        current_thread = loader_dlsym(library, "_ZN2at14RecordFunction15currentThreadIdEv");
    }
    dlerror();
    return current_task && current_thread;
}

/* Python reads a method's function from this table at each call. Unlike a wrapper in Python, it leaves no trace in
 * tracebacks or for torch.compile. The copy goes through the kernel, and so fails if the table is read-only. */
static bool take_place_of(struct python_method *method)
{
    void *replacement = (void *)run_backward;
    struct peek peek;
    if (method->flags != TAKES_KEYWORDS || !find_queries((void *)method->function) || !peek_open(&peek))
        return false;
    real_run_backward = (void *)method->function;
    bool replaced = peek_bytes(&peek, &replacement, &method->function, sizeof replacement);
    peek_close(&peek);
    return replaced;
}

bool autograd_watch(const char *unused, PyObject *engine_type)
{
    (void)unused;
    struct python_method *method = py.PyType_GetSlot(engine_type, SLOT_OF_METHODS);
    if (!method)
        py.PyErr_Clear();
    while (method && method->name && strcmp(method->name, "run_backward") != 0)
        method++;
    if (method && method->name && take_place_of(method)) {
        range_before_use = follow_task;
        DEBUG("adapter", "autograd's threads borrow their callers' ranges and frames");
    } else {
        notice_tell("a backward pass is not counted in the ranges around it: this PyTorch's engine is not as expected");
    }
    return true;
}
