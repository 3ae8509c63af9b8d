/* The size of a POSIX extended regular expression once it is compiled. glibc copies what is repeated, and needs memory
 * with the square of the result, so twenty characters can ask for gigabytes. Any thread. */
#ifndef KHOOK_COMMON_EXPRESSION_H
#define KHOOK_COMMON_EXPRESSION_H

#include <stdbool.h>

#define EXPRESSION_TOO_LARGE "with its repetitions written out, it has over 4,096 parts"

bool expression_is_too_large(const char *text);

/* Just past the bracket expression that begins at `open`, or the end of the text. */
const char *expression_after_brackets(const char *open);

#define EXPRESSION_GROWTH 3

/* glibc knows \w and \s, but would take \d for the letter. `posix` has EXPRESSION_GROWTH times the text's room. */
void expression_write_posix(const char *text, char *posix);

#endif
