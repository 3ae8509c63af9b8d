#include "report/write/family_json.h"

void family_json_members(struct json *json, const struct group *row)
{
    const struct family *family = row->family;
    struct buffer text = {0};
    family_describe_shapes(&text, row);
    json_string(json, "shape", buffer_text(&text));
    buffer_cut(&text, 0);
    describe_arguments_with(&text, family->model, &family->terms);
    json_string(json, "args", buffer_text(&text));
    buffer_free(&text);
    json_object(json, "moving");
    for (size_t i = 0; row->sites.count && i < family->letter_count; i++) {
        struct family_span span = family_span_over(row->sites.items, row->sites.count, i);
        json_object(json, (char[]){FAMILY_LETTERS[i], 0});
        json_int(json, "min", span.min);
        json_int(json, "max", span.max);
        json_end(json);
    }
    json_end(json);
    json_uint(json, "shapes", row->shapes);
}
