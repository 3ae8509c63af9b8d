/* The settings, as one table: the library reads them from the environment, and `khook run` makes a flag of each.
 * Any thread; nothing here allocates. */
#ifndef KHOOK_COMMON_SETTINGS_H
#define KHOOK_COMMON_SETTINGS_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/job.h"

enum { TIMER_WANTED_AUTO, TIMER_WANTED_CUPTI, TIMER_WANTED_EVENTS };
enum detail { DETAIL_FULL, DETAIL_SAMPLED, DETAIL_LIGHT };
enum { GRAPHS_NODES, GRAPHS_WHOLE };
enum { STACKS_FIRST, STACKS_ALL, STACKS_OFF };
enum { MEMORY_DRIVER, MEMORY_TENSORS, MEMORY_OFF };
enum { VALUES_OFF, VALUES_ON, VALUES_ALL };
enum { CAPTURE_ARGUMENTS, CAPTURE_ALL };

/* A start is a delay in nanoseconds, or one of these. */
#define START_MANUAL UINT64_MAX
#define START_PROFILER (UINT64_MAX - 1)

/* X(field, kind, variable, flag, values, default, help). The kind is one of the SETTING_FIELD_ macros below. */
// clang-format off
#define EACH_SETTING(X) \
    X(out, PATH, "KHOOK_OUT", "out", "DIR", "./khook-out", "holds one folder per run and a link 'latest'") \
    X(run, NAME, "KHOOK_RUN", "run", "NAME", "", "the run's name; ranks that share it share a folder") \
    X(detail, CHOICE, "KHOOK_DETAIL", "detail", "full|sampled|light", "full", \
      "'sampled' and 'light' count all launches but time only some, which costs less") \
    X(one_in, SHARE, "KHOOK_SAMPLE", "sample", "PERCENT", "2%", "the share of a run that those two levels time") \
    X(timer, CHOICE, "KHOOK_TIMER", "timer", "auto|cupti|events", "auto", "the source of GPU times") \
    X(cupti, PATH, "KHOOK_CUPTI", "cupti", "FILE", "", "the path of libcupti, instead of searching for it") \
    X(graphs, CHOICE, "KHOOK_GRAPHS", "graphs", "nodes|whole", "nodes", \
      "'whole' times each graph launch as one, which costs less") \
    X(shapes, SWITCH, "KHOOK_SHAPES", "shapes", "on|off", "on", "'off' leaves out operators and raw arguments") \
    X(stacks, CHOICE, "KHOOK_STACKS", "stacks", "first|all|off", "first", \
      "'first' unwinds once per site, 'all' tells call paths apart") \
    X(step, TEXT, "KHOOK_STEP", "step", "auto|off|REGEX", "auto", "each range whose name matches starts a step") \
    X(modules, SWITCH, "KHOOK_MODULES", "modules", "on|off", "on", "'off' does not look for the parts of a model") \
    X(values, CHOICE, "KHOOK_VALUES", "values", "off|on|all", "off", \
      "'on' samples lengths, page tables and routing; 'all', token ids too") \
    X(timeline_bytes, SIZE, "KHOOK_TIMELINE", "timeline", "SIZE", "64M", \
      "the size of the ring of executions per process; 0 for none") \
    X(start, START, "KHOOK_START", "start", "now|DELAY|manual|profiler", "now", \
      "when to record: 'manual' waits for khook start, 'profiler' for cudaProfilerStart") \
    X(duration_ns, TIME, "KHOOK_DURATION", "duration", "TIME", "", "stop recording after this long") \
    X(capture, TEXT, "KHOOK_CAPTURE", "capture", "ID|REGEX", "", \
      "save launches of this kernel for khook replay; waits for the GPU") \
    X(capture_skip, COUNT, "KHOOK_CAPTURE_SKIP", "capture-skip", "N", "0", \
      "how many matching launches to pass over first") \
    X(capture_count, COUNT, "KHOOK_CAPTURE_COUNT", "capture-count", "N", "1", "how many launches each process saves") \
    X(capture_memory, CHOICE, "KHOOK_CAPTURE_MEMORY", "capture-memory", "arguments|all", "arguments", \
      "'all' saves every allocation, for kernels that follow stored pointers") \
    X(capture_bytes, SIZE, "KHOOK_CAPTURE_SIZE", "capture-size", "SIZE", "4G", \
      "the most that one capsule may take on disk") \
    X(capture_wait_ns, TIME, "KHOOK_CAPTURE_WAIT", "capture-wait", "TIME", "60s", \
      "the longest wait for a captured launch's stream") \
    X(memory, CHOICE, "KHOOK_MEMORY", "memory", "driver|tensors|off", "driver", \
      "whose allocations to follow: 'tensors' adds PyTorch's allocator") \
    X(stuck_ns, TIME, "KHOOK_STUCK", "stuck", "TIME|off", "60s", "report work or a wait that makes no progress for so long") \
    X(rules, PATH, "KHOOK_RULES", "rules", "FILE", "", "a file of your own bucket rules") \
    X(quiet, SWITCH, "KHOOK_QUIET", "quiet", "on|off", "off", "write the files, print only warnings") \
    X(debug, SWITCH, "KHOOK_DEBUG", "debug", "on|off", "off", "log what the library decides, in the run's folder")
// clang-format on

#define SETTING_FIELD_TEXT(field) char field[1024]
#define SETTING_FIELD_PATH(field) char field[PATH_MAX]
#define SETTING_FIELD_NAME(field) char field[JOB_NAME_SIZE]
#define SETTING_FIELD_CHOICE(field) uint64_t field /* the place of the word among the values */
#define SETTING_FIELD_SWITCH(field) uint64_t field
#define SETTING_FIELD_COUNT(field) uint64_t field
#define SETTING_FIELD_SIZE(field) uint64_t field  /* bytes */
#define SETTING_FIELD_TIME(field) uint64_t field  /* nanoseconds; 0 for none */
#define SETTING_FIELD_SHARE(field) uint64_t field /* one part in so many */
#define SETTING_FIELD_START(field) uint64_t field

struct settings {
#define X(field, kind, ...) SETTING_FIELD_##kind(field);
    EACH_SETTING(X)
#undef X
};

enum setting_type {
    SETTING_TEXT,
    SETTING_PATH = SETTING_TEXT,
    SETTING_NAME,
    SETTING_CHOICE,
    SETTING_SWITCH,
    SETTING_COUNT,
    SETTING_SIZE,
    SETTING_TIME,
    SETTING_SHARE,
    SETTING_START
};

struct setting {
    const char *variable; /* "KHOOK_TIMER" */
    const char *flag;     /* "timer" */
    const char *values;   /* for help; of a choice, its words in the order of their numbers, between bars */
    const char *fallback; /* the default, as a user would write it */
    const char *help;
    enum setting_type type;
    size_t offset, size; /* in struct settings */
};

extern const struct setting settings_table[];
extern const size_t settings_count;

/* Stores one value. If it is bad, leaves the old one, and says in `error` what was expected. */
bool settings_set(struct settings *settings, const struct setting *setting, const char *text, char *error, size_t size);

/* A time as the settings take it, such as "500ms". */
bool settings_parse_time(const char *text, uint64_t *ns);

static inline const char *detail_name(enum detail detail)
{
    static const char *const names[] = {"full", "sampled", "light"};
    return names[detail];
}

/* The defaults, then the environment. `complain`, if not NULL, gets a line for each bad value and each unknown KHOOK_
 * name. */
void settings_load(struct settings *settings, void (*complain)(const char *line));

#endif
