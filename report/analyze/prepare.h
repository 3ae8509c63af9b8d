/* Makes a profile that has been read ready for any table: gives it its buckets, families and warnings. One thread. */
#ifndef KHOOK_REPORT_ANALYZE_PREPARE_H
#define KHOOK_REPORT_ANALYZE_PREPARE_H

#include "report/read/input.h"

/* `rules` is the user's file. With NULL the run's own are used, and if they are bad that is only a warning. */
bool prepare_profile(struct profile *profile, const char *rules, struct error *error);

/* Reads and prepares a run for a report that nobody asked for by hand. NULL on failure. */
struct profile *prepare_run(const char *folder, const struct input_options *options, struct error *error);

/* Quick, and enough for a verdict (verdict.h), but for nothing else. NULL on failure. */
struct profile *prepare_pulses(const char *const *paths, size_t count, struct error *error);

#endif
