#include "report/repro/private_state.h"

#include "report/base/buffer.h"
#include "report/base/words.h"

/* Where Linux maps a process's memory, and CUDA a GPU's. A heap at a low address is known only by its name. */
#define LOWEST_MAPPING ((int64_t)1 << 46)
#define MAPPINGS_END ((int64_t)1 << 48)
#define LOWEST_HEAP ((int64_t)1 << 16)

static const char ADDRESS_NAMES[] = "ptr$ ptrs$ pointer$ pointers$ addr$ address$ handle$ ^fa$ comm$ stream$";
static const char ADDRESS_TABLES[] = "ptrs pointers addrs addresses";

/* These take a layer's name or number, and find its cache, its weights and the batch in the engine. A trace shows no
 * names of arguments, so the operators are listed too. */
static const char ENGINE_OPERATORS[] =
    "^vllmunified* ^vllmmoeforward* ^vllmmambamixer* ^vllmgdnattention* ^vllmlinearattention ^sglangunified*";

static bool is_address(int64_t number, const char *name)
{
    if (number % 8 || words_in(name, "seed"))
        return false;
    return (number >= LOWEST_MAPPING && number < MAPPINGS_END) ||
           (number >= LOWEST_HEAP && words_in(name, ADDRESS_NAMES));
}

static bool holds_addresses(const struct profile_operator *op, const struct profile_value *tensor, const char *name)
{
    if (tensor->dtype != DTYPE_INT64 && tensor->dtype != DTYPE_UINT64)
        return false;
    return words_in(name, ADDRESS_TABLES) || (tensor->dtype == DTYPE_UINT64 && op->source == SOURCE_TRITON &&
                                              strstr(profile_note(op, "source"), "pointer_type"));
}

/* As in tl.load(NAME + ...).to(tl.pointer_type(...)). */
static bool is_loaded_as_pointer(const char *source, const char *name)
{
    char *load = memory_format("load(%s", name);
    bool found = false;
    for (const char *at = source; !found && (at = strstr(at, load)); at++)
        found = memmem(at, strcspn(at, "\n"), "pointer_type", strlen("pointer_type"));
    free(load);
    return found;
}

static const char *what_it_is(const struct profile_operator *op, const struct profile_value *value, const char *name)
{
    switch (value->kind) {
    case VALUE_INT:
    case VALUE_SIZE:
        return is_address(value->integer, name) ? "is an address or a handle in the program" : NULL;
    case VALUE_UNKNOWN:
        return strcmp(value->text, "object") ? NULL : "is an object of the program's, which cannot be recorded";
    case VALUE_TENSOR: {
        bool is_loaded = op->source == SOURCE_TRITON && is_loaded_as_pointer(profile_note(op, "source"), name);
        return is_loaded || holds_addresses(op, value, name) ? "holds addresses in the program" : NULL;
    }
    case VALUE_LIST:
        for (uint32_t i = 0; i < value->count; i++) {
            const char *what = what_it_is(op, &value->items[i], name);
            if (what)
                return what;
        }
        return NULL;
    default:
        return NULL;
    }
}

const char *private_state_of(const struct profile_operator *op, struct arena *arena)
{
    if (op->source == SOURCE_TORCH && (profile_argument(op, "layer_name") || words_in(op->name, ENGINE_OPERATORS)))
        return "it looks its layer and its batch up in the running engine";
    if (op->source == SOURCE_TVM_FFI && profile_argument(op, "plan_info"))
        return "it follows a plan that an earlier call wrote into its workspace";
    if (op->source == SOURCE_TVM_FFI && !strncmp(op->name, "flashinfer::trtllm_", strlen("flashinfer::trtllm_")))
        return "it gets its kernels from a loader that the program has set up";
    /* To PyTorch's own operators a large number is only a number. */
    if (!strncmp(op->name, "aten::", strlen("aten::")))
        return NULL;
    for (uint32_t i = 0; i < op->argument_count; i++) {
        const char *what = what_it_is(op, &op->arguments[i], op->arguments[i].name);
        if (what)
            return arena_format(arena, "its argument %s %s", op->arguments[i].name, what);
    }
    return NULL;
}
