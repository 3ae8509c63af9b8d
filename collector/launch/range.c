/* A thread keeps the names of its open ranges, and numbers them only when a launch or a range's end asks. So a range
 * that was opened before CUDA started still counts, and a program that never uses CUDA defines nothing. */
#include "collector/launch/range.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "collector/base/clock.h"
#include "collector/base/state.h"
#include "collector/launch/step.h"
#include "collector/site/range_names.h"
#include "collector/site/site.h"
#include "collector/tally/queue.h"
#include "common/step_labels.h"

enum {
    MAX_OPEN = 1024,
    MAX_PATH = 64,   /* a range that lies deeper counts towards its ancestor at this depth */
    MAX_STARTED = 8, /* in one path: a server may have a range open for each of its requests */
    STARTED_SLOTS = 16384,
    STARTED_TRIES = 64
};

struct open_range {
    uint64_t start;
    uint64_t id; /* 0 for a pushed range */
    const char *domain;
    enum range_number number;
    enum range_number pattern; /* 0 until it is asked for */
    enum phase phase;          /* in which it was opened */
    char name[RANGE_NAME_SIZE];
};

struct thread_ranges {
    struct open_range *open;
    uint32_t count, capacity;
    uint32_t numbered; /* this many entries, from the outermost, have a valid number */
    uint32_t started;  /* entries with an id */
    uint32_t borrowed; /* this many entries, from the outermost, are another thread's */
    uint64_t unkept;   /* pushes that found no room, and whose pops are still to come */
    uint64_t ends_seen;
};

struct range_loan {
    uint32_t count;
    struct open_range open[];
};

void (*_Atomic range_before_use)(void);

/* What another thread needs in order to end a started range. */
struct started_range {
    _Atomic uint64_t id; /* 0 while the slot is free */
    _Atomic uint64_t start;
    _Atomic enum range_number number;
};

static __thread struct thread_ranges mine;
static struct started_range started[STARTED_SLOTS];
static _Atomic uint64_t last_id, ends_elsewhere;

static pthread_key_t exit_key;
static bool has_exit_key;

static void thread_exits(void *unused)
{
    (void)unused;
    free(mine.open);
    mine = (struct thread_ranges){0};
}

static void create_exit_key(void)
{
    has_exit_key = pthread_key_create(&exit_key, thread_exits) == 0;
}

static bool make_room(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (mine.count < mine.capacity)
        return true;
    if (mine.capacity >= MAX_OPEN)
        return false;

    int saved_errno = errno;
    uint32_t capacity = mine.capacity ? mine.capacity * 2 : 8;
    pthread_once(&once, create_exit_key);
    struct open_range *open = NULL;
    if (has_exit_key)
        open = realloc(mine.open, capacity * sizeof *open);
    if (open) {
        mine.open = open;
        mine.capacity = capacity;
        pthread_setspecific(exit_key, &mine);
    }
    errno = saved_errno;
    return open != NULL;
}

static bool add_range(const char *domain, const char *name, uint64_t id, uint64_t start)
{
    if (!make_room())
        return false;
    struct open_range *range = &mine.open[mine.count++];
    range->start = start;
    range->id = id;
    range->domain = domain;
    mine.started += id != 0;

    if (!name || !*name)
        name = "(unnamed)";
    size_t length = strnlen(name, RANGE_NAME_SIZE - 1);
    while (length && (name[length] & 0xc0) == 0x80) /* not in the middle of a UTF-8 character */
        length--;
    memcpy(range->name, name, length);
    range->name[length] = 0;
    if (step_note_range(STEP_BY_NVTX, range->name))
        step_label_pattern(range->name, range->name);
    range->phase = step_now().phase;
    return true;
}

static void remove_range(uint32_t index)
{
    mine.started -= mine.open[index].id != 0;
    mine.count--;
    memmove(&mine.open[index], &mine.open[index + 1], (mine.count - index) * sizeof *mine.open);
    if (mine.numbered > index)
        mine.numbered = index;
}

static void forget_ranges_ended_elsewhere(void)
{
    if (!mine.started || mine.ends_seen == ends_elsewhere)
        return;
    mine.ends_seen = ends_elsewhere;
    for (uint32_t i = mine.count; i--;) {
        uint64_t id = mine.open[i].id;
        if (id && started[id % STARTED_SLOTS].id != id)
            remove_range(i);
    }
}

static void bring_up_to_date(void)
{
    void (*before_use)(void) = range_before_use;
    if (before_use)
        before_use();
    forget_ranges_ended_elsewhere();
}

/* The number of the path that ends at entry `index`. */
static enum range_number number_through(uint32_t index)
{
    for (; mine.numbered <= index; mine.numbered++) {
        struct open_range *range = &mine.open[mine.numbered];
        enum range_number parent = mine.numbered ? range[-1].number : 0;
        range->number = parent;
        range->pattern = NO_RANGE;
        if (mine.numbered < MAX_PATH)
            range->number = range_names_number(parent, range->domain, range->name);
        if (range->id && range->number != parent && started[range->id % STARTED_SLOTS].id == range->id)
            started[range->id % STARTED_SLOTS].number = range->number;
    }
    return mine.open[index].number;
}

enum range_number range_current(void)
{
    bring_up_to_date();
    if (!mine.count)
        return NO_RANGE;
    return number_through(mine.count - 1);
}

enum range_number range_pattern(void)
{
    enum range_number parent = NO_RANGE;
    range_current();
    for (uint32_t i = 0; i < mine.count && i < MAX_PATH; i++) {
        struct open_range *range = &mine.open[i];
        if (!range->pattern)
            range->pattern = range_names_pattern(parent, range->domain, range->name);
        parent = range->pattern;
    }
    return parent;
}

enum range_number range_opened_since(uint64_t time)
{
    bring_up_to_date();
    enum range_number number = 0;
    for (uint32_t i = 0, depth = 0; i < mine.count && depth < MAX_PATH; i++) {
        if (mine.open[i].start >= time) {
            number = range_names_number(number, mine.open[i].domain, mine.open[i].name);
            depth++;
        }
    }
    return number;
}

static void count_host_time(enum range_number range, enum phase phase, uint64_t start, uint64_t end)
{
    if (!state_recording())
        return;
    struct thread *thread = queue_thread();
    if (!thread)
        return;
    int saved = errno;
    struct format_site site = {.kind = SITE_RANGE, .device = FORMAT_NO_DEVICE, .range = range, .phase = phase};
    queue_push(thread, &(struct entry){
                           .type = ENTRY_HOST, .time = start, .end = end, .site = site_intern(&site, SITE_NO_STACKS)});
    errno = saved;
}

void range_push(const char *domain, const char *name)
{
    if (mine.unkept || !add_range(domain, name, 0, clock_now()))
        mine.unkept++;
}

void range_pop(const char *domain)
{
    if (mine.unkept) {
        mine.unkept--;
        return;
    }
    bring_up_to_date();
    for (uint32_t i = mine.count; i-- > mine.borrowed;) {
        const struct open_range *range = &mine.open[i];
        if (range->id || range->domain != domain)
            continue;
        if (state_recording()) {
            uint64_t end = clock_now();
            /* A range that shares its parent's number would count the parent's time twice. */
            if (number_through(i) != (i ? range[-1].number : 0))
                count_host_time(range->number, range->phase, range->start, end);
        }
        remove_range(i);
        return;
    }
}

static uint64_t claim_slot(uint64_t start)
{
    for (int i = 0; i < STARTED_TRIES; i++) {
        uint64_t id = ++last_id;
        uint64_t free_slot = 0;
        struct started_range *slot = &started[id % STARTED_SLOTS];
        if (atomic_compare_exchange_strong(&slot->id, &free_slot, id)) {
            slot->start = start;
            slot->number = 0;
            return id;
        }
    }
    return 0;
}

uint64_t range_start(const char *domain, const char *name)
{
    uint64_t start = clock_now();
    uint64_t id = claim_slot(start);
    if (!id)
        return 0;
    bring_up_to_date();
    /* The newest gives up its place in the path, and keeps its slot, so its host time still counts. */
    for (uint32_t i = mine.count; mine.started >= MAX_STARTED && i--;) {
        if (mine.open[i].id)
            remove_range(i);
    }
    if (add_range(domain, name, id, start) && state_describing())
        number_through(mine.count - 1);
    return id;
}

void range_end(uint64_t id)
{
    struct started_range *slot = &started[id % STARTED_SLOTS];
    if (!id || slot->id != id)
        return;

    bool recording = state_recording();
    bool was_mine = false;
    for (uint32_t i = mine.count; !was_mine && i--;) {
        was_mine = mine.open[i].id == id;
        if (was_mine && recording && !slot->number)
            number_through(i);
        if (was_mine)
            remove_range(i);
    }

    uint64_t start = slot->start;
    enum range_number number = slot->number;
    if (!atomic_compare_exchange_strong(&slot->id, &id, 0))
        return;
    if (!was_mine)
        ends_elsewhere++;
    if (recording && number)
        count_host_time(number, step_now().phase, start, clock_now());
}

struct range_loan *range_lend(void)
{
    bring_up_to_date();
    if (!mine.count)
        return NULL;
    struct range_loan *loan = malloc(sizeof *loan + mine.count * sizeof *loan->open);
    if (!loan)
        return NULL;
    loan->count = mine.count;
    for (uint32_t i = 0; i < mine.count; i++) {
        loan->open[i] = mine.open[i];
        loan->open[i].id = 0;
    }
    return loan;
}

void range_borrow(const struct range_loan *loan)
{
    for (; mine.borrowed; mine.borrowed--)
        remove_range(mine.borrowed - 1);
    for (; loan && mine.borrowed < loan->count && make_room(); mine.borrowed++) {
        struct open_range *place = &mine.open[mine.borrowed];
        memmove(place + 1, place, (mine.count++ - mine.borrowed) * sizeof *place);
        *place = loan->open[mine.borrowed];
        mine.numbered = 0;
    }
}
