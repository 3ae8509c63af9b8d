#include "common/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FIELD(name) offsetof(struct settings, name), sizeof(((struct settings *)0)->name)
#define ROW(field, kind, variable, flag, values, fallback, help) \
    {variable, flag, values, fallback, help, SETTING_##kind, FIELD(field)},

const struct setting settings_table[] = {EACH_SETTING(ROW)};
const size_t settings_count = sizeof settings_table / sizeof *settings_table;

struct unit {
    const char *words;
    uint64_t factor;
};

static const struct unit size_units[] = {
    {"|b", 1}, {"k|kb|kib", 1ULL << 10}, {"m|mb|mib", 1ULL << 20}, {"g|gb|gib", 1ULL << 30}, {NULL, 0}};
static const struct unit time_units[] = {{"ns", 1},
                                         {"us", 1000},
                                         {"ms", 1000000},
                                         {"|s|sec|secs|second|seconds", 1000000000},
                                         {"m|min|mins|minute|minutes", 60000000000},
                                         {"h|hr|hour|hours", 3600000000000},
                                         {"d|day|days", 86400000000000},
                                         {NULL, 0}};
/* A share is read in millionths. A bare number could mean a fraction or a percentage. */
#define WHOLE_SHARE 1000000
#define LEAST_SHARE 100
static const struct unit share_units[] = {{"%", WHOLE_SHARE / 100}, {NULL, 0}};
static const struct unit no_units[] = {{"", 1}, {NULL, 0}};

static int word_index(const char *words, const char *word)
{
    for (int index = 0;; index++) {
        size_t length = strcspn(words, "|");
        if (strlen(word) == length && memcmp(words, word, length) == 0)
            return index;
        if (!words[length])
            return -1;
        words += length + 1;
    }
}

/* By hand, because strtod() follows the program's locale. */
static bool parse_amount(const char *text, const struct unit *units, uint64_t *result)
{
    long double number = 0, scale = 1;
    int digits = 0;
    bool fraction = false;
    for (; (*text >= '0' && *text <= '9') || (*text == '.' && !fraction && units != no_units); text++) {
        if (*text == '.') {
            fraction = true;
            continue;
        }
        number = number * 10 + (*text - '0');
        scale *= fraction ? 10 : 1;
        digits++;
    }
    text += strspn(text, " ");
    for (; digits && units->words; units++) {
        long double value = number * (long double)units->factor / scale;
        if (word_index(units->words, text) >= 0 && value < (long double)INT64_MAX) {
            *result = (uint64_t)value;
            return true;
        }
    }
    return false;
}

bool settings_parse_time(const char *text, uint64_t *ns)
{
    return parse_amount(text, time_units, ns);
}

static bool parse_share(const char *word, uint64_t *one_in)
{
    uint64_t share = 0;
    if (!parse_amount(word, share_units, &share) || share < LEAST_SHARE || share > WHOLE_SHARE)
        return false;
    *one_in = (WHOLE_SHARE + share / 2) / share;
    return true;
}

static bool parse_number(const struct setting *setting, const char *word, uint64_t *result)
{
    bool off = word_index("0|off|false|no", word) >= 0, on = word_index("1|on|true|yes", word) >= 0;
    int index = word_index(setting->values, off ? "off" : word);
    *result = 0;
    switch (setting->type) {
    case SETTING_SWITCH:
        *result = on;
        return on || off;
    case SETTING_CHOICE:
        /* Where "off" is a choice and "on" is not, "on" means the first. */
        if (on && word_index(setting->values, "on") >= 0)
            index = word_index(setting->values, "on");
        else if (on && word_index(setting->values, "off") >= 0)
            index = 0;
        *result = (uint64_t)index;
        return index >= 0;
    case SETTING_COUNT:
        return parse_amount(word, no_units, result);
    case SETTING_SHARE:
        return parse_share(word, result);
    case SETTING_START:
        if (!strcmp(word, "manual"))
            *result = START_MANUAL;
        else if (!strcmp(word, "profiler"))
            *result = START_PROFILER;
        return *result || !strcmp(word, "now") || parse_amount(word, time_units, result);
    default:
        return off || !strcmp(word, "none") ||
               parse_amount(word, setting->type == SETTING_SIZE ? size_units : time_units, result);
    }
}

static const char *expectation(const struct setting *setting)
{
    switch (setting->type) {
    case SETTING_TEXT:
        return "shorter text";
    case SETTING_NAME:
        return "a short name without '/', other than 'latest' and not starting with '.'";
    case SETTING_COUNT:
        return "a whole number";
    case SETTING_SIZE:
        return "a size such as 512K, 64M or 1G";
    case SETTING_TIME:
        return "a time such as 500ms, 30s or 5m";
    case SETTING_SHARE:
        return "a share from 0.01% to 100%";
    case SETTING_START:
        return "now, manual, profiler or a delay such as 30s";
    default:
        return setting->values;
    }
}

static bool store(struct settings *settings, const struct setting *setting, const char *text, size_t length)
{
    char *field = (char *)settings + setting->offset;
    if (setting->type == SETTING_NAME && length &&
        (text[0] == '.' || memchr(text, '/', length) ||
         (length == strlen(JOB_LATEST) && memcmp(text, JOB_LATEST, length) == 0)))
        return false;
    if (setting->type == SETTING_TEXT || setting->type == SETTING_NAME) {
        if (length >= setting->size)
            return false;
        memcpy(field, text, length);
        field[length] = '\0';
        return true;
    }
    char word[64] = "";
    uint64_t number = 0;
    if (length >= sizeof word)
        return false;
    for (size_t i = 0; i < length; i++)
        word[i] = (char)(text[i] >= 'A' && text[i] <= 'Z' ? text[i] + 32 : text[i]);
    if (length && !parse_number(setting, word, &number))
        return false;
    memcpy(field, &number, sizeof number);
    return true;
}

bool settings_set(struct settings *settings, const struct setting *setting, const char *text, char *error, size_t size)
{
    static const char spaces[] = " \t\r\n";
    text += strspn(text, spaces);
    if (!*text)
        text = setting->fallback;
    size_t length = strlen(text);
    while (length && strchr(spaces, text[length - 1]))
        length--;
    if (store(settings, setting, text, length))
        return true;
    snprintf(error, size, "'%.*s' is not valid: expected %s", length > 60 ? 60 : (int)length, text,
             expectation(setting));
    return false;
}

static void find_unknown_names(void (*complain)(const char *line))
{
    for (char **entry = environ; entry && *entry; entry++) {
        if (strncmp(*entry, "KHOOK_", 6) != 0)
            continue;
        char name[64], line[160];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(*entry, "="), *entry);
        bool known = strcmp(name, JOB_VARIABLE) == 0;
        for (size_t i = 0; i < settings_count; i++)
            known |= strcmp(name, settings_table[i].variable) == 0;
        if (known)
            continue;
        snprintf(line, sizeof line, "%s is not a setting; 'khook run --help' lists them", name);
        complain(line);
    }
}

void settings_load(struct settings *settings, void (*complain)(const char *line))
{
    for (const struct setting *setting = settings_table; setting < settings_table + settings_count; setting++) {
        char error[200], line[300];
        const char *text = getenv(setting->variable);
        settings_set(settings, setting, "", error, sizeof error);
        if (!text || settings_set(settings, setting, text, error, sizeof error) || !complain)
            continue;
        snprintf(line, sizeof line, "%s: %s", setting->variable, error);
        complain(line);
    }
    if (complain)
        find_unknown_names(complain);
}
