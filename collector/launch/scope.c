#include "collector/launch/scope.h"

#include <errno.h>
#include <stdlib.h>

#include "collector/base/define.h"
#include "collector/base/limits.h"
#include "collector/base/memory.h"
#include "collector/base/state.h"
#include "collector/site/operator.h"
#include "collector/tally/queue.h"

#define MAX_FRAMES 128
#define MAX_WORDS 32768
#define MAX_FRAME_WORDS 8192
#define MAX_OUTPUT_WORDS 512

struct frame {
    const void *token;
    scope_describe describe;
    enum signature_number signature;
    uint32_t begin;               /* its words run from here to the next frame's, or to the writer's position */
    enum operator_number call;    /* its operator with arguments, once something was launched below it */
    enum operator_number outline; /* the same by name only, for when it is an outer operator */
    uint8_t source;
    bool cut, launched;
};

struct scopes {
    uint32_t depth;
    struct values values;
    struct values outputs; /* of the innermost frame, while `at` is set */
    struct frame frames[MAX_FRAMES];
    uint64_t output_words[MAX_OUTPUT_WORDS];
    uint64_t words[MAX_WORDS];
};

static const bool is_framework[] = {
#define X(constant, name, prefix, framework) framework,
    SOURCES(X)
#undef X
};

static _Atomic bool has_outputs[LIMIT_OPERATORS + 1];

enum signature_number scope_signature(const struct scope_signature *signature)
{
    if (signature->argument_count > UINT16_MAX || signature->note_count > UINT16_MAX)
        return 0;
    int saved = errno;
    size_t count = signature->argument_count + 2 * signature->note_count;
    size_t size = sizeof(struct format_signature) + count * sizeof(uint32_t);
    struct format_signature *body = malloc(size);
    uint32_t number = 0;
    if (body) {
        *body = (struct format_signature){signature->source, define_string(signature->name),
                                          define_string(signature->overload), (uint16_t)signature->argument_count,
                                          (uint16_t)signature->note_count};
        for (size_t i = 0; i < count; i++)
            body->strings[i] =
                define_string(i < signature->argument_count ? signature->arguments[i]
                                                            : signature->notes[i - signature->argument_count]);
        number = body->name ? define_body(FORMAT_SIGNATURE, body, size) : 0;
    }
    free(body);
    errno = saved;
    return number;
}

static struct scopes *own_scopes(void)
{
    return queue_own_thread ? queue_own_thread->scopes : NULL;
}

static void pop_to(struct scopes *scopes, uint32_t depth)
{
    scopes->values.at = scopes->words + scopes->frames[depth].begin;
    scopes->values.cut = depth && scopes->frames[depth - 1].cut;
    scopes->depth = depth;
}

static struct scopes *create_scopes(void)
{
    int saved = errno;
    struct thread *thread = queue_thread();
    struct scopes *scopes = thread ? memory_map(sizeof *scopes) : NULL;
    if (scopes) {
        scopes->values.at = scopes->words;
        thread->scopes = scopes;
        thread->scopes_size = sizeof *scopes;
    }
    errno = saved;
    return scopes;
}

struct values *scope_open(enum format_source source, const void *token, enum signature_number signature,
                          scope_describe describe)
{
    struct scopes *scopes = own_scopes();
    if (!scopes && !(state_started() && (scopes = create_scopes())))
        return NULL;
    if (scopes->depth == MAX_FRAMES)
        return NULL;
    if (scopes->depth)
        scopes->frames[scopes->depth - 1].cut = scopes->values.cut;
    uint32_t begin = (uint32_t)(scopes->values.at - scopes->words);
    scopes->frames[scopes->depth++] =
        (struct frame){.token = token, .describe = describe, .signature = signature, .begin = begin, .source = source};
    /* Never more than half of what is left, so that outer operators cannot starve the innermost. */
    uint32_t room = (MAX_WORDS - begin) / 2;
    scopes->values.end = scopes->values.at + (room < MAX_FRAME_WORDS ? room : MAX_FRAME_WORDS);
    scopes->values.cut = false;
    return &scopes->values;
}

struct values *scope_outputs(const void *token)
{
    struct scopes *scopes = own_scopes();
    const struct frame *frame = scopes && scopes->depth ? &scopes->frames[scopes->depth - 1] : NULL;
    if (!frame || frame->token != token || !frame->launched || !frame->call ||
        atomic_load_explicit(&has_outputs[frame->call], memory_order_relaxed))
        return NULL;
    scopes->outputs = (struct values){scopes->output_words, scopes->output_words + MAX_OUTPUT_WORDS, false};
    return &scopes->outputs;
}

static void define_outputs(struct scopes *scopes)
{
    struct format_outputs body = {.op = scopes->frames[scopes->depth - 1].call};
    size_t size = (size_t)(scopes->outputs.at - scopes->output_words) * sizeof(uint64_t);
    struct iovec parts[] = {{&body, sizeof body}, {scopes->output_words, size}};
    if (!scopes->outputs.cut)
        define_add(FORMAT_OUTPUTS, hash_word(0, body.op), parts, 2, NULL);
    has_outputs[body.op] = true;
    scopes->outputs.at = NULL;
}

void scope_close(const void *token)
{
    struct scopes *scopes = own_scopes();
    if (!scopes)
        return;
    if (scopes->outputs.at)
        define_outputs(scopes);
    for (uint32_t depth = scopes->depth; depth--;) {
        if (scopes->frames[depth].token == token) {
            pop_to(scopes, depth);
            return;
        }
    }
}

static enum signature_number signature_of(struct frame *frame)
{
    if (frame->describe) {
        frame->signature = frame->describe(frame->token);
        frame->describe = NULL;
    }
    return frame->signature;
}

/* The operators outside frame `index`, by name only: their arguments would only split the rows of the inner one. */
static enum operator_number outline_of(struct scopes *scopes, uint32_t index)
{
    uint32_t parent = 0;
    for (struct frame *frame = scopes->frames; frame < scopes->frames + index; frame++) {
        if (!frame->outline && signature_of(frame))
            frame->outline = operator_intern(
                &(struct format_operator){.signature = frame->signature, .parent = parent, .flags = OPERATOR_NAME_ONLY},
                NULL, 0);
        parent = frame->outline ? frame->outline : parent;
    }
    return parent;
}

static enum operator_number intern_call(struct scopes *scopes, uint32_t index, uint32_t parent)
{
    struct frame *frame = &scopes->frames[index];
    bool innermost = index + 1 == scopes->depth;
    const uint64_t *words = scopes->words + frame->begin;
    const uint64_t *end = innermost ? scopes->values.at : scopes->words + frame[1].begin;
    struct format_operator call = {.signature = signature_of(frame), .parent = parent};
    call.flags = (innermost ? scopes->values.cut : frame->cut) ? OPERATOR_CUT : 0;
    return frame->call = call.signature ? operator_intern(&call, words, (size_t)(end - words)) : 0;
}

bool scope_fill(struct format_site *site)
{
    struct scopes *scopes = own_scopes();
    if (!scopes || !scopes->depth)
        return false;
    uint32_t index = scopes->depth - 1;
    while (index && !is_framework[scopes->frames[index].source])
        index--;
    struct frame *frame = &scopes->frames[index];
    site->op = frame->call ? frame->call : intern_call(scopes, index, outline_of(scopes, index));
    if (!site->op)
        site->flags |= SITE_FOLDED;
    if (site->kind != SITE_CALL && !frame->launched) {
        site->flags |= SITE_STARTS_CALL;
        frame->launched = true;
    }
    for (uint32_t parent = site->op; parent && ++index < scopes->depth; site->library = parent ? parent : site->library)
        parent = scopes->frames[index].call ? scopes->frames[index].call : intern_call(scopes, index, parent);
    return true;
}
