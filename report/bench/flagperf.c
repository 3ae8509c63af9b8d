#include "report/bench/flagperf.h"

#include <inttypes.h>
#include <math.h>
#include <sys/stat.h>

#include "report/bench/result_file.h"
#include "report/repro/contents.h"

#define NS_PER_MS 1e6

struct entry {
    const char *key, *name, *dtype, *shapes;
    const struct bench_result *result;
    bool written;
};

struct field {
    const char *name;
    double value;
};

/* As Python prints nested lists, which is JSON too. False for a value with no tensor in it. */
static bool add_shape(struct buffer *text, const struct profile_value *value)
{
    size_t start = text->length;
    bool any = value->kind == VALUE_TENSOR;
    buffer_add(text, start && text->data[start - 1] != '[' ? ", [" : "[");
    for (uint32_t i = 0; value->kind == VALUE_TENSOR && i < value->count; i++)
        buffer_format(text, "%s%" PRId64, i ? ", " : "", value->shape[i]);
    for (uint32_t i = 0; value->kind == VALUE_LIST && i < value->count; i++)
        any |= add_shape(text, &value->items[i]);
    buffer_add(text, "]");
    if (!any)
        buffer_cut(text, start);
    return any;
}

static const char *dtype_of(const struct repro_case *call)
{
    for (uint32_t i = 0; i < call->op->argument_count; i++) {
        const struct profile_value *value = &call->op->arguments[i];
        value = value->kind == VALUE_LIST && value->count ? value->items : value;
        if (value->kind == VALUE_TENSOR)
            return profile_dtype_name(contents_of(call, i, value).dtype);
    }
    return "float32"; /* what PyTorch makes from no tensor */
}

static struct entry entry_of(const struct bench_result *result, struct arena *arena)
{
    const struct profile_operator *op = result->call->op;
    struct buffer shapes = {0};
    add_shape(&shapes,
              &(struct profile_value){.kind = VALUE_LIST, .count = op->argument_count, .items = op->arguments});
    struct entry entry = {.name = op->name + (strncmp(op->name, "aten::", 6) ? 0 : 6),
                          .dtype = arena_format(arena, "torch.%s", dtype_of(result->call)),
                          .shapes = arena_string(arena, shapes.length ? shapes.data : "[]"),
                          .result = result};
    entry.key = arena_format(arena, "%s_%s_%s", entry.name, entry.dtype, entry.shapes);
    buffer_free(&shapes);
    return entry;
}

static double percent(double share)
{
    return round(share * 1e4) / 100;
}

/* `old` is the entry's earlier object, or empty. */
static void write_entry(struct json *json, struct entry *entry, bool compares, struct pull_text old,
                        struct arena *arena)
{
    const struct bench_timing *own = &entry->result->sides[compares], *base = &entry->result->sides[SIDE_ORIGINAL];
    struct bench_rates host = results_rates(entry->result, own->host_ns);
    struct bench_rates kernel = results_rates(entry->result, own->warm.p50);
    struct field fields[] = {
        {"no_warmup_latency", own->first_ns / NS_PER_MS},
        {"warmup_latency", own->host_ns / NS_PER_MS},
        {"raw_throughput", host.calls_per_s / 1000},
        {"ctflops", host.tflops},
        {"cfu", percent(host.peak_share)},
        {"kerneltime", own->warm.p50 / NS_PER_MS},
        {"core_throughput", kernel.calls_per_s / 1000},
        {"ktflops", kernel.tflops},
        {"kfu", percent(kernel.peak_share)},
        {compares ? "latency_base_cpu_nowarm" : NULL, base->first_ns / NS_PER_MS},
        {compares ? "latency_base_cpu_warm" : NULL, base->host_ns / NS_PER_MS},
        {compares ? "latency_base_cuda_warm" : NULL, base->warm.p50 / NS_PER_MS},
    };
    json_object(json, entry->key);
    json_string(json, "op_name", entry->name);
    json_string(json, "dtype", entry->dtype);
    json_raw(json, "shape_detail", entry->shapes);

    struct pull earlier = pull_over(old.at, old.size);
    struct pull_text key;
    PULL_EACH_MEMBER(&earlier, &key) {
        const char *name = result_file_key(key, arena);
        struct pull_text value = pull_skip(&earlier);
        bool replaced = !strcmp(name, "op_name") || !strcmp(name, "dtype") || !strcmp(name, "shape_detail");
        for (struct field *field = fields; field < fields + COUNT_OF(fields); field++) {
            if (field->name && !strcmp(field->name, name)) {
                replaced = isfinite(field->value);
                field->name = replaced ? field->name : NULL;
            }
        }
        if (!replaced)
            json_raw(json, name, arena_format(arena, "%.*s", (int)value.size, value.at));
    }
    for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++)
        if (field->name)
            json_double(json, field->name, field->value);
    json_end(json);
    entry->written = true;
}

void flagperf_write(struct bench *bench, const char *old, FILE *out)
{
    bool compares = bench->options->candidate;
    struct arena arena = {0};
    struct map by_key = {0};
    struct entry *entries = arena_zeroed(&arena, bench->count, sizeof *entries);
    size_t count = 0;
    for (const struct bench_result *result = bench->results; result < bench->results + bench->count; result++) {
        if (result->sides[compares].status != BENCH_OK)
            continue;
        entries[count] = entry_of(result, &arena);
        const struct entry *taken = map_get(&by_key, hash_text(0, entries[count].key));
        if (taken) {
            results_warn(bench, "FlagPerf's keys do not tell %s from %s, so its file has only the latter",
                         result->call->id, taken->result->call->id);
        } else {
            map_put(&by_key, hash_text(0, entries[count].key), &entries[count]);
            count++;
        }
    }

    struct json json = {.out = out, .indented = 2};
    struct pull earlier = pull_over(old, strlen(old));
    struct pull_text key;
    json_object(&json, NULL);
    PULL_EACH_MEMBER(&earlier, &key) {
        const char *name = result_file_key(key, &arena);
        struct pull_text value = pull_skip(&earlier);
        struct entry *entry = map_get(&by_key, hash_text(0, name));
        if (entry)
            write_entry(&json, entry, compares, value, &arena);
        else
            json_raw(&json, name, arena_format(&arena, "%.*s", (int)value.size, value.at));
    }
    for (struct entry *entry = entries; entry < entries + count; entry++)
        if (!entry->written)
            write_entry(&json, entry, compares, (struct pull_text){.at = ""}, &arena);
    json_end(&json);
    map_free(&by_key);
    arena_free(&arena);
}

bool flagperf_read(const char *path, struct buffer *old, struct error *error)
{
    struct stat status;
    buffer_cut(old, 0);
    return !path || stat(path, &status) != 0 || !S_ISREG(status.st_mode) || result_file_read(path, old, error);
}
