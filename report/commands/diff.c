/* khook diff: what changed between two runs, per unit of work. */
#include "report/base/text.h"
#include "report/bench/result_diff.h"
#include "report/bench/result_file.h"
#include "report/commands/command.h"
#include "report/commands/flags.h"
#include "report/write/diff_steps_table.h"
#include "report/write/diff_table.h"
#include "report/write/views.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_TOP 10
/* A run that lost more of its times would pass any gate. */
#define LEAST_TIMED_SHARE 0.95
#define LEAST_COMPARED_SHARE 0.5

struct section {
    const struct view_kind *kind;
    const char *key;
};

struct request {
    const char *const *paths;
    struct diff_run runs[DIFF_SIDES];
    const char *unit; /* what times are divided by; NULL for whole runs */
    VECTOR(struct section) sections;
    uint64_t top;
    double limit; /* a fraction; NaN without a gate */
    struct diff_row total;
    uint64_t measured_ns[DIFF_SIDES]; /* of all the work */
    diff_warnings warnings;
    bool by_steps; /* the unit is a step or a token, and no range's name */
    struct step_diff steps;
};

static bool parse_work(const char *text, struct diff_run runs[DIFF_SIDES])
{
    for (int side = 0; side < DIFF_SIDES; side++) {
        char *end;
        runs[side].work = strtod(text, &end);
        end += strspn(end, " ");
        if (!(runs[side].work >= 1e-6 && runs[side].work < 1e18) || *end != (side == DIFF_OLD ? ',' : 0))
            return false;
        text = end + 1;
    }
    return true;
}

static void choose_sections(struct request *request, const struct view_kind *only)
{
    if (only)
        VECTOR_PUSH(request->sections, (struct section){only, "rows"});
    /* These would take another mix of sizes for a change. */
    for (size_t i = 0; !only && !request->steps.has_sizes && views[i]; i++)
        if (views[i]->diff.overview_key)
            VECTOR_PUSH(request->sections, (struct section){views[i], views[i]->diff.overview_key});
}

static int read_request(const struct invocation *invocation, struct request *request)
{
    const char *work = command_flag(invocation, "work");
    const char *limit = command_flag(invocation, "fail-above");
    request->unit = work ? "unit of work" : command_flag(invocation, "per");
    if (work && command_flag(invocation, "per"))
        return command_usage(invocation, "give --per or --work, not both");
    if (request->unit && !*request->unit)
        return command_usage(invocation, "--per needs a range, an operator or an ID");
    if (work && !parse_work(work, request->runs))
        return command_usage(invocation, "--work takes two positive numbers, as in --work 1200,1350, not \"%s\"", work);
    if (limit) {
        char *end;
        request->limit = strtod(limit, &end) / 100;
        if (end == limit || !isfinite(request->limit) || (*end && strcmp(end, "%")))
            return command_usage(invocation, "--fail-above takes a percentage, as in --fail-above 5, not \"%s\"",
                                 limit);
    }
    return command_count(invocation, "top", &request->top) ? STATUS_OK : STATUS_USAGE;
}

/* The unit of work is counted before the selection, which may well leave it out. */
static int count_work(const struct invocation *invocation, struct request *request, int side)
{
    struct invocation unselected = {.command = invocation->command};
    for (size_t i = 0; i < invocation->flags.count; i++) {
        if (flags_choice("filter|graph|eager", invocation->flags.items[i].name) < 0)
            VECTOR_PUSH(unselected.flags, invocation->flags.items[i]);
    }
    struct diff_run *run = &request->runs[side];
    struct profile *whole = NULL;
    struct error error;
    int status = STATUS_OK;
    if (unselected.flags.count < invocation->flags.count)
        status = command_load(&unselected, &request->paths[side], 1, LOAD_WITHOUT_TIMELINE, &whole);
    if (status == STATUS_OK && !diff_count_work(whole ? whole : run->profile, request->unit, &run->work, &error)) {
        error_set(&error, "%s: %s", request->paths[side], error.text);
        status = command_fail(&error);
    }
    profile_free(whole);
    free(unselected.flags.items);
    return status;
}

static bool is_by_steps(const struct request *request)
{
    const char *unit = request->unit;
    return unit && flags_choice("step|token", unit) >= 0 && !diff_has_unit(request->runs[DIFF_OLD].profile, unit) &&
           !diff_has_unit(request->runs[DIFF_NEW].profile, unit);
}

/* Reads both runs again, without their start-up. */
static int compare_steps(const struct invocation *invocation, struct request *request,
                         struct profile *profiles[DIFF_SIDES])
{
    struct invocation of_steps = {.command = invocation->command};
    for (size_t i = 0; i < invocation->flags.count; i++)
        VECTOR_PUSH(of_steps.flags, invocation->flags.items[i]);
    if (!command_flag(invocation, "phase"))
        VECTOR_PUSH(of_steps.flags, (__typeof__(*of_steps.flags.items)){"phase", "steps"});
    int status = STATUS_OK, side = 0;
    for (; side < DIFF_SIDES && status == STATUS_OK; side++) {
        profile_free(profiles[side]);
        status = command_load(&of_steps, &request->paths[side], 1, LOAD_WITHOUT_TIMELINE, &profiles[side]);
        request->runs[side].profile = profiles[side];
    }
    free(of_steps.flags.items);
    if (status != STATUS_OK)
        return status;
    struct error error;
    enum step_unit unit = strcmp(request->unit, "token") == 0 ? PER_TOKEN : PER_STEP;
    if (!diff_steps_build(&request->steps, request->runs, unit, &side, &error)) {
        error_set(&error, "%s: %s", request->paths[side], error.text);
        return command_fail(&error);
    }
    for (side = 0; side < DIFF_SIDES; side++)
        request->runs[side].work = request->steps.work[side];
    return STATUS_OK;
}

/* A step's GPU time is that of all its work, so it cannot stand for a part. */
static bool is_at_equal_sizes(const struct request *request)
{
    return request->steps.has_sizes && !request->runs[DIFF_OLD].profile->sites_removed;
}

static void take_total_of_steps(struct request *request)
{
    request->total = request->steps.total.gpu;
    if (request->steps.total.compared < LEAST_COMPARED_SHARE)
        VECTOR_PUSH(request->warnings, memory_format("only %s of the GPU time is in steps of sizes that both runs have",
                                                     units_share(request->steps.total.compared).text));
}

static int check_gate_is_sound(const struct request *request)
{
    struct error error;
    if (!isnan(request->limit) && is_at_equal_sizes(request) && !(request->steps.total.compared > 0)) {
        error_set(&error, "the runs have no steps of the same phase and size, so --fail-above has nothing to compare");
        return command_fail(&error);
    }
    for (int side = 0; side < DIFF_SIDES && !isnan(request->limit); side++) {
        double timed = diff_timed_share(request->runs[side].profile);
        if (timed < LEAST_TIMED_SHARE || !(request->total.sides[DIFF_OLD].ns > 0)) {
            error_set(&error,
                      "%s has times for %s of its GPU work, too little for --fail-above; 'khook report' says why",
                      request->paths[side], units_share(timed < LEAST_TIMED_SHARE ? timed : 0).text);
            return command_fail(&error);
        }
    }
    return STATUS_OK;
}

static double doubt_of(const struct diff_row *total)
{
    return total->doubt_ns > 0 ? total->doubt_ns / total->sides[DIFF_OLD].ns : 0;
}

static bool is_above_limit(const struct request *request, double allowance)
{
    /* The margin keeps rounding from failing a change of exactly the limit. */
    return request->total.change > request->limit + allowance + 1e-9;
}

/* An estimate fails only with all of its interval. */
static bool fails_gate(const struct request *request)
{
    return is_above_limit(request, doubt_of(&request->total));
}

enum step_table { PHASES, FAMILIES };

/* Leaves it without rows where it does not apply. */
static void fill_step_table(struct table *table, const struct request *request, enum step_table which)
{
    if (which == PHASES && !request->runs[DIFF_OLD].profile->sites_removed)
        diff_steps_table_fill(table, &request->steps);
    if (which != FAMILIES || request->sections.count)
        return;
    struct diff families;
    diff_build(&families, request->runs, view_family.by);
    diff_steps_table_fill_families(table, &families, request->top);
    diff_free(&families);
}

static void write_json(const struct request *request, FILE *out)
{
    const struct diff_row *total = &request->total;
    struct json json = {.out = out, .indented = 2};
    json_object(&json, NULL);
    json_int(&json, "format", 1);
    json_string(&json, "per", request->unit);
    for (int side = 0; side < DIFF_SIDES; side++) {
        json_object(&json, side == DIFF_OLD ? "old" : "new");
        json_string(&json, "path", request->paths[side]);
        json_double(&json, "work", request->runs[side].work);
        json_uint_or_null(&json, "total_ns", request->measured_ns[side], !isnan(total->sides[side].ns));
        json_double(&json, "ns", round(total->sides[side].ns));
        json_end(&json);
    }
    json_double(&json, "change", total->change);
    json_double(&json, "noise", units_ratio(total->noise_ns, total->sides[DIFF_OLD].ns));
    json_double(&json, "error", doubt_of(total));
    json_string(&json, "verdict", diff_verdict_name(total->verdict));
    json_bool(&json, "failed", fails_gate(request));
    json_array(&json, "warnings");
    for (size_t i = 0; i < request->warnings.count; i++)
        json_string(&json, NULL, request->warnings.items[i]);
    json_end(&json);
    for (enum step_table which = PHASES; request->by_steps && which <= FAMILIES; which++) {
        struct table table = {0};
        fill_step_table(&table, request, which);
        if (table.columns.count)
            table_write_json(&table, &json, which == PHASES ? "phases" : "families");
        table_free(&table);
    }
    for (size_t i = 0; i < request->sections.count; i++) {
        const struct section *section = &request->sections.items[i];
        struct diff diff;
        diff_build(&diff, request->runs, section->kind->by);
        diff_table_write_json(&diff, section->kind, request->top, &json, section->key);
        diff_free(&diff);
    }
    json_end(&json);
}

static void write_line(const char *text, FILE *out, const struct style *style)
{
    if (style->format == OUTPUT_MARKDOWN) {
        text_write_markdown(out, text);
        fputs("  \n", out);
    } else {
        text_write_wrapped(out, text, style->width, "  ");
    }
}

static void write_headline(const struct request *request, FILE *out, const struct style *style)
{
    const struct diff_row *total = &request->total;
    struct buffer text = {0};
    buffer_format(&text, "GPU time%s%s%s: %s%s -> %s%s", request->unit ? " per " : "",
                  request->unit ? request->unit : "", is_at_equal_sizes(request) ? ", at equal sizes" : "",
                  total->sides[DIFF_OLD].estimate.count ? "~" : "", diff_table_time(total->sides[DIFF_OLD].ns).text,
                  total->sides[DIFF_NEW].estimate.count ? "~" : "", diff_table_time(total->sides[DIFF_NEW].ns).text);
    if (isfinite(total->change))
        buffer_format(&text, ", %s: %s (noise %s)", diff_table_change(total->change).text,
                      total->verdict == VERDICT_SAME ? "no change" : diff_verdict_name(total->verdict),
                      units_share(total->noise_ns / total->sides[DIFF_OLD].ns).text);
    write_line(text.data, out, style);
    buffer_cut(&text, 0);
    if (request->unit)
        buffer_format(&text, "units of work: %.15g old, %.15g new", request->runs[DIFF_OLD].work,
                      request->runs[DIFF_NEW].work);
    else
        buffer_add(&text, "whole runs are compared; if they did different amounts of work, give --per or --work");
    write_line(text.data, out, style);
    for (size_t i = 0; i < request->warnings.count; i++) {
        buffer_cut(&text, 0);
        buffer_format(&text, "warning: %s", request->warnings.items[i]);
        write_line(text.data, out, style);
    }
    buffer_free(&text);
}

static bool has_operators(const struct profile *profile)
{
    for (size_t i = 0; i < profile->operators.count; i++) {
        if (profile->operators.items[i]->source != SOURCE_KERNEL)
            return true;
    }
    return false;
}

static void write_tables(const struct request *request, FILE *out, const struct style *style)
{
    bool csv = style->format == OUTPUT_CSV;
    if (!csv)
        write_headline(request, out, style);
    for (size_t i = 0; csv && i < request->warnings.count; i++)
        error_print("warning: %s", request->warnings.items[i]);

    /* CSV holds one table. */
    bool written = csv && request->sections.count;
    for (enum step_table which = PHASES; request->by_steps && which <= FAMILIES && !written; which++) {
        struct table table = {0};
        fill_step_table(&table, request, which);
        if (table.cells.count) {
            fputs(csv ? "" : "\n", out);
            table_write(&table, out, style);
            written = csv;
        }
        table_free(&table);
    }
    for (size_t i = csv && request->sections.count ? request->sections.count - 1 : 0; i < request->sections.count;
         i++) {
        const struct view_kind *kind = request->sections.items[i].kind;
        if (kind->diff.needs_operators && request->sections.count > 1 &&
            !has_operators(request->runs[DIFF_OLD].profile) && !has_operators(request->runs[DIFF_NEW].profile))
            continue;
        struct diff diff;
        diff_build(&diff, request->runs, kind->by);
        diff_table_write(&diff, kind, request->top, out, style);
        diff_free(&diff);
    }
}

static int compare(struct invocation *invocation, struct request *request)
{
    request->total = diff_total(request->runs);
    for (int side = 0; side < DIFF_SIDES; side++)
        request->measured_ns[side] = diff_table_measured_ns(&request->total.sides[side]);
    if (is_at_equal_sizes(request))
        take_total_of_steps(request);
    if (request->steps.has_sizes && (request->sections.count || !is_at_equal_sizes(request)))
        VECTOR_PUSH(request->warnings,
                    memory_string("with --by or a selection, times per unit are over each run's own mix of sizes"));
    diff_warn(request->runs, &request->warnings);
    if (is_above_limit(request, 0) && !fails_gate(request))
        VECTOR_PUSH(request->warnings,
                    memory_format("the change is above the limit, but not by the %s that the estimates may be off; "
                                  "longer runs or a larger KHOOK_SAMPLE would tell",
                                  units_share(doubt_of(&request->total)).text));
    if (check_gate_is_sound(request) != STATUS_OK)
        return STATUS_FAILED;
    FILE *out = command_output(invocation);
    if (!out)
        return STATUS_FAILED;

    struct style style = command_style(invocation);
    if (!command_flag(invocation, "top") && style.format != OUTPUT_JSON && style.format != OUTPUT_CSV)
        request->top = request->sections.count == 1 ? 3 * DEFAULT_TOP : DEFAULT_TOP;
    if (style.format == OUTPUT_JSON)
        write_json(request, out);
    else
        write_tables(request, out, &style);
    if (!fails_gate(request))
        return STATUS_OK;
    fflush(out);
    error_print("GPU time changed by %+.2f%%, above the limit of %g%%%s", request->total.change * 100,
                request->limit * 100,
                request->total.change_ns <= request->total.noise_ns
                    ? "; that is within the noise, so longer runs would tell more"
                    : "");
    return STATUS_CHECK_FAILED;
}

static int compare_results(struct invocation *invocation, const struct request *request)
{
    for (size_t i = 0; i < invocation->flags.count; i++)
        if (flags_choice("output|format|top|fail-above", invocation->flags.items[i].name) < 0)
            return command_usage(invocation, "--%s is for runs, not for benchmark results",
                                 invocation->flags.items[i].name);
    struct result_diff diff = {0};
    struct error error;
    for (int side = 0; side < DIFF_SIDES; side++) {
        if (!result_file_is(request->paths[side]) && access(request->paths[side], R_OK) == 0) {
            error_set(&error, "%s holds benchmark results and %s does not; give two of one kind", request->paths[!side],
                      request->paths[side]);
            return command_fail(&error);
        }
    }
    int status = STATUS_OK;
    if (!result_diff_read(&diff, request->paths[DIFF_OLD], request->paths[DIFF_NEW], &error))
        status = command_fail(&error);
    else if (!command_output(invocation))
        status = STATUS_FAILED;
    if (status == STATUS_OK) {
        struct style style = command_style(invocation);
        const struct result_pair *worse = result_diff_failure(&diff, request->limit);
        result_diff_write(&diff, request->top, request->limit, invocation->out, &style);
        fflush(invocation->out);
        if (worse)
            error_print("%s %s fails the limit of %g%%: %s", worse->old->name,
                        worse->old->shapes ? worse->old->shapes : "", request->limit * 100,
                        isnan(worse->change) ? worse->verdict : diff_table_change(worse->change).text);
        status = worse ? STATUS_CHECK_FAILED : STATUS_OK;
    }
    result_diff_free(&diff);
    return status;
}

static int run_diff(struct invocation *invocation)
{
    struct request request = {.paths = invocation->operands.items, .runs = {{.work = 1}, {.work = 1}}, .limit = NAN};
    struct profile *profiles[DIFF_SIDES] = {0};
    int status = read_request(invocation, &request);
    if (status == STATUS_OK && (result_file_is(request.paths[DIFF_OLD]) || result_file_is(request.paths[DIFF_NEW])))
        return compare_results(invocation, &request);
    for (int side = 0; side < DIFF_SIDES && status == STATUS_OK; side++) {
        status = command_load(invocation, &request.paths[side], 1, LOAD_WITHOUT_TIMELINE, &profiles[side]);
        request.runs[side].profile = profiles[side];
    }
    request.by_steps = status == STATUS_OK && is_by_steps(&request);
    if (request.by_steps)
        status = compare_steps(invocation, &request, profiles);
    for (int side = 0; side < DIFF_SIDES && status == STATUS_OK && command_flag(invocation, "per") && !request.by_steps;
         side++)
        status = count_work(invocation, &request, side);
    choose_sections(&request, views_find(command_flag(invocation, "by")));
    if (status == STATUS_OK)
        status = compare(invocation, &request);
    free(request.sections.items);
    free(request.steps.phases.items);
    for (size_t i = 0; i < request.warnings.count; i++)
        free(request.warnings.items[i]);
    free(request.warnings.items);
    for (int side = 0; side < DIFF_SIDES; side++)
        profile_free(profiles[side]);
    return status;
}

const struct command command_diff = {
    .name = "diff",
    .operands = "OLD NEW",
    .summary = "what changed between two runs, per unit of work",
    .details =
        "Shows buckets, operators and kernels, with new and gone ones side by side. Ends with status 3 when\n"
        "GPU time grew by more than --fail-above. Two result files of 'khook bench' are compared shape by shape.",
    .min_operands = 2,
    .max_operands = 2,
    .flags =
        (const struct flag[]){
            {"by", VIEWS_COMPARED, "only this table"},
            {"per", "UNIT", "step or token, compared at equal sizes; or how often a range, operator or ID ran"},
            {"work", "OLD,NEW", "divide by these amounts, such as the tokens served"},
            {"fail-above", "PERCENT", "fail if GPU time per unit of work grew by more"},
            {"top", "N", "rows in each table; 0 for all"},
            {0},
        },
    .shares = SHARES_OUTPUT | SHARES_FORMAT | SHARES_SELECTION | SHARES_RULES,
    .run = run_diff,
};
