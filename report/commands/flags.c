#include "report/commands/flags.h"

#include "report/analyze/phases.h"
#include <errno.h>
#include <math.h>

#include "common/settings.h"
#include "report/base/spelling.h"

static const struct {
    unsigned shares;
    struct flag flag;
} shared_flags[] = {
    {SHARES_FORMAT, {"format", "text|json|csv|md", "the form of the output; by default the extension of -o, or text"}},
    {SHARES_SELECTION,
     {"filter", "REGEX", "only the kernels and operators, or with --by the rows, whose names match; or a family's ID"}},
    {SHARES_SELECTION, {"graph", "ID", "only the work inside this CUDA graph"}},
    {SHARES_SELECTION, {"eager", NULL, "only the work outside CUDA graphs"}},
    {SHARES_SELECTION, {"since", "MARK", "only what came after this mark"}},
    {SHARES_SELECTION, {"until", "MARK", "only what came before this mark"}},
    {SHARES_SELECTION, {"phase", PHASES_CHOICES, "only this phase; 'steps' is all but startup"}},
    {SHARES_RULES, {"rules", "FILE", "your own bucket rules, instead of those of KHOOK_RULES or of the run"}},
    {SHARES_PEAKS, {"peak-tflops", "N", "the device's peak TFLOP/s, instead of the built-in figure"}},
    {SHARES_PEAKS, {"peak-gbps", "N", "the device's peak memory bandwidth in GB/s, instead of the built-in figure"}},
    {SHARES_OUTPUT, {"output", "FILE", "write to this file instead of stdout"}},
};

int command_usage(const struct invocation *invocation, const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&text, format, arguments);
    va_end(arguments);
    error_print("%s; see 'khook help %s'", buffer_text(&text), invocation->command->name);
    buffer_free(&text);
    return STATUS_USAGE;
}

bool flags_get(const struct command *command, size_t number, struct flag *flag)
{
    for (const struct flag *own = command->flags; own && own->name; own++)
        if (!number--) {
            *flag = *own;
            return true;
        }
    for (size_t i = 0; (command->shares & SHARES_SETTINGS) && i < settings_count; i++)
        if (!number--) {
            *flag = (struct flag){settings_table[i].flag, settings_table[i].values, settings_table[i].help};
            return true;
        }
    for (size_t i = 0; i < COUNT_OF(shared_flags); i++)
        if ((command->shares & shared_flags[i].shares) && !number--) {
            *flag = shared_flags[i].flag;
            return true;
        }
    return false;
}

int flags_choice(const char *choices, const char *word)
{
    for (int index = 0; *choices; index++) {
        size_t length = strcspn(choices, "|");
        if (strlen(word) == length && strncasecmp(choices, word, length) == 0)
            return index;
        choices += length + (choices[length] == '|');
    }
    return -1;
}

/* Sets *value to what follows the name in the same word, or NULL. */
static bool find_flag(const struct command *command, const char *word, struct flag *flag, const char **value)
{
    const char *name = word + 2;
    size_t length = strcspn(name, "=");
    *value = name[length] ? name + length + 1 : NULL;
    if (word[1] == 'o') {
        *value = word[2] ? word + 2 : NULL;
        name = "output";
        length = strlen(name);
    } else if (word[1] != '-') {
        return false;
    }
    for (size_t i = 0; flags_get(command, i, flag); i++)
        if (strlen(flag->name) == length && memcmp(flag->name, name, length) == 0)
            return true;
    return false;
}

/* A choice is passed on as the table spells it, so that commands may compare it exactly. */
static const char *spell_choice(struct invocation *invocation, const char *choices, const char *word)
{
    int index = flags_choice(choices, word);
    if (index < 0)
        return NULL;
    while (index--)
        choices += strcspn(choices, "|") + 1;
    return arena_format(&invocation->arena, "%.*s", (int)strcspn(choices, "|"), choices);
}

static int refuse_flag(struct invocation *invocation, const char *word)
{
    const char *name = arena_format(&invocation->arena, "%.*s", (int)strcspn(word, "="), word);
    struct spelling spelling = {.typed = name + strspn(name, "-"), .prefix = "--"};
    struct flag flag;
    for (size_t i = 0; flags_get(invocation->command, i, &flag); i++)
        spelling_offer(&spelling, flag.name);
    return command_usage(invocation, "%s is not an option%s", name, spelling.hint);
}

static int refuse_choice(const struct invocation *invocation, const struct flag *flag, const char *value)
{
    struct spelling spelling = {.typed = value};
    spelling_offer(&spelling, flag->value);
    return command_usage(invocation, "--%s is one of %s, not '%s'%s", flag->name, flag->value, value, spelling.hint);
}

/* Takes the flag at **words, and its value. */
static int parse_flag(struct invocation *invocation, char ***words)
{
    const char *word = *(*words)++, *value = NULL, *next = **words;
    struct flag flag;
    if (!find_flag(invocation->command, word, &flag, &value))
        return refuse_flag(invocation, word);
    bool setting = invocation->command->shares & SHARES_SETTINGS;
    if (!flag.value && value)
        return command_usage(invocation, "--%s takes no value", flag.name);
    /* A switch may stand alone, and `true` is also a program. */
    if (setting && !value && flag.value && strcmp(flag.value, "on|off") == 0 &&
        !(next && (*words)[1] && flags_choice("on|off|1|0|true|false|yes|no", next) >= 0))
        value = "on";
    if (flag.value && !value) {
        if (!next || strcmp(next, "--") == 0)
            return command_usage(invocation, "%s needs a value: %s", word, flag.value);
        value = *(*words)++;
    }
    if (!setting && flag.value && strchr(flag.value, '|') && !strpbrk(flag.value, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")) {
        const char *choice = spell_choice(invocation, flag.value, value);
        if (!choice)
            return refuse_choice(invocation, &flag, value);
        value = choice;
    }
    VECTOR_PUSH(invocation->flags, (struct given_flag){flag.name, value ? value : ""});
    return STATUS_OK;
}

int flags_parse(struct invocation *invocation, char **words)
{
    const struct command *command = invocation->command;
    for (bool flags_ended = false; *words;) {
        const char *word = *words;
        if (flags_ended || word[0] != '-' || !word[1]) {
            VECTOR_PUSH(invocation->operands, *words++);
            flags_ended |= !!(command->shares & SHARES_SETTINGS);
        } else if (strcmp(word, "--") == 0) {
            flags_ended = true;
            words++;
        } else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
            VECTOR_PUSH(invocation->flags, (struct given_flag){"help", ""});
            return STATUS_OK;
        } else if (parse_flag(invocation, &words) != STATUS_OK) {
            return STATUS_USAGE;
        }
    }
    if (invocation->operands.count < command->min_operands)
        return command_usage(invocation, "expected %s", command->operands);
    if (invocation->operands.count > command->max_operands)
        return command_usage(invocation, "unexpected '%s'", invocation->operands.items[command->max_operands]);
    return STATUS_OK;
}

const char *command_flag(const struct invocation *invocation, const char *name)
{
    for (size_t i = invocation->flags.count; i--;)
        if (strcmp(invocation->flags.items[i].name, name) == 0)
            return invocation->flags.items[i].value;
    return NULL;
}

int command_export_settings(const struct invocation *invocation)
{
    static struct settings scratch;
    char why[200];
    for (size_t i = 0; i < settings_count; i++) {
        const char *value = command_flag(invocation, settings_table[i].flag);
        if (value && !settings_set(&scratch, &settings_table[i], value, why, sizeof why))
            return command_usage(invocation, "--%s: %s", settings_table[i].flag, why);
        if (value)
            setenv(settings_table[i].variable, value, 1);
    }
    return STATUS_OK;
}

bool command_count(const struct invocation *invocation, const char *name, uint64_t *number)
{
    const char *text = command_flag(invocation, name);
    if (!text)
        return true;
    char *end = NULL;
    errno = 0;
    uint64_t parsed = strtoull(text, &end, 10);
    if (*text < '0' || *text > '9' || *end || errno) {
        command_usage(invocation, "--%s takes a whole number, not '%s'", name, text);
        return false;
    }
    *number = parsed;
    return true;
}

bool command_real(const struct invocation *invocation, const char *name, double *number)
{
    const char *text = command_flag(invocation, name);
    if (!text)
        return true;
    char *end = NULL;
    double parsed = strtod(text, &end);
    if (end == text || *end || !isfinite(parsed) || parsed < 0) {
        command_usage(invocation, "--%s takes a number that is not negative, not '%s'", name, text);
        return false;
    }
    *number = parsed;
    return true;
}
