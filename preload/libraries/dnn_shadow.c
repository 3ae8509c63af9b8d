#include "preload/libraries/dnn_shadow.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "collector/launch/scope.h"

enum { BUCKETS = 1024, MAX_OPERATIONS = 48, MAX_ARGUMENTS = 64, MAX_WORDS = 512, NAME_SIZE = 24 };

/* All zeros is an unlocked mutex in glibc, so the table takes no room in the file. */
static struct bucket {
    pthread_mutex_t lock;
    struct dnn_shadow *first;
} buckets[BUCKETS];

/* Locks the descriptor's bucket, and returns the link that leads to its shadow or ends the chain. */
static struct dnn_shadow **lock_link(const void *descriptor, struct bucket **bucket)
{
    *bucket = &buckets[hash_word(0, (uintptr_t)descriptor) % BUCKETS];
    pthread_mutex_lock(&(*bucket)->lock);
    struct dnn_shadow **link = &(*bucket)->first;
    while (*link && (*link)->descriptor != descriptor)
        link = &(*link)->next;
    return link;
}

struct dnn_shadow *dnn_shadow_find(const void *descriptor)
{
    struct bucket *bucket = NULL;
    struct dnn_shadow *shadow = *lock_link(descriptor, &bucket);
    pthread_mutex_unlock(&bucket->lock);
    return shadow;
}

struct dnn_shadow *dnn_shadow_make(const void *descriptor)
{
    struct bucket *bucket = NULL;
    struct dnn_shadow **link = lock_link(descriptor, &bucket);
    if (!*link && (*link = calloc(1, sizeof **link)))
        (*link)->descriptor = descriptor;
    struct dnn_shadow *shadow = *link;
    pthread_mutex_unlock(&bucket->lock);
    return shadow;
}

void dnn_shadow_forget(const void *descriptor)
{
    struct bucket *bucket = NULL;
    struct dnn_shadow **link = lock_link(descriptor, &bucket);
    struct dnn_shadow *shadow = *link;
    if (shadow)
        *link = shadow->next;
    pthread_mutex_unlock(&bucket->lock);
    if (shadow) {
        dnn_shadow_set_graph(shadow, NULL);
        free(shadow->fields);
        free(shadow);
    }
}

void dnn_shadow_set_field(struct dnn_shadow *shadow, const struct dnn_field *field)
{
    unsigned at = 0;
    while (at < shadow->field_count && shadow->fields[at].position < field->position)
        at++;
    if (at == shadow->field_count || shadow->fields[at].position != field->position) {
        struct dnn_field *fields = realloc(shadow->fields, (shadow->field_count + 1) * sizeof *fields);
        if (!fields)
            return;
        memmove(fields + at + 1, fields + at, (shadow->field_count++ - at) * sizeof *fields);
        shadow->fields = fields;
    }
    shadow->fields[at] = *field;
}

void dnn_shadow_set_graph(struct dnn_shadow *shadow, struct dnn_graph *graph)
{
    if (graph)
        graph->users++;
    if (shadow->graph && --shadow->graph->users == 0)
        free(shadow->graph);
    shadow->graph = graph;
}

struct builder {
    struct values values;
    uint64_t words[MAX_WORDS];
    const char *names[MAX_ARGUMENTS];
    char numbered_names[MAX_ARGUMENTS][NAME_SIZE];
    size_t count;
    const struct dnn_field *moved[MAX_ARGUMENTS]; /* the fields that have taken a virtual operand's place */
    size_t moved_count;
};

static void add_field(struct builder *builder, const struct dnn_field *field, int64_t operation)
{
    struct values *values = &builder->values;
    values->cut |= builder->count == MAX_ARGUMENTS || values->end - values->at < field->word_count;
    if (values->cut)
        return;
    memcpy(values->at, field->words, field->word_count * sizeof *field->words);
    values->at += field->word_count;

    const char *name = field->name;
    for (size_t i = 0; i < builder->count && name == field->name; i++) {
        if (strcmp(builder->names[i], name) == 0) {
            snprintf(builder->numbered_names[builder->count], NAME_SIZE, "%s_%d", name, (int)operation);
            name = builder->numbered_names[builder->count];
        }
    }
    builder->names[builder->count++] = name;
}

static const struct dnn_field *field_named(const struct dnn_shadow *operation, const char *name)
{
    for (unsigned i = 0; i < operation->field_count; i++) {
        if (strcmp(operation->fields[i].name, name) == 0)
            return &operation->fields[i];
    }
    return NULL;
}

/* The tensor in memory that is dequantised into this virtual one, or NULL. */
static const struct dnn_field *find_quantized(const void *const *operations, int64_t count, int64_t tensor_id)
{
    for (int64_t i = 0; i < count; i++) {
        const struct dnn_shadow *operation = dnn_shadow_find(operations[i]);
        if (!operation || !operation->operation || strcmp(operation->operation, DNN_DEQUANTIZE) != 0)
            continue;
        const struct dnn_field *from = field_named(operation, "x"), *to = field_named(operation, "y");
        if (from && to && !from->is_virtual && to->tensor_id == tensor_id)
            return from;
    }
    return NULL;
}

/* A block-scaled product is written as one of virtual float tensors, but runs on the quantised ones. */
static struct dnn_field true_operand(struct builder *builder, const void *const *operations, int64_t count,
                                     const struct dnn_field *field)
{
    const struct dnn_field *quantized = NULL;
    if (field->is_virtual && builder->moved_count < MAX_ARGUMENTS)
        quantized = find_quantized(operations, count, field->tensor_id);
    if (!quantized)
        return *field;
    builder->moved[builder->moved_count++] = quantized;
    struct dnn_field operand = *quantized;
    operand.name = field->name;
    return operand;
}

static bool was_moved(const struct builder *builder, const struct dnn_field *field)
{
    for (size_t i = 0; i < builder->moved_count; i++) {
        if (builder->moved[i] == field)
            return true;
    }
    return false;
}

static void add_fields(struct builder *builder, const void *const *operations, int64_t count, bool leading)
{
    for (int64_t i = 0; i < count; i++) {
        const struct dnn_shadow *operation = dnn_shadow_find(operations[i]);
        for (unsigned j = 0; operation && operation->leads == leading && j < operation->field_count; j++) {
            const struct dnn_field *field = &operation->fields[j];
            if (leading) {
                struct dnn_field operand = true_operand(builder, operations, count, field);
                add_field(builder, &operand, i);
            } else if (!field->is_virtual && !was_moved(builder, field)) {
                add_field(builder, field, i);
            }
        }
    }
}

struct dnn_graph *dnn_graph_build(const void *const *operations, int64_t count)
{
    struct builder builder = {.names = {"operations"}, .count = 1};
    builder.values = (struct values){.at = builder.words, .end = builder.words + MAX_WORDS};

    uint64_t *list = values_list(&builder.values);
    for (int64_t i = 0; i < count && i < MAX_OPERATIONS; i++) {
        const struct dnn_shadow *operation = dnn_shadow_find(operations[i]);
        values_string(&builder.values, operation && operation->operation ? operation->operation : "other");
    }
    values_list_end(&builder.values, list, count > MAX_OPERATIONS);
    add_fields(&builder, operations, count, true);
    add_fields(&builder, operations, count, false);

    size_t word_count = builder.values.at - builder.words;
    struct dnn_graph *graph = calloc(1, sizeof *graph + word_count * sizeof *graph->words);
    if (!graph)
        return NULL;
    graph->signature = scope_signature(&(struct scope_signature){.source = SOURCE_CUDNN,
                                                                 .name = "cudnnBackendExecute",
                                                                 .arguments = builder.names,
                                                                 .argument_count = builder.count});
    graph->cut = builder.values.cut;
    graph->word_count = word_count;
    memcpy(graph->words, builder.words, word_count * sizeof *graph->words);
    return graph;
}
