#include "report/base/spelling.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#define LONGEST 32

/* The insertions, deletions, changes and swaps of neighbours that turn one into the other. */
static size_t edits_between(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t edits[LONGEST + 1][LONGEST + 1];
    for (size_t i = 0; i <= a_length; i++)
        for (size_t j = 0; j <= b_length; j++) {
            if (!i || !j) {
                edits[i][j] = i + j;
                continue;
            }
            size_t least = MIN(edits[i - 1][j], edits[i][j - 1]) + 1;
            least = MIN(least, edits[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                least = MIN(least, edits[i - 2][j - 2] + 1);
            edits[i][j] = least;
        }
    return edits[a_length][b_length];
}

/* Edits that a word of this length may be away from what was meant. */
static size_t allowed_edits(size_t length)
{
    if (length < 3)
        return 0;
    return length < 7 ? 1 : 2;
}

void spelling_offer(struct spelling *spelling, const char *words)
{
    size_t typed = strlen(spelling->typed), allowed = allowed_edits(typed);
    for (size_t length; typed <= LONGEST && *words; words += length + (words[length] == '|')) {
        length = strcspn(words, "|");
        size_t distance = length <= LONGEST ? edits_between(spelling->typed, typed, words, length) : LONGEST;
        /* "doc" for "doctor" and "operator" for "op", unless a slip of the finger explains it better. */
        if (typed >= 3 && strncmp(spelling->typed, words, MIN(typed, length)) == 0)
            distance = MIN(distance, allowed + 1);
        else if (distance > allowed)
            continue;
        if (*spelling->hint && distance >= spelling->distance)
            continue;
        spelling->distance = distance;
        snprintf(spelling->hint, sizeof spelling->hint, " (did you mean '%s%.*s'?)",
                 spelling->prefix ? spelling->prefix : "", (int)length, words);
    }
}
