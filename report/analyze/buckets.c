#include "report/analyze/buckets.h"

#include "report/analyze/attention.h"
#include "report/analyze/cost.h"
#include "report/analyze/rules.h"
#include "report/analyze/rules_user.h"
#include "report/base/words.h"
#include "report/read/describe.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum place { OWN_NAME, NAMESPACE, TEMPLATES, PARAMETERS, LIBRARY, OPERATOR, PLACES };

static const char *const PLACE_NAMES[PLACES] = {
    "kernel name", "namespace", "template arguments", "parameter types", "library call", "operator",
};

/* From the surest evidence to the weakest. */
static const struct step {
    const struct rule *rules;
    enum place place;
} STEPS[] = {
    {rules_transfers, OWN_NAME}, {rules_libraries, LIBRARY},  {rules_libraries, OPERATOR}, {rules_operators, OPERATOR},
    {rules_generated, OWN_NAME}, {rules_families, NAMESPACE}, {rules_families, TEMPLATES}, {rules_specific, OWN_NAME},
    {rules_general, OWN_NAME},   {rules_specific, TEMPLATES}, {rules_specific, NAMESPACE}, {rules_specific, PARAMETERS},
    {rules_general, NAMESPACE},  {rules_general, TEMPLATES},  {rules_specific, LIBRARY},   {rules_specific, OPERATOR},
    {rules_general, LIBRARY},    {rules_general, OPERATOR},
};

static struct name_span own_name_of(const char *name)
{
    return names_split(name ? name : "").own;
}

static bool apply(struct step step, const struct words *words, struct classification *out)
{
    for (const struct rule *rule = step.rules; rule->words; rule++) {
        struct name_span word = words_find(words, rule->words);
        if (word.length) {
            *out =
                (struct classification){rule->bucket, rule->kind, word.text, (int)word.length, PLACE_NAMES[step.place]};
            return true;
        }
    }
    return false;
}

static struct classification classify_built_in(const char *demangled, const char *op, const char *library)
{
    struct name_parts parts = names_split(demangled);
    struct name_span texts[PLACES] = {
        parts.own, parts.scope, parts.templates, parts.parameters, own_name_of(library), own_name_of(op),
    };
    struct words words[PLACES];
    for (int place = 0; place < PLACES; place++) {
        words_read(&words[place], texts[place]);
        words_hide(&words[place], rules_misleading);
    }

    /* aten::addmm copies its bias with the same kernel as any other copy. */
    bool is_helper = words_find(&words[OWN_NAME], rules_framework_helpers).length > 0;
    struct classification result = {.bucket = BUCKET_OTHER};
    for (size_t i = 0; i < COUNT_OF(STEPS); i++) {
        if (!(is_helper && STEPS[i].rules == rules_operators) && apply(STEPS[i], &words[STEPS[i].place], &result))
            break;
    }
    return result;
}

struct classification buckets_classify(const char *name, const char *op, const char *library)
{
    char *demangled = names_salvage(name);
    struct classification result;
    if (!rules_user_match(demangled, op, library, &result))
        result = classify_built_in(demangled, op, library);
    free(demangled);
    return result;
}

const char *buckets_explain(struct classification classification, char *text, size_t size)
{
    bool built_in = false;
    for (int place = 0; place < PLACES; place++)
        built_in |= classification.by == PLACE_NAMES[place];
    if (classification.rule)
        snprintf(text, size, "\"%.*s\" %s %s", classification.rule_length, classification.rule,
                 built_in ? "in the" : "at", classification.by);
    else
        snprintf(text, size, "no rule matched");
    return text;
}

/* cudnnBackendExecute runs any graph, so its first operation is read as part of its name. Dequantising only leads
 * up to another. */
static const char *telling_name(const struct profile_operator *op, char *text, size_t size)
{
    const struct profile_value *list = op->source == SOURCE_CUDNN ? profile_argument(op, "operations") : NULL;
    for (uint32_t i = 0; list && list->kind == VALUE_LIST && i < list->count; i++) {
        if (list->items[i].kind == VALUE_STRING && strcmp(list->items[i].text, "block_scale_dequantize") != 0) {
            snprintf(text, size, "%s %s", op->name, list->items[i].text);
            return text;
        }
    }
    return op->name;
}

/* Engines call their attention kernels _fwd_kernel and the like. */
static bool takes_arguments_of_attention(const struct profile_site *site)
{
    struct role_call roles;
    return site->kind == SITE_KERNEL && site->op && role_call_read(&roles, site->op) && attention_is(&roles);
}

static void assign_site(struct profile *profile, struct map *known, struct profile_site *site)
{
    const struct profile_operator *collective = cost_collective_of_copy(site);
    const char *name = collective ? collective->name : describe_site(site);
    char op_text[128], library_text[128];
    const char *op = NULL, *library = NULL;
    if (profile_public_operator(site))
        op = telling_name(site->op, op_text, sizeof op_text);
    if (site->library)
        library = telling_name(site->library->op, library_text, sizeof library_text);
    uint64_t key = hash_text(hash_text(site->kernel ? site->kernel->hash : site->copy, op), library);
    key = hash_word(key, collective != NULL);
    const struct profile_site *like = map_get(known, key);
    if (like) {
        site->bucket = like->bucket;
        site->fine_kind = like->fine_kind;
        site->rule = like->rule;
        return;
    }

    /* A copy is a copy under any operator, unless it is how NCCL does a collective. */
    struct classification found =
        site->kind == SITE_COPY ? buckets_classify(name, NULL, NULL) : buckets_classify(name, op, library);
    char reason[512];
    buckets_explain(found, reason, sizeof reason);
    if (!found.rule && takes_arguments_of_attention(site)) {
        found.bucket = BUCKET_ATTENTION;
        snprintf(reason, sizeof reason, "its arguments are those of attention");
    }
    site->bucket = profile_string(profile, buckets_name(found.bucket));
    site->fine_kind = profile_string(profile, found.kind);
    site->rule = profile_string(profile, reason);
    map_put(known, key, site);
}

static void assign_sites(struct profile *profile, struct map *known, const site_list *sites)
{
    for (size_t i = 0; i < sites->count; i++) {
        struct profile_site *site = sites->items[i];
        if (site->kind == SITE_KERNEL || site->kind == SITE_COPY)
            assign_site(profile, known, site);
    }
}

void buckets_assign(struct profile *profile)
{
    struct map known = {0};
    assign_sites(profile, &known, &profile->sites);
    assign_sites(profile, &known, &profile->rank_sites);
    map_free(&known);
    rules_user_warn(profile);
}
