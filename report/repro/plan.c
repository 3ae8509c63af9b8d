#include "report/repro/plan.h"

#include <inttypes.h>
#include <math.h>
#include <regex.h>

#include "report/analyze/enclosing.h"
#include "report/analyze/family_curve.h"
#include "report/analyze/groupings.h"
#include "report/analyze/lookup.h"
#include "report/analyze/samples.h"
#include "report/base/pattern.h"
#include "report/base/units.h"
#include "report/read/describe.h"
#include "report/repro/support.h"

#define SHAPES_OF_A_FAMILY 8
/* A shape within 5% of a mean time is as typical as any. */
#define NEAR_ENOUGH 0.05

bool launches_same_work(const struct profile_site *a, const struct profile_site *b)
{
    return a->kind == b->kind && strcmp(describe_site(a), describe_site(b)) == 0;
}

bool launches_same_geometry(const struct profile_site *a, const struct profile_site *b)
{
    return !a->grid[0] || !b->grid[0] ||
           (!memcmp(a->grid, b->grid, sizeof a->grid) && !memcmp(a->block, b->block, sizeof a->block));
}

void launches_add(case_launches *launches, const struct profile_site *site, uint64_t count)
{
    for (struct case_launch *launch = launches->items; launch != VECTOR_END(*launches); launch++) {
        if (launches_same_geometry(launch->site, site) && launches_same_work(launch->site, site)) {
            launch->count += count;
            return;
        }
    }
    VECTOR_PUSH(*launches, (struct case_launch){site, count});
}

/* What is summed while the sites are walked. */
struct tally {
    struct repro_case call;
    uint64_t own_ns, timed, executions;
    double median_ns;
    bool innermost;
};

static struct tally *new_tally(struct plan *plan, const struct profile_operator *op, const struct profile_site *site)
{
    struct tally *tally = arena_zeroed(&plan->arena, 1, sizeof *tally);
    tally->call = (struct repro_case){.op = op, .id = op->id, .site = site};
    VECTOR_PUSH(plan->owned, &tally->call);
    return tally;
}

static void credit(struct plan *plan, const struct profile_operator *op, const struct profile_site *site)
{
    struct tally *tally = map_get(&plan->by_operator, hash_pointer(0, op));
    if (!tally) {
        tally = new_tally(plan, op, site);
        map_put(&plan->by_operator, hash_pointer(0, op), tally);
    }
    struct repro_case *call = &tally->call;
    uint64_t count = totals_count(&site->totals);
    bool own = site->op == op;
    if (own && !tally->innermost)
        VECTOR_PUSH(plan->known, call);
    if ((own && !tally->innermost) || (own == tally->innermost && site->totals.sum > call->site->totals.sum))
        call->site = site;
    tally->innermost |= own;
    if (own && (site->flags & SITE_STARTS_CALL))
        call->calls += count;
    tally->own_ns += own ? site->totals.sum : 0;
    call->total_ns += site->totals.sum;
    tally->executions += count;
    if (site->totals.timed) {
        tally->timed += count;
        tally->median_ns += (double)totals_percentile(&site->totals, 0.5) * (double)count;
    }
    launches_add(&call->launches, site, count);
}

static void settle(struct tally *tally)
{
    struct repro_case *call = &tally->call;
    /* An operator that launches only through others ran as often as the rarest of its kernels. */
    bool counted = call->calls;
    for (size_t i = 0; !counted && i < call->launches.count; i++)
        if (!call->calls || call->launches.items[i].count < call->calls)
            call->calls = call->launches.items[i].count;
    /* The times of a size class are not those of the one call that it shows. */
    if (call->calls && tally->timed == tally->executions && !call->op->sizes)
        call->call_ns = (uint64_t)llround(tally->median_ns / (double)call->calls);
    memcpy(call->grid, call->site->grid, sizeof call->grid);
    /* Triton multiplies the program's grid by the size of a cluster. */
    const char *ctas = profile_note(call->op, "num_ctas");
    uint32_t cluster = ctas ? (uint32_t)strtoul(ctas, NULL, 10) : 1;
    if (cluster > 1 && call->grid[0] % cluster == 0)
        call->grid[0] /= cluster;
}

static int by_time(const void *left, const void *right)
{
    const struct tally *a = *(struct tally *const *)left, *b = *(struct tally *const *)right;
    if (a->own_ns != b->own_ns)
        return COMPARE(b->own_ns, a->own_ns);
    return a->call.calls != b->call.calls ? COMPARE(b->call.calls, a->call.calls) : strcmp(a->call.id, b->call.id);
}

void plan_start(struct plan *plan, struct profile *profile)
{
    *plan = (struct plan){.profile = profile};
    for (size_t i = 0; i < profile->sites.count; i++) {
        const struct profile_site *site = profile->sites.items[i];
        if (!site->op || (site->kind != SITE_KERNEL && site->kind != SITE_COPY) || !totals_count(&site->totals))
            continue;
        credit(plan, site->op, site);
        for (const struct profile_chain *link = site->library; link; link = link->outer)
            credit(plan, link->op, site);
        /* A reproducer runs the operators inside its own too. A range is no operator, and has no "::". */
        for (const struct profile_chain *link = site->within; link; link = link->outer)
            if (link->op != site->op && strstr(link->op->name, "::"))
                credit(plan, link->op, site);
    }
    struct map outlines = {0};
    for (size_t i = 0; i < plan->owned.count; i++) {
        struct repro_case *call = plan->owned.items[i];
        settle((struct tally *)call);
        if (call->op->name_only)
            map_put(&outlines, hash_text(hash_text(0, call->op->name), call->op->overload), &call->launches);
    }
    for (size_t i = 0; i < plan->known.count; i++) {
        struct repro_case *call = plan->known.items[i];
        call->inner = map_get(&outlines, hash_text(hash_text(0, call->op->name), call->op->overload));
    }
    map_free(&outlines);
    VECTOR_SORT(plan->known, by_time);
}

void plan_free(struct plan *plan)
{
    for (size_t i = 0; i < plan->owned.count; i++)
        free(plan->owned.items[i]->launches.items);
    free(plan->cases.items);
    free(plan->known.items);
    free(plan->owned.items);
    free(plan->warnings.items);
    map_free(&plan->by_operator);
    map_free(&plan->chosen);
    arena_free(&plan->arena);
}

static struct repro_case *describe(struct plan *plan, struct repro_case *call)
{
    if (!call->shapes) {
        struct buffer text = {0};
        describe_shapes(&text, call->op);
        call->shapes = arena_string(&plan->arena, buffer_text(&text));
        buffer_free(&text);
        support_decide(call, plan);
    }
    return call;
}

static void choose(struct plan *plan, struct repro_case *call)
{
    if (map_add(&plan->chosen, hash_pointer(0, call)))
        VECTOR_PUSH(plan->cases, describe(plan, call));
}

static bool launches_kernel(const struct repro_case *call, const struct profile_kernel *kernel)
{
    for (size_t i = 0; i < call->launches.count; i++)
        if (call->launches.items[i].site->kernel == kernel)
            return true;
    return false;
}

/* A kernel with no operator at all, as under KHOOK_SHAPES=off, still gets a case, which says what is missing. */
static bool choose_kernel(struct plan *plan, const struct profile_kernel *kernel)
{
    const struct profile_site *heaviest = NULL;
    for (size_t i = 0; i < plan->known.count; i++) {
        if (launches_kernel(plan->known.items[i], kernel) && plan->known.items[i]->site->kernel == kernel) {
            choose(plan, plan->known.items[i]);
            return true;
        }
    }
    for (size_t i = 0; i < plan->profile->sites.count; i++) {
        const struct profile_site *site = plan->profile->sites.items[i];
        if (site->kernel == kernel && totals_count(&site->totals) &&
            (!heaviest || site->totals.sum > heaviest->totals.sum))
            heaviest = site;
    }
    if (!heaviest)
        return false;
    if (heaviest->op) {
        choose(plan, map_get(&plan->by_operator, hash_pointer(0, heaviest->op)));
        return true;
    }
    struct profile_operator bare = {.source = SOURCE_KERNEL, .name = kernel->name, .overload = "", .name_only = true};
    memcpy(bare.id, kernel->id, sizeof bare.id);
    choose(plan, &new_tally(plan, arena_copy(&plan->arena, &bare, sizeof bare), heaviest)->call);
    return true;
}

static bool choose_graph(struct plan *plan, const struct profile_graph *graph)
{
    struct map inside = {0};
    for (size_t i = 0; i < plan->profile->sites.count; i++)
        if (plan->profile->sites.items[i]->graph == graph && plan->profile->sites.items[i]->op)
            map_put(&inside, hash_pointer(0, plan->profile->sites.items[i]->op), graph);
    bool any = false;
    for (size_t i = 0; i < plan->known.count; i++) {
        if (map_get(&inside, hash_pointer(0, plan->known.items[i]->op))) {
            choose(plan, plan->known.items[i]);
            any = true;
        }
    }
    map_free(&inside);
    return any;
}

static double whole_time(const struct group *calls)
{
    return units_ratio((double)calls->totals.sum * (double)totals_count(&calls->totals), (double)calls->totals.timed);
}

static double mean_call_ns(const struct groups *shapes)
{
    double ns = 0, calls = 0;
    for (size_t i = 0; i < shapes->rows.count; i++) {
        const struct group *shape = shapes->rows.items[i];
        ns += shape->totals.timed ? whole_time(shape) : 0;
        calls += shape->totals.timed ? (double)shape->calls : 0;
    }
    return units_ratio(ns, calls);
}

/* The shape that takes about as long as the mean of the sites' calls, and of several the heaviest. One with a sample
 * comes before all others. */
static struct repro_case *typical_of(struct plan *plan, const struct profile_site *const *sites, size_t count)
{
    struct groups shapes;
    groups_build_from(&shapes, sites, count, &grouping_op);
    struct repro_case *best = NULL;
    bool best_is_sampled = false;
    double mean = mean_call_ns(&shapes), least = INFINITY;
    for (size_t i = 0; i < shapes.rows.count; i++) {
        const struct group *shape = shapes.rows.items[i];
        struct repro_case *call = map_get(&plan->by_operator, hash_pointer(0, shape->heaviest->op));
        if (!call)
            continue;
        double off = fabs(log(units_ratio(whole_time(shape), (double)shape->calls * mean)));
        double distance = isnan(off) ? INFINITY : fmax(off, NEAR_ENOUGH);
        bool is_sampled = samples_any_usable(call->op);
        if (!best || (is_sampled == best_is_sampled ? distance < least : is_sampled)) {
            best = call;
            best_is_sampled = is_sampled;
            least = distance;
        }
    }
    groups_free(&shapes);
    return best;
}

static void pick_for(struct plan *plan, const struct profile_site *const *sites, size_t count)
{
    struct repro_case *call = typical_of(plan, sites, count);
    if (!call)
        return;
    call->share_sites = arena_copy(&plan->arena, sites, count * sizeof *sites);
    call->share_site_count = count;
}

/* A shape for each row of a short curve, so that both sides of a change of kernel are there. Where no size moves, one
 * stands for all. */
static void pick_across_sizes(struct plan *plan, const struct profile_site *const *sites, size_t count)
{
    struct family_curve curve;
    family_curve_build(&curve, sites, count, SHAPES_OF_A_FAMILY);
    for (size_t i = 0; i < curve.rows.count; i++)
        pick_for(plan, curve.rows.items[i].sites, curve.rows.items[i].site_count);
    if (!curve.rows.count)
        pick_for(plan, sites, count);
    family_curve_free(&curve);
}

static void pick_every_shape(struct plan *plan, const struct profile_site *const *sites, size_t count)
{
    struct groups calls;
    groups_build_from(&calls, sites, count, &grouping_op);
    for (size_t i = 0; i < calls.rows.count; i++)
        pick_for(plan, calls.rows.items[i]->sites.items, calls.rows.items[i]->sites.count);
    groups_free(&calls);
}

bool plan_add_family(struct plan *plan, const struct family *family, bool all_shapes)
{
    VECTOR(const struct profile_site *) sites = {0};
    /* The sizes of warming up are not those of production, so they count only for a family that no step runs. */
    for (int startup = 0; startup < 2 && !sites.count; startup++) {
        for (size_t i = 0; i < plan->profile->sites.count; i++) {
            const struct profile_site *site = plan->profile->sites.items[i];
            if ((site->phase == PHASE_STARTUP) == startup && profile_on_gpu(site) && family_of(site) == family &&
                totals_count(&site->totals))
                VECTOR_PUSH(sites, site);
        }
    }
    if (all_shapes)
        pick_every_shape(plan, sites.items, sites.count);
    else
        pick_across_sizes(plan, sites.items, sites.count);
    free(sites.items);
    bool any = false;
    for (size_t i = 0; i < plan->known.count; i++) {
        struct repro_case *call = plan->known.items[i];
        if (call->op->family != family || !call->share_sites)
            continue;
        call->family = family;
        choose(plan, call);
        any = true;
    }
    return any;
}

/* A cuDNN call cannot be written anew, but the PyTorch operator above it makes the same one. */
static struct repro_case *stand_in_for(struct plan *plan, struct repro_case *call)
{
    const struct profile_operator *above = call->site->op;
    if (call->op->source != SOURCE_CUDNN || above->source != SOURCE_TORCH)
        return call;
    struct repro_case *outer = describe(plan, map_get(&plan->by_operator, hash_pointer(0, above)));
    if (outer->form != FORM_TORCH)
        return call;
    outer->asked = call->op;
    return outer;
}

/* The heaviest call of an operator that launches only through others. */
static bool choose_enclosing(struct plan *plan, const char *name)
{
    const char *whole_name = enclosing_find(plan->profile, name);
    struct repro_case *heaviest = NULL;
    for (size_t i = 0; whole_name && i < plan->owned.count; i++) {
        struct repro_case *call = plan->owned.items[i];
        if (call->op->name == whole_name && (!heaviest || call->total_ns > heaviest->total_ns))
            heaviest = call;
    }
    if (heaviest)
        choose(plan, heaviest);
    return heaviest != NULL;
}

bool plan_add_id(struct plan *plan, const char *id, bool all_shapes, struct error *error)
{
    struct lookup found;
    if (!lookup_id(plan->profile, id, &found, error))
        return choose_enclosing(plan, id);
    struct repro_case *call = found.op ? map_get(&plan->by_operator, hash_pointer(0, found.op)) : NULL;
    if (call)
        choose(plan, stand_in_for(plan, call));
    return call || (found.kernel && choose_kernel(plan, found.kernel)) ||
           (found.graph && choose_graph(plan, found.graph)) ||
           (found.family && plan_add_family(plan, found.family, all_shapes)) ||
           error_set(error, "%s has no call with GPU work to reproduce; 'khook report --by op' lists those that do",
                     id);
}

static bool compile(regex_t *pattern, const char *filter, struct error *error)
{
    return pattern_compile(pattern, filter ? filter : "^", REG_NOSUB, error) ||
           error_set(error, "--filter %.200s: %s", filter, error->text);
}

static bool matches(const regex_t *pattern, const char *filter, const struct repro_case *call)
{
    if (filter && call->op->family && family_is_listed(call->op->family, filter))
        return true;
    bool found = !regexec(pattern, call->op->name, 0, NULL, 0) || !regexec(pattern, call->shapes, 0, NULL, 0);
    for (size_t i = 0; !found && i < call->launches.count; i++)
        found = !regexec(pattern, describe_site(call->launches.items[i].site), 0, NULL, 0);
    return found;
}

bool plan_add_top(struct plan *plan, uint64_t top, const char *filter, struct error *error)
{
    regex_t pattern;
    if (!compile(&pattern, filter, error))
        return false;
    uint64_t taken = 0;
    for (size_t i = 0; i < plan->known.count && (!top || taken < top); i++) {
        if (matches(&pattern, filter, describe(plan, plan->known.items[i]))) {
            choose(plan, plan->known.items[i]);
            taken++;
        }
    }
    regfree(&pattern);
    if (taken)
        return true;
    if (filter)
        return error_set(error, "no operator matches --filter %s", filter);
    return error_set(error, "this profile has no operators; record with KHOOK_SHAPES=on");
}

bool plan_filter(struct plan *plan, const char *filter, struct error *error)
{
    regex_t pattern;
    if (!compile(&pattern, filter, error))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < plan->cases.count; i++)
        if (matches(&pattern, filter, plan->cases.items[i]))
            plan->cases.items[kept++] = plan->cases.items[i];
    plan->cases.count = kept;
    regfree(&pattern);
    return kept || error_set(error, "none of those shapes matches --filter %s", filter);
}

void plan_add_all_shapes(struct plan *plan)
{
    struct map names = {0};
    for (size_t i = 0; i < plan->cases.count; i++)
        if (!plan->cases.items[i]->share_sites)
            map_put(&names, hash_text(0, plan->cases.items[i]->op->name), plan);
    for (size_t i = 0; i < plan->known.count; i++)
        if (map_get(&names, hash_text(0, plan->known.items[i]->op->name)))
            choose(plan, plan->known.items[i]);
    VECTOR_SORT(plan->cases, by_time);
    map_free(&names);
}

struct repro_case *plan_derive(struct plan *plan, const struct repro_case *base, const struct profile_operator *op,
                               const uint32_t grid[3], struct batch_change change, const char *varied)
{
    const struct profile_operator *added = profile_add_operator(plan->profile, op);
    bool regridded = memcmp(grid, base->grid, sizeof base->grid) != 0;
    uint64_t key = hash_pointer(0, added), hash = added->hash;
    if (regridded) {
        key = hash_bytes(key, grid, sizeof base->grid);
        hash = hash_bytes(hash, grid, sizeof base->grid);
    }
    if (change.context || change.size) {
        key = hash_bytes(key, &change, sizeof change);
        hash = hash_bytes(hash, &change, sizeof change);
    }
    struct repro_case *call = map_get(&plan->by_operator, key);
    if (!call) {
        call = &new_tally(plan, added, base->site)->call;
        call->change = change;
        call->sample = base->sample;
        call->id = arena_format(&plan->arena, "o%07" PRIx64, hash >> 36);
        memcpy(call->grid, grid, sizeof call->grid);
        map_put(&plan->by_operator, key, call);
    }
    call->varied = arena_string(&plan->arena, varied);
    return describe(plan, call);
}
