#include "preload/python/torch.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>

#include "collector/base/debug.h"
#include "collector/base/notice.h"
#include "collector/base/state.h"
#include "collector/launch/step.h"
#include "common/step_labels.h"
#include "preload/python/autograd.h"
#include "preload/python/frames.h"
#include "preload/python/nest.h"
#include "preload/python/parts.h"
#include "preload/python/torch_origin.h"
#include "preload/python/torch_signature.h"
#include "preload/python/torch_values.h"

#define LONGEST_LABEL 256

enum { UNTRIED, TRIED, ATTACHED, EXITING };

static _Atomic int state;
static pthread_mutex_t callback_lock = PTHREAD_MUTEX_INITIALIZER;
/* Ranges start steps and place a backward pass, so their callback stays on between glimpses. */
static uint64_t operators_handle, ranges_handle;
static bool operators_are_off;

/* A step's label is no operator, so its numbers are dropped. */
static uint32_t signature_of_range(const char *name)
{
    char pattern[LONGEST_LABEL] = "";
    if (!step_note_range(STEP_BY_PYTORCH, name))
        return torch_range_signature(name);
    memcpy(pattern, name, strnlen(name, sizeof pattern - 1));
    step_label_pattern(pattern, pattern);
    return torch_range_signature(pattern);
}

static bool has_tensor(struct torch_span span)
{
    for (size_t i = 0; i < span.count; i++)
        if (span.values[i].tag == torch_abi.tag.tensor)
            return true;
    return false;
}

/* A boxed call hands over its whole stack, with its own values on top. */
static struct torch_span top_of(struct torch_span span, size_t count)
{
    return span.count > count ? (struct torch_span){span.values + span.count - count, count} : span;
}

/* Autograd's number for the node that an operator makes, or that a backward pass runs. It lies between the operator's
 * name, a std::variant, and its inputs. */
static int64_t sequence_of(const void *record)
{
    size_t offset = torch_abi.record_schema + torch_abi.string_size + sizeof(size_t);
    if (offset + sizeof(int64_t) != torch_abi.record_inputs)
        return PARTS_NO_SEQUENCE;
    return FIELD(int64_t, record, offset);
}

TORCH_START_CALLBACK(torch_start, torch_started);

/* PyTorch destroys the inputs as soon as this returns, before any kernel is launched, so they are copied now. */
void torch_started(const void *record)
{
    const char *schema = torch_schema(record);
    struct torch_span inputs = FIELD(struct torch_span, record, torch_abi.record_inputs);
    if (schema) {
        union torch_summary summary = torch_summarize(schema);
        if (summary.is_view)
            return;
        struct values *values =
            nest_open(SOURCE_TORCH, record, summary.signature, summary.signature ? NULL : torch_operator_signature);
        parts_begin_operator();
        if (values)
            torch_write_arguments(values, top_of(inputs, summary.argument_count), schema, summary);
        parts_place_operator(record, sequence_of(record));
    } else if (!torch_abi.record_is_async(record)) {
        autograd_note_record(record);
        /* An asynchronous range lasts until a collective completes, and encloses nothing. */
        uint32_t signature = 0;
        if (state_started())
            signature = signature_of_range(torch_abi.record_name(record));
        parts_begin_range(record, torch_abi.record_name(record), signature, sequence_of(record));
        struct values *values = nest_begin_range(record, signature, has_tensor(inputs));
        if (values)
            torch_write_values(values, inputs);
    }
}

static size_t result_count(const char *schema)
{
    struct torch_arguments results = torch_schema_results(schema);
    return (size_t)(results.end - results.begin) / torch_abi.argument_size;
}

static void write_outputs(const void *record, const char *schema)
{
    struct torch_vector outputs = FIELD(struct torch_vector, record, torch_abi.record_outputs);
    struct torch_span span = {outputs.begin, (size_t)(outputs.end - outputs.begin)};
    if (!span.count && result_count(schema))
        return; /* the operator threw */
    struct values *values = scope_outputs(record);
    if (values)
        torch_write_values(values, top_of(span, result_count(schema)));
}

static void torch_ended(const void *record, void *context)
{
    (void)context;
    const char *schema = torch_schema(record);
    if (schema) {
        if (torch_summarize(schema).is_view)
            return;
        if (torch_abi.record_outputs)
            write_outputs(record, schema);
        nest_close(record);
    } else if (!torch_abi.record_is_async(record)) {
        nest_end_range(record);
        parts_end_range(record);
    }
}

static void add_callbacks(void)
{
    struct torch_callback operators = {.start = (void (*)(void))torch_start,
                                       .end = torch_ended,
                                       .probability = 1,
                                       .needs_inputs = true,
                                       .needs_outputs = torch_abi.record_outputs != 0};
    struct torch_callback ranges = operators;
    operators.scopes[TORCH_SCOPE_FUNCTION] = true;
    ranges.scopes[TORCH_SCOPE_BACKWARD] = ranges.scopes[TORCH_SCOPE_USER] = true;
    operators_handle = torch_abi.add_callback(operators);
    ranges_handle = torch_abi.add_callback(ranges);
    operators_are_off = false;
}

static void remove_callbacks(void)
{
    torch_abi.remove_callback(operators_handle);
    torch_abi.remove_callback(ranges_handle);
    operators_handle = ranges_handle = 0;
}

/* PyTorch allows this at any time, which it does not promise of adding and removing. */
static void switch_operators(bool on)
{
    if (on && operators_are_off)
        torch_abi.reenable_callback(operators_handle);
    else if (!on && !operators_are_off)
        torch_abi.disable_callback(operators_handle);
    operators_are_off = !on;
}

static void follow_collector(void)
{
    bool wanted = state_describing() && state_settings()->shapes;
    if (wanted && !operators_handle)
        add_callbacks();
    else if (!wanted && operators_handle)
        remove_callbacks();
    if (operators_handle)
        switch_operators(state_naming());
}

void torch_follow_collector(void)
{
    if (!state_started())
        return;
    pthread_mutex_lock(&callback_lock);
    /* At exit PyTorch's own lists may be gone. */
    if (torch_attached())
        follow_collector();
    pthread_mutex_unlock(&callback_lock);
}

/* A child that was forked in the middle of a switch would wait for ever for PyTorch's lock on its callbacks. */
static void before_fork(void)
{
    pthread_mutex_lock(&callback_lock);
}

static void after_fork(void)
{
    pthread_mutex_unlock(&callback_lock);
}

bool torch_attached(void)
{
    return atomic_load_explicit(&state, memory_order_acquire) == ATTACHED;
}

static void note_exit(void)
{
    pthread_mutex_lock(&callback_lock);
    atomic_store(&state, EXITING);
    pthread_mutex_unlock(&callback_lock);
}

static int find_libtorch(struct dl_phdr_info *info, size_t size, void *path)
{
    (void)size;
    const char *slash = strrchr(info->dlpi_name, '/');
    const char *name = slash ? slash + 1 : info->dlpi_name;
    if (strncmp(name, "libtorch_cpu", strlen("libtorch_cpu")) != 0)
        return 0;
    *(const char **)path = info->dlpi_name;
    return 1;
}

void torch_attach(bool in_python)
{
    const char *path = NULL;
    int untried = UNTRIED;
    if (atomic_load(&state) != UNTRIED || !state_settings()->shapes || !dl_iterate_phdr(find_libtorch, &path) ||
        !atomic_compare_exchange_strong(&state, &untried, TRIED))
        return;
    void *library = dlopen(path, RTLD_NOLOAD | RTLD_LAZY);
    const char *unexpected = "the library's path";
    if (library)
        unexpected = torch_probe(library);
    if (unexpected) {
        dlerror();
        notice_tell("PyTorch's operators are not named: khook supports 2.4 and later, and here %s is not as it "
                    "expects",
                    unexpected);
        return;
    }
    if (in_python && frames_load())
        parts_start();
    torch_origin_listen(library);
    /* Registered after the probe made PyTorch's list of callbacks, so it runs before that list is destroyed. */
    atexit(note_exit);
    pthread_atfork(before_fork, after_fork, after_fork);
    DEBUG("adapter", "naming the operators of %s", path);
    atomic_store(&state, ATTACHED);
    torch_follow_collector();
}
