/* Switches a live run through its folder: no signal and no socket, so it works from any host that sees the folder.
 * One thread. */
#ifndef KHOOK_REPORT_LIVE_CONTROL_H
#define KHOOK_REPORT_LIVE_CONTROL_H

#include <stddef.h>
#include <stdint.h>

#include "report/base/error.h"

enum control_request { CONTROL_START, CONTROL_STOP, CONTROL_WRITE, CONTROL_DETAIL };

struct control_order {
    enum control_request request;
    const char *mark;   /* for CONTROL_WRITE */
    uint64_t detail_ns; /* for CONTROL_DETAIL */
};

struct control_answers {
    size_t answered, silent;
    uint32_t serial; /* of the request */
};

/* Waits until each running process has carried it out, or for so long. Fails if the job has ended.
 * CONTROL_WRITE then keeps each recording's totals, all or none, under the name `mark`, and fails if that is taken. */
bool control_ask(const char *folder, struct control_order order, double seconds, struct control_answers *answers,
                 struct error *error);

#endif
