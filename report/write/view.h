/* One table of `khook report --by`, with a total row; view_kind.h says what makes each. The profile must have been
 * prepared. One thread. */
#ifndef KHOOK_REPORT_WRITE_VIEW_H
#define KHOOK_REPORT_WRITE_VIEW_H

#include "report/analyze/efficiency.h"
#include "report/analyze/groupings.h"
#include "report/write/table.h"

struct view_kind;

struct view {
    const struct view_kind *kind;
    struct table table;
    VECTOR(char *) notes; /* lines for under the table */
};

/* `top` is how many rows, or 0 for all; the total is of all rows either way. */
void view_build(struct view *view, const struct profile *profile, const struct view_kind *kind, size_t top);
/* Of some sites only, for a kind that has `columns`. */
void view_build_from(struct view *view, const struct profile *profile, const struct profile_site *const *sites,
                     size_t count, const struct view_kind *kind, size_t top);
/* CSV has no place for the notes and the profile's warnings, and text has none for the warnings. */
void view_write(const struct view *view, const struct profile *profile, FILE *out, const struct style *style);
/* Says what the "~" in its cells means, for a table that is shown by itself. */
void view_note_estimates(struct view *view, const struct profile *profile);
void view_free(struct view *view);

void view_note(struct view *view, const char *format, ...) __attribute__((format(printf, 2, 3)));
void view_note_cut(struct view *view, size_t rows, size_t top);
/* For `annotate`: the peaks that efficiencies are held against. */
void view_note_peaks(struct view *view, const struct profile *profile, const struct groups *groups);

/* The peaks of each kind of device in use, if the profile has any operator to hold against them. */
void view_describe_peaks(struct buffer *text, const struct profile *profile);
/* Members for an open object: the selection and the warnings. */
void view_write_json_warnings(struct json *json, const struct profile *profile);

#endif
