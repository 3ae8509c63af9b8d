/* What `khook bench` measured, and the figures that follow from it. One thread. */
#ifndef KHOOK_REPORT_BENCH_RESULTS_H
#define KHOOK_REPORT_BENCH_RESULTS_H

#include "report/repro/plan.h"
#include "report/write/table.h"

enum bench_side { SIDE_ORIGINAL, SIDE_CANDIDATE, SIDES };
enum bench_status { BENCH_NOT_RUN, BENCH_OK, BENCH_UNSUPPORTED, BENCH_WRONG, BENCH_FAILED, BENCH_NO_REPRODUCER };
enum bench_fidelity { FIDELITY_UNKNOWN, FIDELITY_SAME, FIDELITY_OTHER_GEOMETRY, FIDELITY_OTHER_KERNELS };

/* All times are nanoseconds for one call, and NaN where they are unknown. */
struct bench_spread {
    double p20, p50, p80;
};

struct bench_timing {
    enum bench_status status;
    const char *message;
    uint64_t calls; /* in each timed phase */
    double first_ns, host_ns;
    struct bench_spread warm, flushed;
};

struct bench_result {
    struct repro_case *call;
    struct bench_timing sides[SIDES];
    double application_ns; /* with the operators inside it that the reproducer also ran */
    enum bench_fidelity fidelity;
    const char *difference;              /* the first launch that is not the application's */
    const struct profile_device *device; /* that its kernels ran on, or NULL */
    bool on_cpu;
};

struct bench {
    struct bench_result *results;
    size_t count;
    const struct profile *profile;
    const struct repro_options *options;
    VECTOR(const char *) warnings;
    struct arena arena;
};

struct bench_rates {
    double calls_per_s, tflops, peak_share, gbps;
};

void results_start(struct bench *bench, const struct plan *plan, const struct repro_options *options);
void results_free(struct bench *bench);
void results_clear(struct bench_timing *timing);
/* A repeated one is kept once. */
void results_warn(struct bench *bench, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* After the last measurement: what the reader must know to trust the figures. */
void results_add_warnings(struct bench *bench);

struct bench_rates results_rates(const struct bench_result *result, double ns);
/* The warm kernel time; on the CPU, the host's. */
double results_time(const struct bench_result *result, enum bench_side side);
const char *results_status_name(enum bench_status status);
const char *results_side_name(enum bench_side side);

/* Text, Markdown, CSV or JSON. */
void results_write(const struct bench *bench, FILE *out, const struct style *style);
/* Time against size, with a line for each operator and implementation. */
void results_write_plot(const struct bench *bench, FILE *out);

#endif
