/* Sites added up into the rows of a table. A grouping says how; groupings.h has those that analyses share.
 * One thread. */
#ifndef KHOOK_REPORT_ANALYZE_GROUPS_H
#define KHOOK_REPORT_ANALYZE_GROUPS_H

#include "report/read/profile.h"

struct group {
    const char *name;                    /* in full; a range's is its path, joined with " > " */
    const char *id;                      /* of the kernel, operator or graph; by name, of the heaviest one. Or NULL. */
    uint64_t key;                        /* the same for the same row in every profile */
    const struct profile_site *heaviest; /* its first site, if any; by name, of the heaviest shape */
    const struct profile_range *range;   /* by range */
    const struct family *family;         /* by family; NULL for work without an operator */
    struct totals totals;                /* over executions; `amount` is the bytes copied */
    /* What a user would count: an operator's calls, a graph's launches, a range's openings; else the executions. */
    uint64_t calls;
    uint64_t in_graph;                         /* executions that were a graph's nodes */
    uint64_t host_ns;                          /* the time that a range was open; by stack or rank, in host calls */
    uint64_t self_ns;                          /* By range: GPU time outside its child ranges */
    size_t shapes;                             /* By name: distinct calls */
    VECTOR(const struct profile_site *) sites; /* by time, largest first. By range: only those directly in it. */
};

struct groups {
    VECTOR(struct group *) rows; /* by time, largest first */
    uint64_t gpu_ns;             /* of all the sites that were offered: the whole of every share */
    struct arena arena;
};

struct grouping {
    bool (*belongs)(const struct profile_site *site);
    /* Equal for the sites of one row, and quick: mostly an interned pointer. */
    uint64_t (*handle)(const struct profile_site *site);
    /* Names a new row after its first site. A key that it leaves 0 becomes the hash of the name. */
    void (*identify)(struct group *row, const struct profile_site *site);
    /* What the site adds to its row's `calls`; NULL counts executions. */
    uint64_t (*count_calls)(const struct profile_site *site);
    /* Once the row has all its sites, in order; or NULL. */
    void (*finish)(struct group *row);
    bool of_host_calls; /* the totals are the time of the host's calls */
    bool holds_nodes;   /* a row that has a graph's launch has its nodes too */
    /* Where rows lie inside one another, this adds them all, in place of the functions above. */
    void (*add_nested_rows)(struct groups *groups, const struct profile_site *const *sites, size_t count);
};

/* The profile must have been prepared. Sites that never ran are in no row. */
void groups_build(struct groups *groups, const struct profile *profile, const struct grouping *by);
/* The same over some sites, such as those of one row. */
void groups_build_from(struct groups *groups, const struct profile_site *const *sites, size_t count,
                       const struct grouping *by);
void groups_free(struct groups *groups);

/* For add_nested_rows: a new, empty row. */
struct group *groups_add_row(struct groups *groups);

#endif
