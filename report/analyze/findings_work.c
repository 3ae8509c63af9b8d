/* Findings about the work that the GPU did: slow copies, slow first runs, and GEMMs that could do better. */
#include "report/analyze/cost_call.h"
#include "report/analyze/efficiency.h"
#include "report/analyze/findings_tally.h"
#include "report/analyze/groupings.h"
#include "report/analyze/occupancy.h"
#include "report/base/units.h"
#include "report/base/words.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define SLOW_FIRST_RUN 10
#define TENSOR_CORE_ALIGNMENT 16
/* A GEMM that reaches this much of its peak has found a good kernel, aligned or not. */
#define GOOD_SHARE 0.6

/* Low occupancy is by design in the best kernels, so only a slow one is held to account for idle multiprocessors. */
#define POOR_SHARE 0.3
#define POOR_FILL 0.6
#define HEAVY_SHARE 0.05
#define SHORTEST_FILLABLE_NS 20000

/* What cuBLASLt, CUTLASS or a compiler can do in a GEMM's epilogue. */
static const char EPILOGUES[] = "add sub mul scale bias residual relu gelu silu sigmoid tanh clampmin activation";

static bool in_bucket(const struct profile_site *site, const char *bucket)
{
    return site->kind == SITE_KERNEL && site->bucket && !strcmp(site->bucket, bucket);
}

static uint64_t span_of(const struct profile_site *site)
{
    return site->device ? site->device->recorded.ns : site->process->recorded_ns;
}

static void search_site(struct tallies *tallies, const struct profile_site *site)
{
    const struct totals *totals = &site->totals;
    uint64_t count = totals_count(totals);
    if (site->kind == SITE_COPY && site->flags & SITE_PAGEABLE && totals->amount / count >= COST_SMALLEST_COPY)
        tallies_add(
            tallies,
            (struct tally){CAUSE_PAGEABLE, site, .cost_ns = totals->sum, .count = count, .amount = totals->amount},
            span_of(site));

    uint64_t firsts = 1 + (uint64_t)site->later_firsts;
    /* A collective's time is mostly waiting for other ranks, and a trace begins long after the first run. */
    if (site->kind != SITE_KERNEL || totals->timed < 4 * firsts || in_bucket(site, "communication") ||
        site->process->origin != ORIGIN_RECORDING || site->process->state.began_late ||
        site->process->detail != DETAIL_FULL || totals->first > totals->sum)
        return;
    uint64_t usual_ns = (totals->sum - totals->first) / (totals->timed - firsts);
    if (totals->first / firsts / SLOW_FIRST_RUN > usual_ns)
        tallies_add(
            tallies,
            (struct tally){CAUSE_FIRST_CALL, site, .cost_ns = totals->first - firsts * usual_ns, .count = firsts},
            span_of(site));
}

static const char *misaligned_matrix(const struct profile_value *matrix, struct arena *arena)
{
    int64_t multiple = (int64_t)(TENSOR_CORE_ALIGNMENT / dtype_bytes(matrix->dtype));
    if (matrix->alignment && matrix->alignment < TENSOR_CORE_ALIGNMENT)
        return arena_format(arena, "the address of %s is a multiple of only %d bytes", matrix->name, matrix->alignment);
    for (uint32_t i = matrix->count - 2; matrix->strides && i < matrix->count; i++) {
        if (matrix->shape[i] > 1 && matrix->strides[i] > 1 && matrix->strides[i] % multiple)
            return arena_format(arena, "the leading dimension %" PRId64 " is no multiple of %" PRId64,
                                matrix->strides[i], multiple);
    }
    return NULL;
}

/* Only the dimensions that are contiguous in memory matter: a batch of 3 tokens is fine. */
static const char *misalignment(const struct profile_operator *op, const struct cost *cost, struct arena *arena)
{
    int64_t multiple = 0;
    for (const struct profile_value *value = op->arguments; value < op->arguments + op->argument_count; value++) {
        if (value->kind != VALUE_TENSOR || value->count < 2 || dtype_precision(value->dtype) != cost->precision)
            continue;
        const char *detail = misaligned_matrix(value, arena);
        if (detail)
            return detail;
        multiple = (int64_t)(TENSOR_CORE_ALIGNMENT / dtype_bytes(value->dtype));
    }
    /* PyTorch makes the result, row by row. */
    if (op->source == SOURCE_TORCH && multiple && cost->gemm.n % multiple)
        return arena_format(arena, "n = %" PRId64 " is no multiple of %" PRId64, cost->gemm.n, multiple);
    return NULL;
}

static void search_gemm(struct tallies *tallies, const struct group *row)
{
    const struct profile_site *site = row->heaviest;
    struct cost cost = cost_of_site(site);
    if (cost.kind != COST_GEMM || cost.gemm.m < 2 || cost.gemm.n < 2 || cost.gemm.k < 16 || !row->totals.sum ||
        !site->device || (site->device->major && site->device->major < 7))
        return;
    struct efficiency efficiency = efficiency_of(row->sites.items, row->sites.count);
    struct tally tally = {.site = site, .count = row->calls};
    if (efficiency.precision == PRECISION_FP32) {
        double gain = 1 - peaks_tflops(site->device, PRECISION_FP32) / peaks_tflops(site->device, PRECISION_TF32);
        if (!(gain > 0) || !efficiency.bound || strcmp(efficiency.bound, "compute"))
            return;
        tally.cause = CAUSE_FP32_GEMM;
        tally.cost_ns = (uint64_t)(gain * (double)row->totals.sum);
    } else {
        /* The call that a size class shows says nothing of the others' alignment. */
        if (site->op->sizes || cost.precision == PRECISION_FP64 || efficiency.precision == PRECISION_UNKNOWN ||
            efficiency.share >= GOOD_SHARE || !(tally.detail = misalignment(site->op, &cost, &tallies->arena)))
            return;
        tally.cause = CAUSE_MISALIGNED;
        tally.cost_ns = efficiency.bound ? (uint64_t)efficiency.saving_ns : row->totals.sum;
    }
    tallies_add(tallies, tally, span_of(site));
}

static void search_empty_multiprocessors(struct tallies *tallies, const struct group *row, uint64_t gpu_ns)
{
    const struct profile_site *site = row->heaviest;
    double fill = occupancy_of(site).fill, ns = (double)site->totals.sum;
    if (!(fill <= POOR_FILL) || site->flags & SITE_ANY_GRID || ns < HEAVY_SHARE * (double)gpu_ns ||
        ns < SHORTEST_FILLABLE_NS * (double)site->totals.timed || in_bucket(site, "communication"))
        return;
    struct efficiency efficiency = efficiency_of(row->sites.items, row->sites.count);
    if (!(efficiency.share < POOR_SHARE))
        return;
    struct tally tally = {CAUSE_EMPTY_SMS, site, .cost_ns = (uint64_t)fmin((1 - fill) * ns, efficiency.saving_ns),
                          .count = row->calls};
    tally.detail = arena_format(&tallies->arena,
                                "a grid of %u,%u,%u keeps %s of the %u multiprocessors busy, and the call reaches %s",
                                site->grid[0], site->grid[1], site->grid[2], units_share(fill).text,
                                site->device->multiprocessors, efficiency.text);
    tallies_add(tallies, tally, span_of(site));
}

void findings_search_totals(struct tallies *tallies, const struct profile *profile)
{
    for (size_t i = 0; i < profile->sites.count; i++) {
        if (profile->sites.items[i]->totals.timed)
            search_site(tallies, profile->sites.items[i]);
    }
    struct groups operators = {0};
    groups_build(&operators, profile, &grouping_op);
    for (size_t i = 0; i < operators.rows.count; i++) {
        if (!operators.rows.items[i]->heaviest)
            continue;
        search_gemm(tallies, operators.rows.items[i]);
        search_empty_multiprocessors(tallies, operators.rows.items[i], operators.gpu_ns);
    }
    groups_free(&operators);
}

/* Where the shapes of both are known, one of the kernel's operands must be as large as the product. */
static bool could_be_epilogue(const struct profile_site *site, const struct profile_site *gemm)
{
    if (!in_bucket(site, "elementwise_reduce") || (site->fine_kind && strcmp(site->fine_kind, "activation")))
        return false;
    const struct profile_operator *op = profile_public_operator(site);
    char *name = op ? memory_string(op->name) : names_short(site->kernel->name);
    bool simple = words_in(name, EPILOGUES);
    free(name);

    struct cost cost = cost_of_site(gemm);
    bool has_tensor = false;
    for (uint32_t i = 0; simple && op && cost.kind == COST_GEMM && i < op->argument_count; i++) {
        const struct profile_value *tensor = call_tensor(&(struct cost_call){.op = op}, (int)i);
        if (tensor && tensor_elements(tensor) == (double)cost.gemm.batch * (double)cost.gemm.m * (double)cost.gemm.n)
            return true;
        has_tensor |= tensor != NULL;
    }
    return simple && !has_tensor;
}

void findings_search_fusable(struct tallies *tallies, const struct profile_process *process,
                             const struct profile_device *device)
{
    static const struct profile_site NO_GEMM;
    uint64_t span_ns = findings_timeline_span(tallies, process, device);
    struct map gemm_of_stream = {0}, verdicts = {0};
    for (size_t i = 0; i < process->timeline.count; i++) {
        const struct profile_execution *entry = &process->timeline.items[i];
        const struct profile_site *site = entry->site;
        if (!profile_runs_on(process, entry, device) || entry->start < findings_timeline_start(process))
            continue;
        const struct profile_site *gemm = map_get(&gemm_of_stream, entry->stream), *chain = &NO_GEMM;
        if (in_bucket(site, "gemm_linear")) {
            chain = site;
        } else if (gemm && gemm != &NO_GEMM) {
            uint64_t pair = hash_pointer(hash_pointer(0, gemm), site);
            if (!(chain = map_get(&verdicts, pair)))
                map_put(&verdicts, pair, chain = could_be_epilogue(site, gemm) ? gemm : &NO_GEMM);
            if (chain == gemm)
                tallies_add(tallies,
                            (struct tally){CAUSE_FUSABLE, site, gemm, .cost_ns = entry->end - entry->start, .count = 1},
                            span_ns);
        }
        map_put(&gemm_of_stream, entry->stream, chain);
    }
    map_free(&gemm_of_stream);
    map_free(&verdicts);
}
