#include "preload/libraries/model_part.h"

#include <stdio.h>
#include <strings.h>

#include "collector/base/define.h"
#include "collector/base/state.h"

static bool ends_with(const char *text, size_t length, const char *end)
{
    return length >= strlen(end) && strncasecmp(text + length - strlen(end), end, strlen(end)) == 0;
}

/* Where a layer's number begins: in "7" and "DecoderBlock_7", but not in "Dense_1". Else the name's length. */
static size_t start_of_number(const char *name, size_t length)
{
    static const char *const LAYERS[] = {"layer", "layers", "block", "blocks"};
    size_t start = length;
    while (start && name[start - 1] >= '0' && name[start - 1] <= '9')
        start--;
    if (!start)
        return 0;
    size_t stem = start - (name[start - 1] == '_');
    for (size_t i = 0; i < sizeof LAYERS / sizeof *LAYERS; i++) {
        if (ends_with(name, stem, LAYERS[i]))
            return start;
    }
    return length;
}

void model_path_add(char path[MODEL_PATH_SIZE], const char *name, size_t length)
{
    size_t used = strlen(path), kept = start_of_number(name, length);
    if (length && used + length + 2 <= MODEL_PATH_SIZE)
        snprintf(path + used, MODEL_PATH_SIZE - used, "%s%.*s%s", used ? "." : "", (int)kept, name,
                 kept < length ? "*" : "");
}

uint16_t model_part(const char *model, const char *path)
{
    if (!*path || !state_settings()->modules)
        return 0;
    struct format_module body = {.model = define_string(model), .path = define_string(path)};
    if (!body.model || !body.path)
        return 0;
    return (uint16_t)define_body(FORMAT_MODULE, &body, sizeof body);
}

uint16_t model_parts_joined(uint16_t first, uint16_t second)
{
    if (!first || !second || first == second)
        return first ? first : second;
    struct format_module body = {.joins = {first, second}};
    return (uint16_t)define_body(FORMAT_MODULE, &body, sizeof body);
}
