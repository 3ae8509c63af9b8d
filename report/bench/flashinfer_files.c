#include "report/bench/flashinfer_files.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "common/roles.h"
#include "report/base/files.h"
#include "report/base/json.h"

/* These belong to the traffic, even where every exported call has the same. */
static const char ALWAYS_VARIABLE[] = "M batch_size total_q total_kv num_pages len_indptr num_kv_indices num_routed";

struct place {
    size_t operand;
    uint32_t axis;
};

static int64_t size_at(const struct bench_definition *definition, size_t call, struct place place)
{
    return definition->calls[call].operands[place.operand].sizes[place.axis];
}

static const char *name_at(const struct bench_definition *definition, struct place place)
{
    return definition->calls->operands[place.operand].axes[place.axis];
}

static bool is_variable(const struct bench_definition *definition, struct place place)
{
    for (size_t call = 1; call < definition->count; call++)
        if (size_at(definition, call, place) != size_at(definition, 0, place))
            return true;
    return roles_lists(ALWAYS_VARIABLE, name_at(definition, place));
}

static bool move_together(const struct bench_definition *definition, struct place a, struct place b)
{
    if (!definition->calls->axes_are_anonymous)
        return !strcmp(name_at(definition, a), name_at(definition, b));
    for (size_t call = 0; call < definition->count; call++)
        if (size_at(definition, call, a) != size_at(definition, call, b))
            return false;
    return is_variable(definition, a);
}

/* The first axis that is one with this one, which may be itself. */
static struct place first_like(const struct bench_definition *definition, struct place place)
{
    for (struct place other = {0}; other.operand <= place.operand; other.operand++)
        for (other.axis = 0; other.axis < definition->calls->operands[other.operand].rank; other.axis++)
            if ((other.operand < place.operand || other.axis < place.axis) && move_together(definition, place, other))
                return other;
    return place;
}

const char *flashinfer_settle_axes(struct bench_definition *definition)
{
    struct operand *operands = definition->calls->operands;
    for (struct place place = {0}; place.operand < definition->calls->count; place.operand++) {
        for (place.axis = 0; place.axis < operands[place.operand].rank; place.axis++) {
            struct place first = first_like(definition, place);
            if (operands[first.operand].is_output && is_variable(definition, place))
                return "a size of its result moves, and is no size of its inputs";
            operands[place.operand].axes[place.axis] = name_at(definition, first);
        }
    }
    return NULL;
}

/* Each axis once: with its kind for the definition, or for one call, the sizes of the variable ones. */
static void write_axes(struct json *json, const struct bench_definition *definition, const struct bench_call *call)
{
    json_object(json, "axes");
    for (struct place place = {0}; place.operand < definition->calls->count; place.operand++) {
        for (place.axis = 0; place.axis < definition->calls->operands[place.operand].rank; place.axis++) {
            struct place first = first_like(definition, place);
            bool variable = is_variable(definition, place);
            if (first.operand != place.operand || first.axis != place.axis || (call && !variable))
                continue;
            if (call) {
                json_int(json, name_at(definition, place), call->operands[place.operand].sizes[place.axis]);
                continue;
            }
            json_object(json, name_at(definition, place));
            json_string(json, "type", variable ? "var" : "const");
            if (!variable)
                json_int(json, "value", size_at(definition, 0, place));
            json_end(json);
        }
    }
    json_end(json);
}

static void write_operands(struct json *json, const struct bench_call *call, bool outputs)
{
    json_object(json, outputs ? "outputs" : "inputs");
    for (const struct operand *operand = call->operands; operand < call->operands + call->count; operand++) {
        if (operand->is_output != outputs)
            continue;
        json_object(json, operand->name);
        if (operand->is_scalar)
            json_null(json, "shape");
        else
            json_strings(json, "shape", operand->axes, operand->rank);
        json_string(json, "dtype", profile_dtype_name(operand->dtype));
        json_end(json);
    }
    json_end(json);
}

static void write_definition(FILE *out, const struct bench_definition *definition)
{
    static const char *const TAGS[][2] = {[CONTENTS_IRRELEVANT] = {"source:khook"},
                                          [CONTENTS_SAMPLED] = {"source:khook", "contents:sampled"},
                                          [CONTENTS_MADE_UP] = {"source:khook", "contents:made-up"},
                                          [CONTENTS_ZEROS] = {"source:khook"}};
    const struct bench_call *call = definition->calls;
    struct json json = {.out = out, .indented = 2};
    json_object(&json, NULL);
    json_string(&json, "name", definition->name);
    json_string(&json, "op_type", call->op_type);
    json_string(&json, "description", definition->description);
    json_strings(&json, "tags", TAGS[call->contents], TAGS[call->contents][1] ? 2 : 1);
    write_axes(&json, definition, NULL);
    write_operands(&json, call, false);
    write_operands(&json, call, true);
    json_string(&json, "reference", buffer_text(&call->reference));
    json_end(&json);
}

static size_t element_count(const struct operand *operand)
{
    size_t count = 1;
    for (uint32_t i = 0; i < operand->rank; i++)
        count *= (size_t)operand->sizes[i];
    return count;
}

/* The length of a JSON header, that header, and the tensors' bytes. The names are khook's own identifiers. */
static void write_safetensors(FILE *out, const struct bench_call *call)
{
    struct buffer header = {0}, bytes = {0};
    for (const struct operand *operand = call->operands; operand < call->operands + call->count; operand++) {
        if (!operand->data)
            continue;
        unsigned bits = profile_dtype_bits(operand->dtype);
        size_t start = bytes.length;
        for (size_t i = 0; i < element_count(operand); i++)
            buffer_add_bytes(&bytes, &operand->data[i], bits / 8); /* little-endian, as the file is */
        buffer_format(&header, "%s\"%s\":{\"dtype\":\"I%u\",\"shape\":[", header.length ? "," : "{", operand->name,
                      bits);
        for (uint32_t i = 0; i < operand->rank; i++)
            buffer_format(&header, "%s%" PRId64, i ? "," : "", operand->sizes[i]);
        buffer_format(&header, "],\"data_offsets\":[%zu,%zu]}", start, bytes.length);
    }
    buffer_add(&header, "}");
    while (header.length % 8)
        buffer_add_char(&header, ' ');
    uint64_t length = header.length;
    fwrite(&length, sizeof length, 1, out);
    fwrite(header.data, 1, header.length, out);
    fwrite(buffer_text(&bytes), 1, bytes.length, out);
    buffer_free(&header);
    buffer_free(&bytes);
}

static void write_input(struct json *json, const struct operand *operand, const char *blob)
{
    json_object(json, operand->name);
    if (operand->is_scalar) {
        json_string(json, "type", "scalar");
        json_double(json, "value", operand->scalar);
    } else if (operand->data) {
        json_string(json, "type", "safetensors");
        json_string(json, "path", blob);
        json_string(json, "tensor_key", operand->name);
    } else {
        json_string(json, "type", "random");
    }
    json_end(json);
}

static void write_workload(FILE *out, const struct bench_definition *definition, const struct bench_call *call,
                           const char *id, const char *blob)
{
    struct json json = {.out = out};
    json_object(&json, NULL);
    json_string(&json, "definition", definition->name);
    json_object(&json, "workload");
    json_string(&json, "uuid", id);
    write_axes(&json, definition, call);
    json_object(&json, "inputs");
    for (const struct operand *operand = call->operands; operand < call->operands + call->count; operand++)
        if (!operand->is_output)
            write_input(&json, operand, blob);
    json_end(&json);
    json_end(&json);
    json_null(&json, "solution");
    json_null(&json, "evaluation");
    json_end(&json);
}

/* Makes the folders that lead to it too. */
static bool create(struct new_file *file, const char *folder, const char *name, struct error *error)
{
    char *path = memory_format("%s/%s", folder, name);
    bool good = true;
    for (char *slash = path + strlen(folder); good && slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        good = mkdir(path, 0700) == 0 || errno == EEXIST ||
               error_set(error, "cannot create %s: %s", path, strerror(errno));
        *slash = '/';
    }
    good = good && files_create(file, path, error);
    free(path);
    return good;
}

static bool write_blob(const struct bench_call *call, const char *folder, const char *blob, struct error *error)
{
    struct new_file file;
    bool has_data = false;
    for (size_t i = 0; i < call->count; i++)
        has_data |= call->operands[i].data != NULL;
    if (!has_data)
        return true;
    if (!create(&file, folder, blob, error))
        return false;
    write_safetensors(file.out, call);
    return files_commit(&file, error);
}

/* The same workload gets the same one in every export. */
static const char *id_of(const struct bench_definition *definition, const struct bench_call *call)
{
    uint64_t hash = hash_text(0, definition->name);
    for (const struct operand *operand = call->operands; operand < call->operands + call->count; operand++) {
        hash = hash_bytes(hash_bytes(hash, operand->sizes, sizeof operand->sizes), &operand->scalar, sizeof(double));
        if (operand->data)
            hash = hash_bytes(hash, operand->data, element_count(operand) * sizeof *operand->data);
    }
    return arena_format(call->arena, "%016" PRIx64 "%016" PRIx64, hash, hash_word(1, hash));
}

bool flashinfer_write(const struct bench_definition *definition, const char *folder, size_t *workloads,
                      struct error *error)
{
    struct arena *arena = definition->calls->arena;
    const char *stem = arena_format(arena, "%s/%s", definition->calls->op_type, definition->name);
    struct new_file file;
    if (!create(&file, folder, arena_format(arena, "definitions/%s.json", stem), error))
        return false;
    write_definition(file.out, definition);
    if (!files_commit(&file, error) || !create(&file, folder, arena_format(arena, "workloads/%s.jsonl", stem), error))
        return false;
    struct map written = {0};
    bool good = true;
    for (const struct bench_call *call = definition->calls; good && call < definition->calls + definition->count;
         call++) {
        const char *id = id_of(definition, call);
        const char *blob = arena_format(arena, "./blob/workloads/%s/%s.safetensors", stem, id);
        if (!map_add(&written, hash_text(0, id)))
            continue;
        good = write_blob(call, folder, blob, error);
        write_workload(file.out, definition, call, id, blob);
    }
    *workloads = written.count;
    map_free(&written);
    if (!good)
        files_discard(&file);
    return good && files_commit(&file, error);
}
