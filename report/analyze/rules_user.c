#include "report/analyze/rules_user.h"

#include "common/expression.h"
#include "report/base/buffer.h"
#include "report/base/pattern.h"
#include "report/read/infile.h"

#include <errno.h>
#include <regex.h>
#include <string.h>

#define MAX_FILE (256 << 10)
#define MAX_PATTERN 1024
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."
#define SPACES " \t"
#define OPERATOR_PREFIX "op:"

struct user_rule {
    struct classification result;
    bool on_operator;
    regex_t *pattern;
};

static VECTOR(struct user_rule) rules;
static bool any_matched;
static struct arena arena;
static unsigned bucket_count = BUCKET_BUILT_IN;
static const char *bucket_names[BUCKETS_MAX] = {
    "memcpy_sync", "attention", "gemm_linear", "conv", "norm", "elementwise_reduce", "communication", "other",
};

const char *buckets_name(unsigned bucket)
{
    return bucket_names[bucket < bucket_count ? bucket : BUCKET_OTHER];
}

static bool find_or_add_bucket(const char *name, unsigned *bucket, struct error *error)
{
    for (*bucket = 0; *bucket < bucket_count; ++*bucket) {
        if (!strcasecmp(bucket_names[*bucket], name))
            return true;
    }
    if (bucket_count == BUCKETS_MAX)
        return error_set(error, "there can be at most %d buckets", BUCKETS_MAX);
    bucket_names[bucket_count++] = arena_string(&arena, name);
    return true;
}

/* Ends the name at *line, and steps past the character that followed it, which is returned. */
static char cut_name(char **line)
{
    char *end = *line + strspn(*line, NAME_CHARACTERS), next = *end;
    *end = 0;
    *line = next ? end + 1 : end;
    return next;
}

/* No name of a kernel has a # after a space. */
static void cut_comment(char *line)
{
    char *end = line;
    while (*end && !(*end == '#' && end > line && strchr(SPACES, end[-1])))
        end++;
    while (end > line && strchr(SPACES, end[-1]))
        end--;
    *end = 0;
}

static char *without_quotes(char *text)
{
    size_t length = strlen(text);
    if (length < 2 || !strchr("\"'", text[0]) || text[length - 1] != text[0])
        return text;
    text[length - 1] = 0;
    return text + 1;
}

static bool add_rule(char *line, const char *place, struct error *error)
{
    const char *bucket = line, *kind = NULL;
    char next = cut_name(&line);
    if (next == '/') {
        kind = line;
        next = cut_name(&line);
    }
    line += strspn(line, SPACES);
    if (*line == '=')
        line += 1 + strspn(line + 1, SPACES);
    line = without_quotes(line);
    struct user_rule rule = {.on_operator = !strncmp(line, OPERATOR_PREFIX, strlen(OPERATOR_PREFIX))};
    rule.result.rule = arena_string(&arena, line);
    rule.result.rule_length = (int)strlen(line);
    char *pattern = line + (rule.on_operator ? strlen(OPERATOR_PREFIX) : 0);
    pattern = without_quotes(pattern + strspn(pattern, SPACES));
    if (!*bucket || (kind && !*kind) || (next != ' ' && next != '\t') || !*pattern)
        return error_set(error,
                         "expected a bucket's name, a space and a regular expression, as in \"moe expert|router\"");
    if (strlen(pattern) > MAX_PATTERN)
        return error_set(error, "the expression is longer than %d characters; split it over several lines",
                         MAX_PATTERN);
    if (!find_or_add_bucket(bucket, &rule.result.bucket, error))
        return false;

    rule.pattern = arena_zeroed(&arena, 1, sizeof *rule.pattern);
    if (expression_is_too_large(pattern))
        return error_set(error, "\"%.200s\" is too large: " EXPRESSION_TOO_LARGE, pattern);
    if (!pattern_compile(rule.pattern, pattern, REG_NOSUB, error))
        return error_set(error, "\"%.200s\" is no regular expression: %s", pattern, error->text);
    rule.result.kind = kind ? arena_string(&arena, kind) : NULL;
    rule.result.by = place;
    VECTOR_PUSH(rules, rule);
    return true;
}

static bool read_rules(const char *path, struct buffer *text, struct error *error)
{
    struct infile *input = infile_open(path);
    if (!input)
        return error_set(error, "cannot read the rules in %s: %s", path, strerror(errno));
    char chunk[4096];
    for (size_t size; text->length <= MAX_FILE && (size = infile_read(input, chunk, sizeof chunk));)
        buffer_add_bytes(text, chunk, size);
    const char *fault = infile_fault(input);
    infile_close(input);
    return !fault || error_set(error, "cannot read the rules in %s: %s", path, fault);
}

static bool add_lines(char *text, const char *path, struct error *error)
{
    for (size_t number = 1; *text; number++) {
        char *line = text + strspn(text, SPACES), *end = line + strcspn(line, "\r\n");
        text = end + (end[0] == '\r' && end[1] == '\n') + (*end != 0);
        *end = 0;
        cut_comment(line);
        if (!*line || *line == '#')
            continue;
        const char *place = arena_format(&arena, "%s:%zu", path, number);
        if (!add_rule(line, place, error))
            return error_set(error, "%s: %s", place, error->text);
    }
    return true;
}

static bool add_file(const char *path, struct buffer *text, struct error *error)
{
    if (!read_rules(path, text, error))
        return false;
    if (text->length > MAX_FILE)
        return error_set(error, "%s is larger than %d KiB, the limit for a file of rules", path, MAX_FILE >> 10);
    if (strlen(buffer_text(text)) != text->length)
        return error_set(error, "%s is not text; save the rules as UTF-8", path);
    return !text->length || add_lines(text->data, path, error);
}

static void keep_only(size_t rule_count, unsigned buckets)
{
    while (rules.count > rule_count)
        regfree(rules.items[--rules.count].pattern);
    bucket_count = buckets;
}

bool buckets_load_rules(const char *path, struct error *error)
{
    size_t rules_before = rules.count;
    unsigned buckets_before = bucket_count;
    struct buffer text = {0};
    bool loaded = add_file(path, &text, error);
    if (!loaded)
        keep_only(rules_before, buckets_before);
    buffer_free(&text);
    return loaded;
}

void buckets_forget_rules(void)
{
    keep_only(0, BUCKET_BUILT_IN);
    any_matched = false;
    arena_free(&arena);
}

static bool matches(const struct user_rule *rule, const char *text)
{
    return text && !regexec(rule->pattern, text, 0, NULL, 0);
}

bool rules_user_match(const char *demangled, const char *op, const char *library, struct classification *out)
{
    for (size_t i = 0; i < rules.count; i++) {
        const struct user_rule *rule = &rules.items[i];
        if (rule->on_operator ? matches(rule, op) || matches(rule, library) : matches(rule, demangled)) {
            *out = rule->result;
            any_matched = true;
            return true;
        }
    }
    return false;
}

void rules_user_warn(struct profile *profile)
{
    if (rules.count && !any_matched && profile->kernels.count)
        profile_warn(profile,
                     "none of your bucket rules matches a kernel or an operator here; the first is \"%.100s\" at %s. "
                     "'khook classify --rules FILE NAME' tries them on a name",
                     rules.items[0].result.rule, rules.items[0].result.by);
}
