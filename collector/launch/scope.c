#include "collector/launch/scope.h"

#include <errno.h>
#include <stdlib.h>

#include "collector/base/define.h"
#include "collector/base/memory.h"
#include "collector/base/state.h"
#include "collector/launch/sample_capture.h"
#include "collector/site/operator.h"
#include "collector/site/signature_roles.h"
#include "collector/tally/queue.h"
#include "collector/tally/sample_flight.h"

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
    int64_t size_offset;          /* in its size class */
    uint16_t module;
    uint8_t source;
    bool cut, launched, has_module;
    bool coarse; /* its first launch had no exact site, so `call` is what size_class_join() gave */
    bool shown;  /* `call` has this very call's arguments */
    struct sample_marks sampling;
};

struct scopes {
    uint32_t depth;
    struct values values;
    struct values outputs; /* of the innermost frame, while `at` is set */
    struct frame frames[MAX_FRAMES];
    struct size_class_recent recent;
    /* The second half of each is for the addresses of values.h. */
    uint64_t output_words[2 * MAX_OUTPUT_WORDS];
    uint64_t words[2 * MAX_WORDS];
};

uint16_t (*_Atomic scope_find_module)(void);

__thread uint16_t scope_thread_module;

static const bool is_framework[] = {
#define X(constant, name, prefix, framework) framework,
    SOURCES(X)
#undef X
};

static enum signature_number define_signature(const struct scope_signature *signature, struct format_signature *body,
                                              size_t size)
{
    *body = (struct format_signature){signature->source, define_string_in(ROOM_NAMES, signature->name),
                                      define_string_in(ROOM_NAMES, signature->overload),
                                      (uint16_t)signature->argument_count, (uint16_t)signature->note_count};
    for (size_t i = 0; i < signature->argument_count; i++)
        body->strings[i] = define_string_in(ROOM_NAMES, signature->arguments[i]);
    for (size_t i = 0; i < 2 * signature->note_count; i++)
        body->strings[signature->argument_count + i] = define_string(signature->notes[i]);
    if (!body->name)
        return NO_SIGNATURE;
    return define_body(FORMAT_SIGNATURE, body, size);
}

enum signature_number scope_signature(const struct scope_signature *signature)
{
    if (signature->argument_count > UINT16_MAX || signature->note_count > UINT16_MAX)
        return NO_SIGNATURE;
    int saved = errno;
    size_t count = signature->argument_count + 2 * signature->note_count;
    size_t size = sizeof(struct format_signature) + count * sizeof(enum string_number);
    struct format_signature *body = malloc(size);
    enum signature_number number = NO_SIGNATURE;
    if (body)
        number = define_signature(signature, body, size);
    free(body);
    signature_roles_define(number, signature->name, signature->arguments, signature->argument_count);
    errno = saved;
    return number;
}

static struct scopes *own_scopes(void)
{
    return queue_own_thread ? queue_own_thread->scopes : NULL;
}

static void pop_to(struct scopes *scopes, uint32_t depth)
{
    for (uint32_t i = depth; scopes->values.to_addresses && i < scopes->depth; i++)
        if (scopes->frames[i].sampling.flight)
            sample_flight_close(scopes->frames[i].sampling.flight);
    scopes->values.at = scopes->words + scopes->frames[depth].begin;
    scopes->values.cut = depth && scopes->frames[depth - 1].cut;
    scopes->depth = depth;
}

static struct scopes *create_scopes(void)
{
    int saved = errno;
    struct thread *thread = queue_thread();
    struct scopes *scopes = NULL;
    if (thread)
        scopes = memory_map(sizeof *scopes);
    if (scopes) {
        scopes->values.at = scopes->words;
        scopes->values.to_addresses = state_settings()->values == VALUES_OFF ? 0 : MAX_WORDS;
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

void scope_set_module(const void *token, uint16_t module)
{
    struct scopes *scopes = own_scopes();
    struct frame *frame = scopes && scopes->depth ? &scopes->frames[scopes->depth - 1] : NULL;
    if (frame && frame->token == token) {
        frame->module = module;
        frame->has_module = true;
    }
}

static uint16_t current_module(const struct scopes *scopes)
{
    uint16_t (*find)(void) = atomic_load_explicit(&scope_find_module, memory_order_relaxed);
    for (uint32_t depth = scopes ? scopes->depth : 0; depth--;)
        if (scopes->frames[depth].has_module)
            return scopes->frames[depth].module;
    if (scope_thread_module || !find)
        return scope_thread_module;
    return find();
}

static bool lacks_outputs(const struct frame *frame)
{
    return frame->launched && frame->call && frame->shown &&
           !atomic_load_explicit(&operator_info(frame->call)->has_outputs, memory_order_relaxed);
}

struct values *scope_outputs(const void *token)
{
    struct scopes *scopes = own_scopes();
    const struct frame *frame = scopes && scopes->depth ? &scopes->frames[scopes->depth - 1] : NULL;
    if (!frame || frame->token != token || (!lacks_outputs(frame) && !frame->sampling.graph))
        return NULL;
    scopes->outputs = (struct values){scopes->output_words, scopes->output_words + MAX_OUTPUT_WORDS, false,
                                      frame->sampling.graph ? MAX_OUTPUT_WORDS : 0};
    return &scopes->outputs;
}

static void define_outputs(const struct scopes *scopes, const struct frame *frame)
{
    struct format_outputs body = {.op = frame->call};
    size_t size = (size_t)(scopes->outputs.at - scopes->output_words) * sizeof(uint64_t);
    struct iovec parts[] = {{&body, sizeof body}, {(void *)scopes->output_words, size}};
    if (!scopes->outputs.cut)
        define_add_in(frame->coarse ? ROOM_LATE_OUTPUTS : (enum room)FORMAT_OUTPUTS, hash_word(0, body.op), parts, 2,
                      NULL);
    operator_info(body.op)->has_outputs = true;
}

static void take_outputs(struct scopes *scopes)
{
    const struct frame *frame = &scopes->frames[scopes->depth - 1];
    if (lacks_outputs(frame))
        define_outputs(scopes, frame);
    if (frame->sampling.graph) {
        int saved = errno;
        struct sample_call outputs = {.words = scopes->output_words,
                                      .addresses = scopes->output_words + MAX_OUTPUT_WORDS,
                                      .count = (size_t)(scopes->outputs.at - scopes->output_words),
                                      .cut = scopes->outputs.cut};
        sample_capture_note_outputs(frame->sampling.graph, &outputs);
        errno = saved;
    }
    scopes->outputs.at = NULL;
}

void scope_close(const void *token)
{
    struct scopes *scopes = own_scopes();
    if (!scopes)
        return;
    if (scopes->outputs.at)
        take_outputs(scopes);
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
    enum operator_number parent = NO_OPERATOR;
    for (struct frame *frame = scopes->frames; frame < scopes->frames + index; frame++) {
        if (!frame->outline && signature_of(frame))
            frame->outline = operator_name_only(frame->signature, parent);
        parent = frame->outline ? frame->outline : parent;
    }
    return parent;
}

/* Fills in the head of frame `index`'s call, and returns how many words it has. */
static size_t describe_call(struct scopes *scopes, uint32_t index, enum operator_number parent,
                            struct format_operator *call)
{
    struct frame *frame = &scopes->frames[index];
    bool innermost = index + 1 == scopes->depth;
    bool cut = innermost ? scopes->values.cut : frame->cut;
    size_t end = innermost ? (size_t)(scopes->values.at - scopes->words) : frame[1].begin;
    *call =
        (struct format_operator){.signature = signature_of(frame), .parent = parent, .flags = cut ? OPERATOR_CUT : 0};
    return end - frame->begin;
}

static enum operator_number intern_call(struct scopes *scopes, uint32_t index, enum operator_number parent,
                                        enum room room)
{
    struct format_operator call;
    size_t count = describe_call(scopes, index, parent, &call);
    if (!call.signature)
        return NO_OPERATOR;
    return operator_intern_in(room, &call, scopes->words + scopes->frames[index].begin, count);
}

/* The frame that launches are credited to. */
static uint32_t credited(const struct scopes *scopes)
{
    uint32_t index = scopes->depth - 1;
    while (index && !is_framework[scopes->frames[index].source])
        index--;
    return index;
}

bool scope_credited_call(struct sample_call *call)
{
    struct scopes *scopes = own_scopes();
    if (!scopes || !scopes->depth || !scopes->values.to_addresses)
        return false;
    uint32_t index = credited(scopes);
    struct frame *frame = &scopes->frames[index];
    struct format_operator head;
    size_t count = describe_call(scopes, index, NO_OPERATOR, &head);
    const uint64_t *words = scopes->words + frame->begin;
    *call = (struct sample_call){head.signature,  words, words + MAX_WORDS, count, head.flags & OPERATOR_CUT,
                                 &frame->sampling};
    return is_framework[frame->source];
}

/* The library calls below the frame `index`. Each has its arguments if those above have, and there is room. */
static void fill_library(struct scopes *scopes, uint32_t index, enum room room, struct format_site *site)
{
    enum operator_number parent = site->op;
    bool shown = scopes->frames[index].shown;
    site->library = NO_OPERATOR;
    while (parent && ++index < scopes->depth) {
        struct frame *frame = &scopes->frames[index];
        if (!frame->call && shown) {
            frame->call = intern_call(scopes, index, parent, room);
            frame->shown = frame->call;
        }
        if (!frame->call && signature_of(frame))
            frame->call = operator_name_only(frame->signature, parent);
        parent = frame->call;
        site->library = parent ? parent : site->library;
    }
}

bool scope_fill(struct format_site *site, bool in_graph)
{
    struct scopes *scopes = own_scopes();
    if (site->kind != SITE_CALL)
        site->module = current_module(scopes);
    if (!scopes || !scopes->depth)
        return false;
    uint32_t index = credited(scopes);
    struct frame *frame = &scopes->frames[index];
    if (!frame->call && !frame->coarse) {
        frame->call = intern_call(scopes, index, outline_of(scopes, index), operator_room(in_graph));
        frame->shown = true;
    }
    if (site->kind != SITE_CALL && !frame->launched) {
        site->flags |= SITE_STARTS_CALL;
        frame->launched = true;
    }
    if (!frame->call || frame->coarse) {
        site->flags |= SITE_FOLDED;
        return true;
    }
    site->op = frame->call;
    if (index + 1 < scopes->depth)
        fill_library(scopes, index, operator_info(site->op)->hot ? ROOM_HOT_OPERATORS : operator_room(in_graph), site);
    return true;
}

void scope_name_outermost(enum signature_number *signature, uint16_t *module)
{
    struct scopes *scopes = own_scopes();
    *module = current_module(scopes);
    *signature = scopes && scopes->depth ? signature_of(&scopes->frames[0]) : NO_SIGNATURE;
}

static void join_class(struct scopes *scopes, uint32_t index, bool in_graph)
{
    struct frame *frame = &scopes->frames[index];
    struct format_operator call;
    size_t count = describe_call(scopes, index, outline_of(scopes, index), &call);
    /* A graph's nodes turn hot with their graph. */
    struct size_class_member member =
        size_class_join(&scopes->recent, &call, scopes->words + frame->begin, count, !in_graph);
    frame->coarse = true;
    frame->call = member.op;
    frame->size_offset = member.size_offset;
    frame->shown = member.shown;
    while (++index < scopes->depth)
        scopes->frames[index].call = NO_OPERATOR;
}

bool scope_coarsen(struct format_site *site, bool in_graph, struct size_class_member *member)
{
    struct scopes *scopes = own_scopes();
    if (!scopes || !scopes->depth)
        return false;
    uint32_t index = credited(scopes);
    struct frame *frame = &scopes->frames[index];
    *member = (struct size_class_member){0};
    if (!signature_of(frame))
        return true;
    /* All the work of a call goes to one operator, and its first launch decides which. */
    bool undecided = (site->flags & SITE_STARTS_CALL) || !frame->call;
    bool is_hot = frame->call && operator_info(frame->call)->hot;
    if (site->kind != SITE_CALL && !frame->coarse && undecided && (in_graph || !is_hot))
        join_class(scopes, index, in_graph);
    site->flags &= ~SITE_FOLDED;
    /* The host's time in a driver call is worth no class. */
    if (site->kind == SITE_CALL || !frame->call) {
        site->op = operator_name_only(frame->signature, outline_of(scopes, index));
        site->library = NO_OPERATOR;
        site->flags |= site->kind == SITE_CALL ? 0 : SITE_FOLDED;
        return true;
    }
    *member = (struct size_class_member){frame->call, frame->size_offset, frame->shown};
    site->op = frame->call;
    fill_library(scopes, index, operator_info(site->op)->hot ? ROOM_HOT_OPERATORS : ROOM_CLASS_OPERATORS, site);
    return true;
}
