/* The few things in a profile that are worth acting on, each with evidence, cost, call site and remedy. One thread. */
#ifndef KHOOK_REPORT_ANALYZE_FINDINGS_H
#define KHOOK_REPORT_ANALYZE_FINDINGS_H

#include "report/base/json.h"
#include "report/read/profile.h"

/* The texts are raw: pass them through report/base/text.h or a writer. */
struct finding {
    const char *kind;     /* "idle_after_wait", "pageable_copies", ...: docs/concepts/efficiency.md lists them */
    const char *headline; /* one sentence for the first screen, with the cost and the call site */
    const char *evidence;
    const char *remedy;
    const char *where; /* the call site: "sampler.py:88 (aten::item)"; or NULL */
    const char *id;    /* of the operator or kernel, for `khook show`; or NULL */
    const char *steps; /* where the share is of the time in steps, and not of the run: "step" or "decode step" */
    uint64_t cost_ns;  /* the most that a fix could save, per GPU */
    double share;      /* of the run, or of its last `recent_ns` where that is not 0 */
    uint64_t recent_ns;
};

struct findings {
    VECTOR(struct finding) list; /* by cost, largest first */
    struct arena arena;
};

/* Buckets must have been assigned. Most findings need the timeline. */
void findings_build(struct findings *findings, const struct profile *profile);
void findings_free(struct findings *findings);

/* An array under `key`. */
void findings_write_json(struct json *json, const char *key, const struct findings *findings);

#endif
