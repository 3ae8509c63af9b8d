#include "report/write/samples_json.h"

#include <math.h>

#include "report/analyze/samples.h"
#include "report/write/value_json.h"

static void write_row(struct json *json, const char *key, const struct sample_tensor *tensor, int64_t row)
{
    json_array(json, key);
    for (int64_t column = 0; row < tensor->rows && column < tensor->columns; column++)
        json_int(json, NULL, sample_element(tensor, row, column));
    json_end(json);
}

static void write_tensor(struct json *json, const struct profile_value *argument, const struct sample_tensor *tensor)
{
    if (argument->count <= 1) {
        write_row(json, argument->name, tensor, 0);
        return;
    }
    json_array(json, argument->name);
    for (int64_t row = 0; row < tensor->rows; row++)
        write_row(json, NULL, tensor, row);
    json_end(json);
}

static void write_amount(struct json *json, const char *key, double amount)
{
    json_uint_or_null(json, key, isnan(amount) ? 0 : (uint64_t)amount, !isnan(amount));
}

static void write_sample(struct json *json, const struct worked_sample *worked)
{
    const struct profile_sample *sample = worked->sample;
    const struct sample_tensor *end = sample->tensors + sample->tensor_count;
    json_object(json, NULL);
    json_object(json, "values");
    for (const struct sample_tensor *tensor = sample->tensors; tensor < end; tensor++)
        if (!tensor->absence)
            write_tensor(json, &sample->call->arguments[tensor->argument], tensor);
    json_end(json);
    json_object(json, "left_out");
    for (const struct sample_tensor *tensor = sample->tensors; tensor < end; tensor++)
        if (tensor->absence)
            json_string(json, sample->call->arguments[tensor->argument].name, samples_absence_reason(tensor->absence));
    json_end(json);
    json_uint_or_null(json, "ns", sample->ns, sample->ns);
    write_amount(json, "flops", worked->work.cost.flops);
    write_amount(json, "bytes", worked->work.cost.bytes);
    json_uint(json, "launched_ns", sample->time);
    json_bool(json, "in_graph", sample_in_graph(sample));
    json_string(json, "fault", worked->work.fault);
    if (worked->op->sizes)
        value_json_arguments(json, "args", sample->call);
    json_end(json);
}

void samples_json_write(struct json *json, const char *key, const struct profile_operator *op)
{
    sample_list samples = {0};
    samples_add(&samples, op);
    if (samples.count) {
        json_array(json, key);
        for (size_t i = 0; i < samples.count; i++)
            write_sample(json, &samples.items[i]);
        json_end(json);
    }
    samples_free(&samples);
}
