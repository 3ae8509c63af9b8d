#include "report/analyze/full_tables.h"

#include "report/base/buffer.h"

static const struct {
    const char *name, *loss, *remedy;
} BOUND_ROWS[BOUND_COUNT] = {
#define X(constant, name, loss, remedy) [BOUND_##constant] = {name, loss, remedy},
    BOUNDS(X)
#undef X
};

static uint64_t times_met(const struct profile *profile, enum bound bound)
{
    uint64_t count = 0;
    for (size_t i = 0; i < profile->processes.count; i++)
        count += profile->processes.items[i]->bounds[bound];
    return count;
}

void full_tables_warn(struct profile *profile)
{
    bool told[BOUND_COUNT] = {false};
    for (enum bound first = BOUND_NONE + 1; first < BOUND_COUNT; first++) {
        struct buffer losses = {0};
        for (enum bound bound = first; bound < BOUND_COUNT; bound++) {
            if (told[bound] || strcmp(BOUND_ROWS[bound].remedy, BOUND_ROWS[first].remedy) != 0 ||
                !times_met(profile, bound))
                continue;
            told[bound] = true;
            buffer_separate(&losses, ", and ");
            buffer_format(&losses, "on %s (%s)", BOUND_ROWS[bound].name, BOUND_ROWS[bound].loss);
        }
        if (losses.length)
            profile_warn(profile, "khook reached its bound %s; to avoid that, %s", buffer_text(&losses),
                         BOUND_ROWS[first].remedy);
        buffer_free(&losses);
    }
}

void full_tables_write_json(struct json *json, const char *key, const struct profile *profile)
{
    json_object(json, key);
    for (enum bound bound = BOUND_NONE + 1; bound < BOUND_COUNT; bound++)
        if (times_met(profile, bound))
            json_uint(json, BOUND_ROWS[bound].name, times_met(profile, bound));
    json_end(json);
}
