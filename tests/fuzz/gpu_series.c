/* Any bytes as the body of a file of NVML's samples, and what is read through all that shows it. */
#include "report/analyze/findings_machine.h"
#include "report/analyze/gpu_state.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void show(const struct gpu_series *series, FILE *out)
{
    struct profile *profile = profile_create();
    struct profile_process *process = profile_add_process(profile, ORIGIN_RECORDING, "fuzzed");
    struct profile_device *device =
        profile_add_device(profile, process, &(struct profile_device){.series = series})->device;
    device->users = 1;
    device->busy.first = series->points[0].time + 1;
    device->busy.last = series->points[series->count - 1].time;
    struct buffer text = {0};
    struct findings findings = {0};
    struct json json = {.out = out};
    gpu_state_describe(&text, profile);
    gpu_state_describe_errors(&text, device);
    findings_search_machine(&findings, profile);
    json_object(&json, NULL);
    gpu_state_write_json(&json, profile, device);
    json_end(&json);
    findings_free(&findings);
    buffer_free(&text);
    profile_free(profile);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static FILE *out;
    static struct gpu_series series;
    out = out ? out : fopen("/dev/null", "w");
    gpu_series_parse(&series, data, size);

    struct format_file first = format_file_head();
    struct format_record head = {
        .type = FORMAT_GPU, .size = (uint32_t)size, .body_check = format_body_check(data, size)};
    struct buffer file = {0};
    buffer_add_bytes(&file, &first, sizeof first);
    buffer_add_bytes(&file, &head, sizeof head);
    buffer_add_bytes(&file, data, size);
    if (gpu_series_parse(&series, file.data, file.length) && out)
        show(&series, out);
    buffer_free(&file);
    return 0;
}
