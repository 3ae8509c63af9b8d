/* Samples the state of a run's GPUs, in a process of its own, since NVML may hang. Of those that share a run, one on
 * each host works at a time. One thread. */
#ifndef KHOOK_REPORT_LIVE_SAMPLER_H
#define KHOOK_REPORT_LIVE_SAMPLER_H

/* It waits until the run has a GPU, and lasts no longer than the caller. Nobody waits for it. */
void sampler_start(const char *folder);
void sampler_stop(void);

#endif
