/* One record, free of CUPTI's layouts. */
#ifndef KHOOK_COLLECTOR_TALLY_JOIN_RECORD_H
#define KHOOK_COLLECTOR_TALLY_JOIN_RECORD_H

#include "common/format.h"

struct join_record {
    struct format_site site; /* its kind, device and geometry; for a copy its direction too */
    const char *name;
    uint32_t registers, static_shared;
    uint64_t start, end, bytes;
    uint64_t node;
    uint32_t correlation, stream;
    uint32_t merged;              /* how many copies of a batch it stands for; 0 if unknown */
    enum string_number kept_name; /* in place of `name`, in a record that outlives its buffer */
};

#endif
