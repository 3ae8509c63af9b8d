#include "report/analyze/family_terms.h"

#include <inttypes.h>

#include "report/base/words.h"

struct naming {
    struct family *family;
    const struct family_split *split;
    const struct family_member *members;
    size_t count;
    struct arena *arena;
    bool moves[OUTLINE_MAX_SIZES];
    const char *terms[OUTLINE_MAX_SIZES];
    size_t letters[FAMILY_MAX_LETTERS]; /* the size that each stands for */
};

/* size = factor * base + offset */
struct line {
    int64_t factor, offset;
};

static bool lies_on(const struct naming *naming, size_t size, size_t base, struct line line)
{
    for (size_t i = 0; i < naming->count; i++) {
        const int64_t *sizes = naming->members[i].sizes;
        if ((__int128)line.factor * sizes[base] + line.offset != sizes[size])
            return false;
    }
    return true;
}

/* Any two points lie on a line, so only those are tried that programs have: multiples, and near neighbours. */
static bool find_line(const struct naming *naming, size_t size, size_t base, struct line *line)
{
    const int64_t *largest = naming->members[0].sizes;
    for (size_t i = 1; i < naming->count; i++)
        if (naming->members[i].sizes[base] > largest[base])
            largest = naming->members[i].sizes;
    if (largest[base] <= 0 || largest[size] <= 0)
        return false;
    const struct line tried[] = {{largest[size] / largest[base], 0}, {1, 1}, {1, -1}};
    for (size_t i = 0; i < COUNT_OF(tried); i++) {
        *line = tried[i];
        if (lies_on(naming, size, base, *line))
            return true;
    }
    return false;
}

static const char *write_term(struct arena *arena, char letter, struct line line)
{
    if (line.offset)
        return arena_format(arena, "%c%+" PRId64, letter, line.offset);
    if (line.factor > 1)
        return arena_format(arena, "%" PRId64 "%c", line.factor, letter);
    return arena_format(arena, "%c", letter);
}

/* Of [8T,768] and [T,8,2048], it is the second that counts tokens. */
static size_t find_base(const struct naming *naming, size_t size)
{
    const struct outline *outline = &naming->split->outline;
    for (size_t other = 0; other < outline->count; other++) {
        struct line line;
        if (naming->moves[other] && !naming->terms[other] && outline_is_dimension(&outline->sizes[other]) &&
            find_line(naming, size, other, &line) && (line.factor > 1 || line.offset > 0))
            size = other;
    }
    return size;
}

static void add_letter(struct naming *naming, size_t size)
{
    struct family *family = naming->family;
    char letter = FAMILY_LETTERS[family->letter_count];
    size_t base = find_base(naming, size);
    naming->letters[family->letter_count++] = base;
    naming->terms[base] = write_term(naming->arena, letter, (struct line){1, 0});
    for (size_t other = 0; other < naming->split->outline.count; other++) {
        struct line line;
        if (naming->moves[other] && !naming->terms[other] && find_line(naming, other, base, &line))
            naming->terms[other] = write_term(naming->arena, letter, line);
    }
}

/* The order in which sizes get letters; 0 for never. */
static int turn_of(const struct naming *naming, size_t size)
{
    const struct outline_size *described = &naming->split->outline.sizes[size];
    enum size_role role = naming->split->roles[size];
    if (!outline_is_size(described->owner))
        return 0;
    if (outline_is_dimension(described))
        return role == ROLE_DETAIL ? 0 : 1;
    if (role != ROLE_DETAIL)
        return 2;
    return words_in(described->argument, "*seqlen* len lens *numel* tokens reqs batch bs") ? 2 : 0;
}

static bool differs(const struct naming *naming, size_t size)
{
    for (size_t i = 1; i < naming->count; i++)
        if (naming->members[i].sizes[size] != naming->members[0].sizes[size])
            return true;
    return false;
}

/* NULL where the number is the same in all. */
static const char *term_of(const struct naming *naming, size_t size)
{
    if (naming->split->outline.sizes[size].owner->kind == VALUE_POINTER)
        return "ptr";
    if (naming->terms[size])
        return naming->terms[size];
    return naming->moves[size] || naming->split->varies[size] ? "*" : NULL;
}

static void set_sizes(const struct naming *naming, const struct family_member *member)
{
    struct family_span *spans = arena_zeroed(naming->arena, naming->family->letter_count, sizeof *spans);
    for (size_t i = 0; i < naming->family->letter_count; i++)
        spans[i].min = spans[i].max = member->sizes[naming->letters[i]];
    member->op->family_sizes = spans;
}

void family_terms_find(struct family *family, const struct family_split *split, const struct family_member *members,
                       size_t count, struct arena *arena)
{
    struct naming naming = {.family = family, .split = split, .members = members, .count = count, .arena = arena};
    struct outline outline;
    family->model = members[0].op;
    outline_read(&outline, family->model);
    for (size_t size = 0; size < outline.count; size++)
        naming.moves[size] = !split->varies[size] && differs(&naming, size);
    for (int turn = 1; turn <= 2; turn++)
        for (size_t size = 0; size < outline.count && family->letter_count < FAMILY_MAX_LETTERS; size++)
            if (naming.moves[size] && !naming.terms[size] && turn_of(&naming, size) == turn)
                add_letter(&naming, size);
    for (size_t i = 0; i < count; i++)
        set_sizes(&naming, &members[i]);

    struct describe_term terms[OUTLINE_MAX_SIZES];
    size_t term_count = 0;
    for (size_t size = 0; count > 1 && size < outline.count; size++) {
        const char *text = term_of(&naming, size);
        if (text)
            terms[term_count++] = (struct describe_term){outline.sizes[size].number, text};
    }
    family->terms = (struct describe_terms){arena_copy(arena, terms, term_count * sizeof *terms), term_count};
}
