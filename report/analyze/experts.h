/* The products of a mixture of experts, and grouped products: their geometry from a call's arguments, and the routing
 * from a sample. One thread. */
#ifndef KHOOK_REPORT_ANALYZE_EXPERTS_H
#define KHOOK_REPORT_ANALYZE_EXPERTS_H

#include "report/analyze/role_call.h"

#define EXPERTS_MOST 65536
#define EXPERTS_MOST_ROUTED (1 << 24)
#define EXPERT_ELSEWHERE (-1)

/* Routed row r multiplies row r / top_k of the input by its expert's weights. */
struct experts {
    struct role_call call;
    int64_t count; /* on this GPU */
    int64_t routed, top_k;
    int64_t depth, columns;
    int64_t tile_rows;
};

/* False where the arguments' sizes make no sense as such a product. */
bool experts_read(struct experts *experts, const struct role_call *call);

/* Fills in the expert of each routed row, or EXPERT_ELSEWHERE. Gives NULL, or what is wrong with the sample. */
const char *experts_of_rows(const struct experts *experts, const struct profile_sample *sample, int64_t *of_rows);

/* How many experts a call of WORK_ROUTING sorts its tokens among; 0 if that is not known. */
int64_t experts_to_choose(const struct role_call *call);

/* The offsets of a grouped product cut one of its three sizes. */
enum grouped_size { GROUPED_ROWS, GROUPED_DEPTH, GROUPED_COLUMNS, GROUPED_SIZES };

struct grouped {
    int64_t groups;
    int64_t sizes[GROUPED_SIZES];
    enum grouped_size cut;
};

bool experts_read_grouped(struct grouped *grouped, const struct role_call *call);

#endif
