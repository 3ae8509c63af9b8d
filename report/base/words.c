#include "report/base/words.h"

#include <ctype.h>
#include <string.h>

static bool starts_part(unsigned char before, unsigned char here, unsigned char after)
{
    if (!isalnum(before) || !isdigit(before) != !isdigit(here))
        return true;
    return isupper(here) && (islower(before) || islower(after));
}

void words_read(struct words *words, struct name_span text)
{
    words->length = 0;
    for (size_t i = 0; i < text.length && words->length < WORDS_MAX_LETTERS; i++) {
        unsigned char here = text.text[i];
        if (here > 127 || !isalnum(here))
            continue;
        words->starts[words->length] =
            starts_part(i ? text.text[i - 1] : 0, here, i + 1 < text.length ? text.text[i + 1] : 0);
        words->letters[words->length++] = (char)tolower(here);
    }
    words->starts[words->length] = true;
}

/* Where one word, with its marks, occurs. */
static struct name_span locate(const struct words *words, const char *word, size_t length)
{
    char head = word[0], tail = word[length - 1];
    if (head == '*' || head == '^')
        word++, length--;
    if (tail == '*' || tail == '$')
        length--;

    const char *end = words->letters + words->length;
    for (const char *at = words->letters; (at = memmem(at, end - at, word, length)); at++) {
        size_t first = at - words->letters, past = first + length;
        /* From the middle of one part into the next, letters only meet by chance: "gemm" is not in stage_mma. */
        bool start_fits = head == '^' ? first == 0 : words->starts[first];
        if (head == '*' && !start_fits)
            start_fits = !memchr(words->starts + first, true, length);
        bool end_fits = tail == '*' || (tail == '$' ? past == words->length : words->starts[past]);
        if (start_fits && end_fits)
            return (struct name_span){at, length};
    }
    return (struct name_span){0};
}

static bool has_all(const struct words *words, const char *group)
{
    for (;;) {
        size_t length = strcspn(group, "+ ");
        if (!locate(words, group, length).length)
            return false;
        if (group[length] != '+')
            return true;
        group += length + 1;
    }
}

struct name_span words_find(const struct words *words, const char *list)
{
    while (words->length && *(list += strspn(list, " "))) {
        size_t length = strcspn(list, " ");
        if (has_all(words, list))
            return (struct name_span){list, length};
        list += length;
    }
    return (struct name_span){0};
}

void words_hide(struct words *words, const char *list)
{
    while (*(list += strspn(list, " "))) {
        size_t length = strcspn(list, " ");
        for (struct name_span found; (found = locate(words, list, length)).length;)
            memset(words->letters + (found.text - words->letters), '-', found.length);
        list += length;
    }
}

bool words_in(const char *identifier, const char *list)
{
    struct words words;
    words_read(&words, (struct name_span){identifier, strlen(identifier)});
    return words_find(&words, list).length > 0;
}
