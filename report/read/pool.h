/* Pooling: the ranks of a large job launch the same things, so for a summary they share their sites. One thread.
 *
 * A pooled site bears the process and device of the first rank that is alike: one GPU of the same model, and the same
 * timer. Its totals are those of all such ranks. Ask profile_rank_sites() for what one process did, and
 * profile_device_of() for where an entry of its timeline ran. */
#ifndef KHOOK_REPORT_READ_POOL_H
#define KHOOK_REPORT_READ_POOL_H

#include "report/read/profile.h"

/* Before its graphs and sites are added. `device` is the only one that they name. */
void pool_join(struct profile *profile, struct profile_process *process, struct profile_device *device);

/* Takes one more node into the hash of a graph's contents, which starts as 0. */
uint64_t pool_hash_node(uint64_t contents, const struct profile_site *node);
struct profile_graph *pool_add_graph(struct profile *profile, const struct profile_process *process, uint32_t nodes,
                                     uint64_t contents);

/* As profile_add_site(). Sets *rank_site to the site in profile_rank_sites() that takes the same totals. */
struct profile_site *pool_add_site(struct profile *profile, const struct profile_site *identity,
                                   struct profile_site **rank_site);
void pool_add_totals(struct profile_site *site, struct profile_site *rank_site, const struct totals *more);

/* After the last reader: the sites of the processes that did not join are their own rank sites. */
void pool_finish(struct profile *profile);

#endif
