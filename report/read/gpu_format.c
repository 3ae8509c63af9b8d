#include "report/read/gpu_format.h"

#include <math.h>

#include "common/format.h"
#include "report/base/files.h"

#define HEADS (sizeof(struct format_file) + sizeof(struct format_record))
#define SANE_SUM 1e18

bool gpu_uuid_is_known(const uint8_t uuid[16])
{
    return memcmp(uuid, (uint8_t[16]){0}, 16) != 0;
}

void gpu_uuid_text(const uint8_t uuid[16], char text[GPU_UUID_TEXT])
{
    for (int i = 0; i < 16; i++) {
        if (i >= 4 && i <= 10 && i % 2 == 0)
            *text++ = '-';
        text += snprintf(text, 3, "%02x", uuid[i]);
    }
}

char *gpu_series_path(const char *folder, const uint8_t uuid[16])
{
    char text[GPU_UUID_TEXT];
    gpu_uuid_text(uuid, text);
    return memory_format("%s/" FORMAT_BESIDE "/gpu-%s", folder, text);
}

static size_t size_with(uint64_t points)
{
    return offsetof(struct gpu_series, points) + points * sizeof(struct gpu_point);
}

/* Time goes on, and no sum shrinks. */
static bool is_sane(const struct gpu_series *series)
{
    for (uint64_t i = 0; i < series->count; i++) {
        const struct gpu_point *point = &series->points[i], *before = i ? point - 1 : &(struct gpu_point){0};
        if (point->time <= before->time || point->time > INT64_MAX)
            return false;
        for (int sum = 0; sum < GPU_SUMS; sum++)
            if (!(point->sums[sum] >= before->sums[sum] && point->sums[sum] < SANE_SUM))
                return false;
    }
    return series->count;
}

bool gpu_series_parse(struct gpu_series *series, const void *data, size_t size)
{
    struct format_record head = {0};
    memset(series, 0, sizeof *series);
    if (size < HEADS || memcmp(data, FORMAT_MAGIC, strlen(FORMAT_MAGIC)) != 0)
        return false;
    memcpy(&head, (const char *)data + sizeof(struct format_file), sizeof head);
    const char *body = (const char *)data + HEADS;
    if (head.type != FORMAT_GPU || head.size > size - HEADS || head.size > sizeof *series ||
        head.body_check != format_body_check(body, head.size))
        return false;
    memcpy(series, body, head.size);
    if (series->count <= GPU_POINTS && size_with(series->count) <= head.size && is_sane(series))
        return true;
    memset(series, 0, sizeof *series);
    return false;
}

bool gpu_series_read(struct gpu_series *series, const char *path)
{
    struct buffer data = {0};
    files_read(path, HEADS + sizeof *series, &data);
    bool whole = gpu_series_parse(series, buffer_text(&data), data.length);
    buffer_free(&data);
    return whole;
}

void gpu_series_write(const struct gpu_series *series, const char *path)
{
    struct error ignored;
    struct new_file file;
    if (!files_create(&file, path, &ignored))
        return;
    struct format_file first = format_file_head();
    struct format_record head = {.type = FORMAT_GPU, .size = (uint32_t)size_with(series->count)};
    head.body_check = format_body_check(series, head.size);
    head.head_check = format_head_check(&head);
    fwrite(&first, sizeof first, 1, file.out);
    fwrite(&head, sizeof head, 1, file.out);
    fwrite(series, head.size, 1, file.out);
    files_commit(&file, &ignored);
}
