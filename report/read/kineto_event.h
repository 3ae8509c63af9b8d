/* One element of a PyTorch profiler trace's "traceEvents". For kineto.c; one thread. */
#ifndef KHOOK_REPORT_READ_KINETO_EVENT_H
#define KHOOK_REPORT_READ_KINETO_EVENT_H

#include "report/base/buffer.h"
#include "report/read/imported.h"
#include "report/read/imported_operator.h"
#include "report/read/kineto_parts.h"
#include "report/read/pull.h"

#define KINETO_MAX_NAME_MIB 1

/* The members of an event and of its "args" that matter, after those of enum imported_detail. */
enum kineto_field {
    FIELD_PHASE = DETAIL_COUNT,
    FIELD_CATEGORY,
    FIELD_NAME,
    FIELD_PID,
    FIELD_TID,
    FIELD_START,
    FIELD_DURATION,
    FIELD_ARGS,
    FIELD_CORRELATION,
    FIELD_DEVICE,
    FIELD_STREAM,
    FIELD_GRID,
    FIELD_BLOCK,
    FIELD_REGISTERS,
    FIELD_SHARED,
    FIELD_BYTES,
    FIELD_GRAPH,
    FIELD_GIVEN_NAME,
    FIELD_COUNT
};

/* Values as they are spelt, valid until the stream's next step. */
struct kineto_event {
    uint64_t present; /* a bit for each field */
    struct pull_text fields[FIELD_COUNT];
};

/* What the events add up to. */
struct kineto_events {
    struct kineto_parts parts;
    struct imported *imported; /* of the part that the event in hand belongs to */
    uint64_t work;             /* kernels, copies and memsets */
    uint64_t unusable;         /* host events with no usable time, and work on no known device */
    bool any_known, any_other; /* whether an event had one of PyTorch's categories, or another */
    bool any_counters;
    struct buffer scratch;
};

/* Changes nothing but `event`, so it can be a step of a stream. */
void kineto_event_parse(struct pull *json, struct kineto_event *event);
/* False if its name is past the limit. */
bool kineto_event_add(struct kineto_events *events, const struct kineto_event *event);

#endif
