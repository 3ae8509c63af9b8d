/* Any bytes as each kind of name or text that khook takes apart. Most of that happens inside the profiled program. */
#include "common/expression.h"
#include "common/ffi_names.h"
#include "common/format.h"
#include "common/step_labels.h"
#include "preload/libraries/ggml_symbol.h"
#include "preload/libraries/hlo.h"
#include "report/base/memory.h"
#include "report/read/cutlass_name.h"

#define WORDS 64

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_as_hlo(const char *text)
{
    uint64_t words[WORDS];
    hlo_read_instruction(&(struct hlo_instruction){0}, &(struct values){.at = words, .end = words + WORDS}, text);
    hlo_read_computation(&(struct hlo_computation){0}, &(struct values){.at = words, .end = words + WORDS}, text);
}

static void read_as_label(const char *text)
{
    char *pattern = memory_string(text);
    step_label_read(&(struct step_rule){.mode = STEPS_AUTO}, text);
    step_label_pattern(text, pattern);
    free(pattern);
}

static void read_as_expression(const char *text)
{
    char *posix = memory_zeroed(strlen(text) + 1, EXPRESSION_GROWTH);
    expression_write_posix(text, posix);
    expression_is_too_large(posix);
    free(posix);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = memcpy(memory_zeroed(size + 1, 1), data, size);
    read_as_hlo(text);
    read_as_label(text);
    read_as_expression(text);
    jax_scope_read(&(struct jax_scope){0}, (const char *)data, size);
    ggml_symbol_read(&(struct ggml_symbol){0}, text);
    cutlass_name_read(&(struct cutlass_name){0}, text);
    ffi_names_find(&(struct ffi_names){0}, text, size % FFI_MAX_ARGUMENTS, format_body_check(data, size));
    free(text);
    return 0;
}
