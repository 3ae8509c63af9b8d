/* Cost, efficiency, findings and diff where they need what only a recording has: library calls, the types in a list of
 * tensors, the event timer, and the program's start. */
#include "report/analyze/buckets.h"
#include "report/analyze/diff.h"
#include "report/analyze/efficiency.h"
#include "report/analyze/findings.h"

#include <math.h>
#include <setjmp.h>
#include <string.h>

#include <cmocka.h>

#define US 1000
#define SIZE(label, number)                                  \
    {                                                        \
        .name = label, .kind = VALUE_SIZE, .integer = number \
    }
#define TEXT(label, string)                                 \
    {                                                       \
        .name = label, .kind = VALUE_STRING, .text = string \
    }
#define TENSOR(label, type, ...)                                                                       \
    {                                                                                                  \
        .name = label, .kind = VALUE_TENSOR, .dtype = DTYPE_##type, .shape = (int64_t[]){__VA_ARGS__}, \
        .count = COUNT_OF(((int64_t[]){__VA_ARGS__}))                                                  \
    }
#define CALL(from, function, ...)                                                   \
    (&(struct profile_operator){.source = from,                                     \
                                .name = function,                                   \
                                .overload = "",                                     \
                                .arguments = (struct profile_value[]){__VA_ARGS__}, \
                                .argument_count = COUNT_OF(((struct profile_value[]){__VA_ARGS__}))})
#define GEMM(beta)                                                                                                    \
    CALL(SOURCE_CUBLAS, "cublasGemmStridedBatchedEx", SIZE("m", 30), SIZE("n", 50), SIZE("k", 70),                    \
         SIZE("batchCount", 2), SIZE("beta", beta), TENSOR("A", FLOAT16, 2, 30, 70), TENSOR("B", FLOAT16, 2, 70, 50), \
         TENSOR("C", FLOAT32, 2, 30, 50))

static void expect_cost(const struct profile_operator *op, uint64_t flops, uint64_t bytes)
{
    struct cost cost = cost_of(op);
    assert_false(isnan(cost.flops + cost.bytes));
    assert_int_equal((uint64_t)cost.flops, flops);
    assert_int_equal((uint64_t)cost.bytes, bytes);
}

static void costs_library_calls(void **state)
{
    (void)state;
    expect_cost(GEMM(0), 420000, 8400 + 14000 + 12000);
    expect_cost(GEMM(1), 420000, 8400 + 14000 + 2 * 12000);
    expect_cost(CALL(SOURCE_CUBLAS, "cublasSgemv", TEXT("trans", "T"), SIZE("m", 30), SIZE("n", 50), SIZE("beta", 1),
                     TENSOR("A", FLOAT32, 30, 50)),
                3000, 4 * (1500 + 30 + 2 * 50));
    expect_cost(CALL(SOURCE_CUDNN, "cudnnConvolutionBackwardData", TENSOR("dx", FLOAT16, 2, 4, 10, 10),
                     TENSOR("w", FLOAT16, 6, 2, 3, 3), TENSOR("dy", FLOAT16, 2, 6, 8, 8)),
                2 * 768 * 18, 2 * (800 + 108 + 768));
}

static void costs_collectives_as_nccl_tests_does(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        double bus_bytes;
    } CASES[] = {{"ncclAllReduce", 1500}, {"ncclAllGather", 3000}, {"ncclReduceScatter", 3000},
                 {"ncclAlltoAll", 3000},  {"ncclBroadcast", 1000}, {"ncclReduce", 1000}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_true(cost_of(CALL(SOURCE_NCCL, CASES[i].name, SIZE("bytes", 1000), SIZE("nranks", 4))).bus_bytes ==
                    CASES[i].bus_bytes);
    assert_true(isnan(cost_of(CALL(SOURCE_NCCL, "ncclGroupEnd", SIZE("bytes", 1000), SIZE("nranks", 4))).bus_bytes));
}

static void costs_cat(void **state)
{
    (void)state;
    struct profile_value parts[] = {TENSOR(NULL, FLOAT16, 2, 3), TENSOR(NULL, FLOAT16, 0), TENSOR(NULL, FLOAT32, 2, 5)};
    struct profile_value list = {.name = "tensors", .kind = VALUE_LIST, .count = COUNT_OF(parts), .items = parts};
    const struct profile_operator *cat = CALL(SOURCE_TORCH, "aten::cat", list, SIZE("dim", -1));
    expect_cost(cat, 0, 12 + 40 + 64);

    struct arena arena = {0};
    uint32_t count;
    const struct profile_value *output = cost_outputs(cat, &arena, &count);
    assert_true(count == 1 && output->dtype == DTYPE_FLOAT32 && output->shape[0] == 2 && output->shape[1] == 8);
    arena_free(&arena);
}

static void buckets_a_cudnn_graph_by_its_first_operation(void **state)
{
    (void)state;
    struct profile_value steps[] = {TEXT(NULL, "convolution_forward"), TEXT(NULL, "add")};
    struct profile_value list = {.name = "operations", .kind = VALUE_LIST, .count = COUNT_OF(steps), .items = steps};
    struct profile *profile = profile_create();
    struct profile_site identity = {.process = profile_add_process(profile, ORIGIN_RECORDING, ""), .kind = SITE_KERNEL};
    identity.kernel = profile_add_kernel(profile, "xq17", NULL);
    identity.op = profile_add_operator(profile, CALL(SOURCE_CUDNN, "cudnnBackendExecute", list));
    const struct profile_site *site = profile_add_site(profile, &identity);
    buckets_assign(profile);
    assert_string_equal(site->bucket, "conv");
    profile_free(profile);
}

struct run {
    enum format_timer timer;
    uint64_t first_ns, later_ns, first_gap_ns, later_gap_ns;
};

/* Two kernels in turn, 20 times, each launched just before it starts. The second is a GEMM and has the times. */
static struct profile *record(struct run run)
{
    struct profile *profile = profile_create();
    struct profile_process *process = profile_add_process(profile, ORIGIN_RECORDING, "test");
    process->timer = run.timer;
    struct profile_site identity = {.process = process, .kind = SITE_KERNEL, .flags = SITE_STARTS_CALL};
    identity.device = profile_add_device(profile, process, &(struct profile_device){.name = "NVIDIA H200"})->device;
    identity.kernel = profile_add_kernel(profile, "sort", NULL);
    struct profile_site *sort = profile_add_site(profile, &identity);
    identity.kernel = profile_add_kernel(profile, "xq17", NULL);
    identity.op = profile_add_operator(
        profile, CALL(SOURCE_TORCH, "aten::mm", TENSOR("self", FLOAT16, 64, 64), TENSOR("mat2", FLOAT16, 64, 64)));
    struct profile_site *gemm = profile_add_site(profile, &identity);

    uint64_t at = US;
    for (int step = 0; step < 20; step++) {
        profile_add_execution(sort, &(struct profile_execution){at, at + 100 * US, at - 1, .site = sort});
        at += 100 * US + (step ? run.later_gap_ns : run.first_gap_ns);
        uint64_t end = at + (step ? run.later_ns : run.first_ns);
        profile_add_execution(gemm, &(struct profile_execution){at, end, at - 1, .site = gemm});
        at = end;
    }
    profile_finish(profile);
    buckets_assign(profile);
    return profile;
}

static void expect_finding(struct run run, const char *kind, uint64_t cost_ns)
{
    struct profile *profile = record(run);
    struct findings findings;
    findings_build(&findings, profile);
    assert_int_equal(findings.list.count, kind != NULL);
    if (kind) {
        assert_string_equal(findings.list.items[0].kind, kind);
        assert_int_equal(findings.list.items[0].cost_ns, cost_ns);
    }
    findings_free(&findings);
    profile_free(profile);
}

static void finds_first_calls(void **state)
{
    (void)state;
    expect_finding((struct run){TIMER_CUPTI, 50 * US, 50 * US, 9000 * US, 0}, "first_call", 9000 * US);
    expect_finding((struct run){TIMER_EVENTS, 9050 * US, 50 * US, 0, 0}, "first_call", 9000 * US);
    expect_finding((struct run){TIMER_CUPTI, 90 * US, 50 * US, 0, 0}, NULL, 0);
}

static void events_give_no_idle_findings(void **state)
{
    (void)state;
    expect_finding((struct run){TIMER_CUPTI, 50 * US, 50 * US, 0, 1000 * US}, "idle_host_busy", 19000 * US);
    expect_finding((struct run){TIMER_EVENTS, 50 * US, 50 * US, 0, 1000 * US}, NULL, 0);
}

static bool has_share(enum format_timer timer, uint64_t ns)
{
    struct profile *profile = record((struct run){timer, ns, ns, 0, 0});
    const struct profile_site *gemm = profile->sites.items[1];
    bool known = !isnan(efficiency_of(&gemm, 1).share);
    profile_free(profile);
    return known;
}

static void events_give_no_efficiency_for_short_kernels(void **state)
{
    (void)state;
    assert_true(has_share(TIMER_CUPTI, 10 * US));
    assert_false(has_share(TIMER_EVENTS, 10 * US));
    assert_true(has_share(TIMER_EVENTS, 500 * US));
}

static void diff_warns_of_other_timers_and_lost_times(void **state)
{
    (void)state;
    struct profile *old = record((struct run){TIMER_CUPTI, US, US, 0, 0});
    struct profile *new = record((struct run){TIMER_EVENTS, US, US, 0, 0});
    diff_warnings warnings = {0};
    diff_warn((struct diff_run[]){{old, 1}, {new, 1}}, &warnings);
    assert_int_equal(warnings.count, 1);
    assert_string_equal(warnings.items[0], "the timers differ: cupti in the old run, events in the new");

    new->sites.items[0]->totals.launched += 40;
    assert_true(diff_timed_share(old) == 1 && diff_timed_share(new) == 0.5);

    struct diff diff;
    diff_build(&diff, (struct diff_run[]){{old, 1}, {new, 1}}, &grouping_kernel);
    assert_int_equal(diff.rows.items[0].verdict, VERDICT_UNTIMED);
    assert_int_equal(diff.rows.items[1].verdict, VERDICT_SAME);
    diff_free(&diff);
    free(warnings.items[0]);
    free(warnings.items);
    profile_free(old);
    profile_free(new);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(costs_library_calls),
        cmocka_unit_test(costs_collectives_as_nccl_tests_does),
        cmocka_unit_test(costs_cat),
        cmocka_unit_test(buckets_a_cudnn_graph_by_its_first_operation),
        cmocka_unit_test(finds_first_calls),
        cmocka_unit_test(events_give_no_idle_findings),
        cmocka_unit_test(events_give_no_efficiency_for_short_kernels),
        cmocka_unit_test(diff_warns_of_other_timers_and_lost_times),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
