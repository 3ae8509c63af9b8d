/* What the parts of the recording reader share. A number that leads nowhere, in a damaged file, gives NULL.
 * One thread. */
#ifndef KHOOK_REPORT_READ_RECORDING_READER_H
#define KHOOK_REPORT_READ_RECORDING_READER_H

#include "report/read/profile.h"
#include "report/read/recording_late.h"
#include "report/read/records.h"

/* Of operators and of ranges; what lies further out is left out. */
#define READER_MAX_DEPTH 512

/* No time or count comes near this, and sums of many that do still fit. */
#define READER_SANE_LIMIT ((uint64_t)1 << 62)

#define READER_UNKNOWN_KERNEL "(unknown kernel)"

/* A definition and what was made of it. */
struct definition {
    const struct record *record;
    const void *made;
    const struct profile_chain *chain;    /* an operator, with those around it */
    const struct profile_operator *named; /* a nameless operator, as its latest first kernel names it */
    const struct record *outputs;         /* of an operator */
    struct profile_site *rank_site;       /* of a pooled site */
    uint64_t contents;                    /* a hash of a graph or a signature, for pooling */
    bool tried;
};

struct reader {
    struct profile *profile;
    struct profile_process *process;
    const struct records *records;
    struct definition *definitions[FORMAT_LAST_DEFINITION + 1]; /* beside those of `records` */
    struct map misplaced;      /* by type and number, those whose number is not their place, as after damage */
    struct map varies;         /* format_varies by place and word */
    struct map classes;        /* format_class by operator */
    struct map varying_places; /* the places that have any, as a set */
    struct map signatures;     /* a kernel's name and parameter types, by its string */
    site_list step_sites;
    struct map glimpsed; /* the window's format_glimpsed, by site number */
    struct arena arena;
};

/* Lets reader_find() find the definitions. */
void reader_index(struct reader *reader);
void reader_free(struct reader *reader);
struct definition *reader_find(struct reader *reader, enum format_type type, uint32_t number);
const char *reader_string(struct reader *reader, enum string_number number);

/* A kernel's name, demangled once. */
struct reader_signature {
    const char *name;
    const char **parameters;
    size_t parameter_count;
};

const struct reader_signature *reader_signature(struct reader *reader, enum string_number string);
const struct profile_operator *reader_operator(struct reader *reader, enum operator_number number);
/* A copy of `op` with these arguments, in the profile's arena and in none of its lists. NULL unless they fit it. */
const struct profile_operator *reader_exact_call(struct reader *reader, const struct profile_operator *op,
                                                 const uint64_t *words, size_t count);
/* Sets op, within and library. */
void reader_set_operators(struct reader *reader, const struct format_site *from, struct profile_site *site);

/* Indexes the definitions, and adds the devices and sites. */
void reader_add_definitions(struct reader *reader);
const void *reader_made(struct reader *reader, enum format_type type, uint32_t number);
struct profile_site *reader_site(struct reader *reader, enum site_number number);

/* The totals are those of `end`, less those of `start` unless that is NULL, each with what was late for it. */
struct window {
    const struct records *start, *end;
    struct late start_late, end_late;
};

/* Below the full level of detail: fills `glimpsed`; and, once the steps have their totals, estimates their GPU time. */
void reader_index_glimpses(struct reader *reader, const struct window *window);
void reader_estimate_steps(struct reader *reader);

/* In place of a grid, which steps have none of. */
#define READER_STEP_CLASS(site) ((site)->grid[0])

/* The totals of the steps that a site of theirs belongs to. */
static inline struct step_totals *reader_steps_of(struct reader *reader, const struct profile_site *site)
{
    return profile_steps_totals(&reader->process->steps, site->phase, READER_STEP_CLASS(site));
}

/* Adds the window's totals to the sites. Gives how many times of GPU work there are. */
uint64_t reader_add_totals(struct reader *reader, const struct window *window);

/* Gives the operators the samples that were taken in the window, if there is a file of them. */
void reader_add_samples(struct reader *reader, const struct window *window);

/* Steps: a site for a SITE_STEP, or NULL; an entry of the timeline that bears such a site; and, after the totals and
 * the timeline, all the rest. */
struct profile_site *reader_make_step_site(struct reader *reader, const struct format_site *stored);
void reader_add_step(struct reader *reader, const struct profile_site *site, const struct format_execution *entry);
void reader_add_steps(struct reader *reader, const struct window *window);

/* Each after the definitions. `records` may be those of a mark. */
void reader_add_pulse(struct reader *reader);
void reader_add_memory(struct reader *reader, const struct records *records);
void reader_add_gpu_series(struct reader *reader);

/* For a reader of the pulse alone: whether it refers to any definition; and dropping those that it does not need. */
bool reader_pulse_needs_names(const struct records *records);
void reader_keep_what_pulse_names(struct records *records);

/* Copies an element of an array in the file into a struct. Fields that an older writer did not have are zeros. */
void reader_copy_element(void *to, size_t size, const void *elements, size_t stored_size, size_t index);

/* Calls `visit` with a copy of each element of the pages of one type, in a struct of `size` bytes. */
void reader_each_element(const struct records *records, enum format_type type, size_t size,
                         void (*visit)(void *context, uint64_t index, const void *element), void *context);

#endif
