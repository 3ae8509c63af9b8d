/* Names the sizes that move in a family: T for the chief one, 8T or T+1 for those that follow it, and further letters
 * for those that go their own way. One thread. */
#ifndef KHOOK_REPORT_ANALYZE_FAMILY_TERMS_H
#define KHOOK_REPORT_ANALYZE_FAMILY_TERMS_H

#include "report/analyze/families.h"
#include "report/analyze/family_split.h"

/* Sets the family's model, letters and terms, and each member's `family_sizes`. */
void family_terms_find(struct family *family, const struct family_split *split, const struct family_member *members,
                       size_t count, struct arena *arena);

#endif
