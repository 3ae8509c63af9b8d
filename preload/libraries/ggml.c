/* Describes the operators of ggml's CUDA back end, which llama.cpp runs on. They are C++ functions whose parameters
 * change between releases. So when the back end starts, khook reads their names from the library's own imports, and
 * redirects each one that it can pass on. docs/concepts/programs.md lists the arguments. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "collector/base/notice.h"
#include "preload/libraries/ggml_symbol.h"
#include "preload/libraries/ggml_tensor.h"
#include "preload/libraries/imports.h"
#include "preload/libraries/model_part.h"

static const struct library GGML_LIBRARY = {
    "libggml-cuda", 0, INT_MAX, SOURCE_GGML, {GGML_QUERIES(LIBRARY_QUERY_NAME)}};
#define GGML_STATUS void *
#define GGML_VERSIONS(...) /* its symbols have none */

#define MAX_FUNCTIONS 256
#define MAX_INPUTS 12

/* A caller that passes fewer leaves the rest undefined, and the function that gets them ignores them. */
#define PARAMETERS void *a, void *b, void *c, void *d, void *e, void *f, void *g, void *h
#define ARGUMENTS a, b, c, d, e, f, g, h
typedef void *any_function(PARAMETERS);

static struct function {
    any_function *real;
    struct ggml_library *library;
    struct ggml_symbol symbol;
    bool is_product;
    _Atomic uint32_t signatures[MAX_INPUTS + 1]; /* by the number of inputs */
} functions[MAX_FUNCTIONS];

/* How ggml_cuda_mm_fusion_args_host begins. */
struct fusion {
    const struct ggml_tensor *bias, *gate;
};

struct call {
    uint32_t count;
    const struct ggml_tensor *inputs[MAX_INPUTS], *result;
};

enum { PRODUCT_WEIGHTS, PRODUCT_DATA, PRODUCT_IDS, PRODUCT_GATE, PRODUCT_BIAS, PRODUCT_INPUTS };

/* Of the kernels for a product, whose parameters begin with the two factors and the experts' numbers. */
static bool is_product(const struct ggml_symbol *symbol)
{
    static const uint8_t START[] = {GGML_OTHER, GGML_INPUT, GGML_INPUT, GGML_INPUT, GGML_RESULT};
    return strncmp(symbol->name, "mul_mat", strlen("mul_mat")) == 0 && symbol->count >= sizeof START &&
           memcmp(symbol->parameters, START, sizeof START) == 0;
}

static void gather_product(struct call *call, const struct ggml_symbol *symbol, void *const *arguments)
{
    *call = (struct call){PRODUCT_INPUTS, {arguments[1], arguments[2], arguments[3]}, arguments[4]};
    for (int i = 0; i < symbol->count; i++) {
        const struct fusion *fusion = arguments[i];
        if (symbol->parameters[i] == GGML_FUSION && fusion) {
            call->inputs[PRODUCT_GATE] = fusion->gate;
            call->inputs[PRODUCT_BIAS] = fusion->bias;
        }
    }
}

static bool is_result(const struct ggml_symbol *symbol, void *const *arguments, const struct ggml_tensor *tensor)
{
    for (int i = 0; i < symbol->count; i++) {
        if (symbol->parameters[i] == GGML_RESULT && arguments[i] &&
            (tensor == arguments[i] || tensor->viewed == arguments[i]))
            return true;
    }
    return false;
}

static void add_input(struct call *call, const struct ggml_tensor *tensor)
{
    if (call->count < MAX_INPUTS)
        call->inputs[call->count++] = tensor;
}

/* A function either names its inputs, or takes nodes that it fuses: their inputs are then its own, but for those that
 * one node hands to the next. */
static void gather(struct call *call, const struct ggml_symbol *symbol, void *const *arguments)
{
    bool names_inputs = memchr(symbol->parameters, GGML_INPUT, symbol->count);
    for (int i = 0; i < symbol->count; i++) {
        const struct ggml_tensor *tensor = arguments[i];
        if (symbol->parameters[i] == GGML_INPUT && tensor)
            add_input(call, tensor);
        if (symbol->parameters[i] != GGML_RESULT || !tensor)
            continue;
        call->result = tensor;
        for (int k = 0; !names_inputs && k < GGML_MAX_SOURCES; k++) {
            if (tensor->sources[k] && !is_result(symbol, arguments, tensor->sources[k]))
                add_input(call, tensor->sources[k]);
        }
    }
}

static bool is_sound(const struct call *call)
{
    for (uint32_t i = 0; i < call->count; i++) {
        if (call->inputs[i] && !ggml_tensor_is_sound(call->inputs[i]))
            return false;
    }
    return call->result && ggml_tensor_is_sound(call->result);
}

/* One product has several kernels, chosen by its sizes, so all of them get the name of ggml's own operation. */
static uint32_t define_signature(const struct function *function, const struct call *call)
{
    static const char *const OF_PRODUCT[] = {"src0", "src1", "ids", "gate", "bias"};
    static const char *const OF_OTHERS[MAX_INPUTS] = {"src0", "src1", "src2", "src3", "src4",  "src5",
                                                      "src6", "src7", "src8", "src9", "src10", "src11"};
    const char *names[MAX_INPUTS + 1], *own = function->symbol.name;
    memcpy(names, function->is_product ? OF_PRODUCT : OF_OTHERS, call->count * sizeof *names);
    names[call->count] = "out";
    if (function->is_product)
        own = call->inputs[PRODUCT_IDS] ? "mul_mat_id" : "mul_mat";
    char name[sizeof function->symbol.name + sizeof "ggml::"];
    snprintf(name, sizeof name, "ggml::%s", own);
    return scope_signature(&(struct scope_signature){
        .source = SOURCE_GGML, .name = name, .arguments = names, .argument_count = call->count + 1});
}

static uint32_t signature_of(struct function *function, const struct call *call)
{
    uint32_t form = function->is_product ? call->inputs[PRODUCT_IDS] != NULL : call->count;
    uint32_t signature = atomic_load_explicit(&function->signatures[form], memory_order_relaxed);
    if (!signature) {
        signature = define_signature(function, call);
        function->signatures[form] = signature;
    }
    return signature;
}

static uint16_t module_of(const struct function *function, const struct call *call)
{
    if (function->is_product)
        return model_parts_joined(ggml_tensor_module(call->inputs[PRODUCT_GATE]),
                                  ggml_tensor_module(call->inputs[PRODUCT_WEIGHTS]));
    uint16_t module = 0;
    for (uint32_t i = 0; !module && i < call->count; i++)
        module = ggml_tensor_module(call->inputs[i]);
    return module;
}

/* The scope's token is `arguments`. */
static bool open_scope(struct function *function, void *const *arguments)
{
    struct call call = {0};
    if (function->is_product)
        gather_product(&call, &function->symbol, arguments);
    else
        gather(&call, &function->symbol, arguments);
    uint32_t signature = is_sound(&call) ? signature_of(function, &call) : 0;
    struct values *values = signature ? scope_open(SOURCE_GGML, arguments, signature, NULL) : NULL;
    if (!values)
        return false;
    for (uint32_t i = 0; i < call.count; i++)
        ggml_tensor_write(values, function->library, call.inputs[i]);
    ggml_tensor_write(values, function->library, call.result);
    scope_set_module(arguments, module_of(function, &call));
    return true;
}

/* An operator that picks one of several variants calls that one as an operator too. */
static __thread bool is_inside;

static void *run(struct function *function, void *const arguments[GGML_MAX_PARAMETERS])
{
    bool opened = !is_inside && state_naming() && open_scope(function, arguments);
    is_inside |= opened;
    void *result = function->real(arguments[0], arguments[1], arguments[2], arguments[3], arguments[4], arguments[5],
                                  arguments[6], arguments[7]);
    if (opened) {
        is_inside = false;
        scope_close(arguments);
    }
    return result;
}

// clang-format off
#define SIXTEEN(X, high) X(high##0) X(high##1) X(high##2) X(high##3) X(high##4) X(high##5) X(high##6) X(high##7) \
                         X(high##8) X(high##9) X(high##a) X(high##b) X(high##c) X(high##d) X(high##e) X(high##f)
#define EACH_FUNCTION(X) SIXTEEN(X, 0x0) SIXTEEN(X, 0x1) SIXTEEN(X, 0x2) SIXTEEN(X, 0x3) SIXTEEN(X, 0x4) SIXTEEN(X, 0x5) \
                         SIXTEEN(X, 0x6) SIXTEEN(X, 0x7) SIXTEEN(X, 0x8) SIXTEEN(X, 0x9) SIXTEEN(X, 0xa) SIXTEEN(X, 0xb) \
                         SIXTEEN(X, 0xc) SIXTEEN(X, 0xd) SIXTEEN(X, 0xe) SIXTEEN(X, 0xf)
#define DEFINE_ENTRY(number) \
    static void *entry_##number(PARAMETERS) { return run(&functions[number], (void *[]){ARGUMENTS}); }
#define LIST_ENTRY(number) entry_##number,
EACH_FUNCTION(DEFINE_ENTRY)
static any_function *const ENTRIES[MAX_FUNCTIONS] = {EACH_FUNCTION(LIST_ENTRY)};
// clang-format on

static void *choose(void *library, const char *mangled, void *real)
{
    static _Atomic size_t used;
    struct ggml_symbol symbol;
    if (!ggml_symbol_read(&symbol, mangled))
        return NULL;
    size_t number = used++;
    if (number >= MAX_FUNCTIONS)
        return NULL;
    functions[number].real = (any_function *)real;
    functions[number].library = library;
    functions[number].symbol = symbol;
    functions[number].is_product = is_product(&symbol);
    return (void *)ENTRIES[number];
}

static bool is_new(void *real)
{
    static void *_Atomic copies[4];
    for (size_t i = 0; i < LIBRARY_COUNT(copies); i++) {
        void *held = NULL;
        if (atomic_compare_exchange_strong(&copies[i], &held, real))
            return true;
        if (held == real)
            break;
    }
    return false;
}

static void attach(const struct library_target *target)
{
    if (!ggml_layout_agrees(target)) {
        notice_tell("this release of ggml lays its tensors out in a way that khook does not know: its kernels have "
                    "only raw arguments");
        return;
    }
    struct ggml_library *library = calloc(1, sizeof *library);
    if (!library)
        return;
    library->target = target;
    imports_redirect(target->real, "ggml_backend_cuda_context", choose, library);
}

LIBRARY_WRAP(GGML, ggml_backend_cuda_init, (int device), (device))
{
    if (!target)
        return NULL;
    void *backend = LIBRARY_REAL(ggml_backend_cuda_init)(device);
    int saved_errno = errno;
    if (backend && state_started() && state_settings()->shapes && is_new(target->real))
        attach(target);
    errno = saved_errno;
    return backend;
}
