/* docs/concepts/programs.md lists the arguments. */
#include "preload/libraries/xla.h"

#include <stdio.h>
#include <stdlib.h>

#include "collector/base/state.h"
#include "collector/launch/scope.h"
#include "preload/libraries/hlo.h"

#define MAX_WORDS 1024
#define MAX_DEPTH 32
#define MAX_ARGUMENTS 160

struct xla_digest {
    uint32_t serial, word_count;
    bool is_instruction, is_fusion, repeats_operand, only_calls;
    struct hlo_computation computation;
    /* Of an instruction. Nothing is defined until it runs, since XLA also registers those inside fusions. */
    _Atomic uint64_t signature; /* above it, the serial number of the computation that it is for */
    _Atomic uint32_t module;    /* plus 1 */
    const char *operation, *function, *path;
    uint64_t words[]; /* shapes; the three texts follow them */
};

static const char *append(char **at, const char *text)
{
    const char *start = *at;
    *at = stpcpy(*at, text) + 1;
    return start;
}

struct xla_digest *xla_digest(const char *text, size_t *size)
{
    static _Atomic uint32_t last_serial;
    uint64_t words[MAX_WORDS];
    struct values values = {words, words + MAX_WORDS, .cut = false};
    struct hlo_instruction instruction = {0};
    struct hlo_computation computation = {0};
    bool is_instruction = hlo_read_instruction(&instruction, &values, text);
    if ((!is_instruction && !hlo_read_computation(&computation, &values, text)) || values.cut)
        return NULL;
    size_t count = (size_t)(values.at - words);
    size_t text_size =
        strlen(instruction.operation) + strlen(instruction.scope.function) + strlen(instruction.scope.path) + 3;
    *size = sizeof(struct xla_digest) + count * sizeof *words + text_size;
    struct xla_digest *digest = malloc(*size);
    if (!digest)
        return NULL;
    *digest = (struct xla_digest){++last_serial,
                                  (uint32_t)count,
                                  is_instruction,
                                  instruction.is_fusion,
                                  instruction.repeats_operand,
                                  instruction.only_calls,
                                  .computation = computation};
    char *at = mempcpy(digest->words, words, count * sizeof *words);
    digest->operation = append(&at, instruction.operation);
    digest->function = append(&at, instruction.scope.function);
    digest->path = append(&at, instruction.scope.path);
    return digest;
}

static uint32_t define_signature(const struct xla_digest *instruction, const struct xla_digest *body)
{
    static const char *const OF_PRODUCT[] = {"m", "n", "k", "batch", "factors"};
    static const char *const WHOLE[] = {"traffic", "whole"};
    const char *names[MAX_ARGUMENTS] = {0};
    size_t count = body ? body->computation.parameter_count : 0;
    names[count++] = "out";
    for (size_t i = 0; body && body->computation.has_product && i < sizeof OF_PRODUCT / sizeof *OF_PRODUCT; i++)
        names[count++] = OF_PRODUCT[i];
    char name[HLO_NAME_SIZE + sizeof "xla::"];
    snprintf(name, sizeof name, "xla::%s", instruction->operation);
    bool moves_all = body && !body->computation.takes_parts && !instruction->repeats_operand;
    return scope_signature(&(struct scope_signature){.source = SOURCE_XLA,
                                                     .name = name,
                                                     .arguments = names,
                                                     .argument_count = count,
                                                     .notes = WHOLE,
                                                     .note_count = moves_all});
}

static uint32_t signature_of(struct xla_digest *instruction, const struct xla_digest *body)
{
    uint64_t serial = body ? body->serial : 0;
    uint64_t known = atomic_load_explicit(&instruction->signature, memory_order_relaxed);
    if (!(uint32_t)known || known >> 32 != serial) {
        known = serial << 32 | define_signature(instruction, body);
        instruction->signature = known;
    }
    return (uint32_t)known;
}

static uint16_t module_of(struct xla_digest *instruction)
{
    uint32_t known = atomic_load_explicit(&instruction->module, memory_order_relaxed);
    if (!known) {
        known = 1U + model_part(*instruction->function ? instruction->function : "xla", instruction->path);
        instruction->module = known;
    }
    return (uint16_t)(known - 1);
}

static void write_words(struct values *values, const struct xla_digest *digest)
{
    if (values->cut || (size_t)(values->end - values->at) < digest->word_count)
        values->cut = true;
    else
        values->at = mempcpy(values->at, digest->words, digest->word_count * sizeof *digest->words);
}

static void write_product(struct values *values, const struct hlo_computation *product)
{
#define X(constant, name, bits) name,
    static const char *const DTYPE_NAMES[] = {VALUE_DTYPES(X)};
#undef X
    values_size(values, product->m);
    values_size(values, product->n);
    values_size(values, product->k);
    values_size(values, product->batch);
    values_string(values, DTYPE_NAMES[product->factors]);
}

/* What another instruction calls, such as a reduction's sum, does not take that instruction's operands. */
static bool open_scope(const void *token, struct xla_digest *instruction, const struct xla_digest *called)
{
    const struct xla_digest *body = instruction->is_fusion && called && !called->is_instruction ? called : NULL;
    uint32_t signature = signature_of(instruction, body);
    struct values *values = signature ? scope_open(SOURCE_XLA, token, signature, NULL) : NULL;
    if (!values)
        return false;
    if (body)
        write_words(values, body);
    write_words(values, instruction);
    if (body && body->computation.has_product)
        write_product(values, &body->computation);
    return true;
}

/* The thread's open ranges. The address of each is the token of its scope. */
static __thread struct level {
    uint16_t outer_module;
    bool has_scope;
} levels[MAX_DEPTH];
static __thread uint32_t depth;

void xla_push(struct xla_digest *instruction, const struct xla_digest *computation)
{
    if (depth++ >= MAX_DEPTH)
        return;
    struct level *level = &levels[depth - 1];
    *level = (struct level){.outer_module = scope_thread_module};
    if (!instruction || !instruction->is_instruction || !state_naming() || !state_settings()->shapes)
        return;
    uint16_t module = module_of(instruction);
    if (module)
        scope_thread_module = module;
    level->has_scope = !instruction->only_calls && open_scope(level, instruction, computation);
}

void xla_pop(void)
{
    if (!depth || --depth >= MAX_DEPTH)
        return;
    scope_thread_module = levels[depth].outer_module;
    if (levels[depth].has_scope)
        scope_close(&levels[depth]);
}
