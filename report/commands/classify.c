/* khook classify: the bucket of each name on standard input. */
#include "report/analyze/buckets.h"
#include "report/base/text.h"
#include "report/commands/command.h"

#include <errno.h>
#include <string.h>

static void classify_line(char *line, bool explain, FILE *out)
{
    char *op = strchr(line, '\t');
    if (op)
        *op++ = 0;
    char *name = memory_string(line + strspn(line, " "));
    for (size_t length = strlen(name); length && name[length - 1] == ' ';)
        name[--length] = 0;

    struct classification found = buckets_classify(name, op && *op ? op : NULL, NULL);
    fprintf(out, "%s\t", buckets_name(found.bucket));
    text_write_plain(out, line);
    if (explain) {
        char reason[512];
        fprintf(out, "\t%s\t", found.kind ? found.kind : "-");
        text_write_plain(out, buckets_explain(found, reason, sizeof reason));
    }
    fputc('\n', out);
    free(name);
}

static int classify_input(bool explain, FILE *out)
{
    struct error error = {0};
    char *line = NULL;
    size_t capacity = 0;
    ssize_t length;
    for (bool first = true; (length = getline(&line, &capacity, stdin)) >= 0; first = false) {
        if (strlen(line) != (size_t)length) {
            error_set(&error, "standard input is not UTF-8 text; give one name a line");
            break;
        }
        char *text = line + (first && !strncmp(line, "\xef\xbb\xbf", 3) ? 3 : 0);
        for (char *name; (name = strsep(&text, "\r\n"));) {
            if (name[strspn(name, " \t")])
                classify_line(name, explain, out);
        }
    }
    if (ferror(stdin))
        error_set(&error, "cannot read standard input: %s", strerror(errno));
    free(line);
    if (error.text[0])
        return command_fail(&error);
    return STATUS_OK;
}

static int run_classify(struct invocation *invocation)
{
    struct error error;
    const char *rules = command_rules(invocation);
    if (rules && !buckets_load_rules(rules, &error))
        return command_fail(&error);
    FILE *out = command_output(invocation);
    if (!out)
        return STATUS_FAILED;

    bool explain = command_flag(invocation, "explain");
    for (size_t i = 0; i < invocation->operands.count; i++) {
        char *name = memory_string(invocation->operands.items[i]);
        classify_line(name, explain, out);
        free(name);
    }
    if (invocation->operands.count)
        return STATUS_OK;
    return classify_input(explain, out);
}

const struct command command_classify = {
    .name = "classify",
    .operands = "[NAME...]",
    .summary = "print the bucket of kernel, operator or API names",
    .details = "Without a NAME, reads one a line from standard input, mangled or not, and prints bucket, tab, name.\n"
               "A tab and the operator that launched the kernel may follow a name.",
    .max_operands = ANY_NUMBER,
    .flags = (const struct flag[]){{"explain", NULL, "also print the finer kind and the rule that decided"}, {0}},
    .shares = SHARES_OUTPUT | SHARES_RULES,
    .run = run_classify,
};
