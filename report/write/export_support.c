#include "report/write/export_support.h"

#include <inttypes.h>

#include "report/base/text.h"

struct export_coverage export_coverage(const struct profile *profile, const struct profile_process *process)
{
    struct export_coverage coverage = {0};
    for (size_t i = 0; i < profile->sites.count; i++) {
        const struct profile_site *site = profile->sites.items[i];
        if (profile_on_gpu(site) && (!process || site->process == process))
            coverage.executions += totals_measured(&site->totals);
    }
    for (size_t i = 0; i < profile->processes.count; i++) {
        const struct profile_process *each = profile->processes.items[i];
        for (size_t e = 0; (!process || each == process) && e < each->timeline.count; e++)
            coverage.on_timeline += profile_on_gpu(each->timeline.items[e].site);
    }
    if (profile->has_estimates)
        snprintf(coverage.note, sizeof coverage.note,
                 "the timeline is partial: below the full level of detail it holds only glimpses and graphs' replays");
    else if (coverage.on_timeline < coverage.executions)
        snprintf(coverage.note, sizeof coverage.note,
                 "the timeline is partial: it holds the newest %.26s of %.26s timed executions; a larger "
                 "KHOOK_TIMELINE keeps more",
                 units_count(coverage.on_timeline).text, units_count(coverage.executions).text);
    return coverage;
}

struct units export_microseconds(uint64_t ns)
{
    struct units units;
    snprintf(units.text, sizeof units.text, "%" PRIu64 ".%03u", ns / 1000, (unsigned)(ns % 1000));
    return units;
}

const char *export_bucket(const struct profile_site *site)
{
    return site->kind == SITE_GRAPH ? PROFILE_NOT_SPLIT : site->bucket;
}

void export_add_utf8(struct buffer *buffer, const char *text)
{
    while (*text) {
        const char *start = text;
        if (text_next(&text) == TEXT_INVALID)
            buffer_add(buffer, "\xef\xbf\xbd");
        else
            buffer_add_bytes(buffer, start, (size_t)(text - start));
    }
}
