/* What a program sees of libggml_like.c and libffi_like.c, and a range as XLA opens it. The layouts are written out
 * here, apart from the adapters' own. */
#ifndef TESTS_E2E_PROGRAMS_LIKENESSES_H
#define TESTS_E2E_PROGRAMS_LIKENESSES_H

#include <stddef.h>
#include <stdint.h>

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

/* Both libraries launch each of their kernels through this. */
typedef void launcher(const char *kernel);

enum { F32 = 0, F16 = 1, Q4_0 = 2, Q6_K = 14, I32 = 26, OF_A_FORK = 137 };

struct node {
    int type;
    void *buffer;
    int64_t ne[4];
    size_t nb[4];
    int op, op_params[16], flags;
    struct node *src[10], *view_src;
    size_t view_offs;
    void *data;
    char name[64];
    char rest[16];
};

void *ggml_backend_cuda_init(int device);
struct node ggml_like_node(int type, const char *weight, int64_t columns, int64_t rows, int64_t planes);

enum ggml_like { OLD_PRODUCT, PRODUCT, NEWER_PRODUCT, NORM, FUSED_NORM, ATTENTION, WITH_FLOAT };

/* Calls an operator as the back end does, through its own table of imports. A product takes its factors, its experts'
 * numbers and its gate from the sources of `node`. Returns what the operator did. */
int ggml_like_compute(enum ggml_like which, struct node *node, launcher *launch);

enum { INT = 1, BOOL = 2, FLOAT = 3, POINTER = 4, TENSOR = 7, TEXT = 8, FUNCTION = 68, ARRAY = 71, MODULE = 73 };

struct any {
    int32_t type, unused;
    union {
        int64_t integer;
        double real;
        const void *pointer;
    };
};

struct dl_tensor {
    void *data;
    int32_t device, index, rank;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *sizes, *strides;
    uint64_t offset;
};

struct object {
    char head[24];
    const void *items; /* or a function's code */
    size_t count;
    /* What a function does: it launches its kernels, and returns `result`. */
    launcher *launch;
    const char *kernels[2];
    struct any result;
};

int TVMFFIFunctionCall(struct object *function, struct any *arguments, int32_t count, struct any *result);

/* Makes `function` one that has been looked up in a module, as tvm-ffi's Python side does it. */
static inline void ffi_like_look_up(struct object *function, const char *file, const char *name)
{
    static struct object module = {.head[8] = MODULE};
    struct object load = {.result = {MODULE, .pointer = &module}}, get = {.result = {FUNCTION, .pointer = function}};
    struct any result;
    function->head[8] = FUNCTION;
    function->items = "the code of all exported functions";
    TVMFFIFunctionCall(&load, &(struct any){TEXT, .pointer = file}, 1, &result);
    TVMFFIFunctionCall(&get, (struct any[]){result, {TEXT, .pointer = name}, {BOOL}}, 3, &result);
}

#ifdef NVTX_PAYLOAD_TYPE_EXT
struct thunk {
    nvtxDomainHandle_t domain;
    uint64_t schema;
    struct {
        char title[40];
        nvtxStringHandle_t instruction, places, computation;
    } payload;
};

/* `field` is what the schema calls the instruction. */
static inline struct thunk xla_like_thunk(const char *field, const char *instruction, const char *computation)
{
    enum { STRING = NVTX_PAYLOAD_ENTRY_TYPE_NVTX_REGISTERED_STRING_HANDLE };
    struct thunk thunk = {.domain = nvtxDomainCreateA("TSL")};
    nvtxPayloadSchemaEntry_t entries[] = {{.type = STRING, .name = "Source locations", .offset = 48},
                                          {.type = STRING, .name = field, .offset = 40},
                                          {.type = STRING, .name = "Called HLO", .offset = 56}};
    thunk.schema = nvtxPayloadSchemaRegister(
        thunk.domain,
        &(nvtxPayloadSchemaAttr_t){.type = NVTX_PAYLOAD_SCHEMA_TYPE_STATIC, .entries = entries, .numEntries = 3});
    thunk.payload.instruction = nvtxDomainRegisterStringA(thunk.domain, instruction);
    thunk.payload.computation = nvtxDomainRegisterStringA(thunk.domain, computation);
    return thunk;
}

static inline void xla_like_push(const struct thunk *thunk)
{
    nvtxPayloadData_t data = {thunk->schema, sizeof thunk->payload, &thunk->payload};
    nvtxDomainRangePushEx(thunk->domain, &(nvtxEventAttributes_t){.version = NVTX_VERSION,
                                                                  .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                                                  .payloadType = NVTX_PAYLOAD_TYPE_EXT,
                                                                  .reserved0 = 1,
                                                                  .payload.ullValue = (uintptr_t)&data,
                                                                  .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                                                  .message.ascii = "Thunk"});
}
#endif

#endif
