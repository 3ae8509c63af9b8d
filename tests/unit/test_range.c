/* Ranges and their names, with the definitions and the collector replaced by plain tables. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>

#include "collector/base/clock.h"
#include "collector/base/define.h"
#include "collector/base/state.h"
#include "collector/launch/range.h"
#include "collector/launch/step.h"
#include "collector/site/site.h"
#include "collector/tally/queue.h"
#include "report/base/buffer.h"
#include "report/base/map.h"
#include "report/base/memory.h"

_Atomic uint32_t state_word = STATE_STARTED | STATE_RECORDING;

static struct map numbers;
static VECTOR(struct format_range) ranges;
static VECTOR(char *) strings;
static unsigned ended;

uint32_t define_find(enum format_type type, uint64_t key)
{
    return (uint32_t)(uintptr_t)map_get(&numbers, hash_word(type, key));
}

uint32_t define_add(enum format_type type, uint64_t key, const struct iovec *parts, int count, bool *added)
{
    assert_int_equal(count, 1);
    VECTOR_PUSH(ranges, *(const struct format_range *)parts->iov_base);
    map_put(&numbers, hash_word(type, key), (void *)ranges.count);
    *added = true;
    return ranges.count;
}

enum string_number define_string(const char *text)
{
    VECTOR_PUSH(strings, memory_string(text ? text : ""));
    return strings.count;
}

uint32_t define_add_in(enum room room, uint64_t key, const struct iovec *parts, int count, bool *added)
{
    assert_int_equal(room, ROOM_HOT_RANGES);
    return define_add(FORMAT_RANGE, key, parts, count, added);
}

enum string_number define_string_in(enum room room, const char *text)
{
    (void)room;
    return define_string(text);
}

bool define_has_room(enum format_type type)
{
    return type == FORMAT_RANGE;
}

_Atomic uint64_t step_word;

bool step_note_range(enum step_channel channel, const char *name)
{
    (void)channel, (void)name;
    return false;
}

__thread struct thread *queue_own_thread;
static struct thread only_thread;

struct thread *queue_create_thread(void)
{
    return &only_thread;
}

void queue_make_room(struct thread *thread)
{
    for (; thread->tail != thread->head; thread->tail++) {
        const struct entry *entry = &thread->queue[thread->tail % QUEUE_SIZE];
        assert_true(entry->site && entry->time && entry->end);
    }
}

/* Only a range that ends asks for a site. */
enum site_number site_intern(const struct format_site *site, enum site_stacks stacks)
{
    (void)stacks;
    queue_make_room(&only_thread);
    ended++;
    return (uint32_t)site->range;
}

/* The result lasts until the next call. */
static const char *path(uint32_t number)
{
    static struct buffer text;
    const char *names[128];
    size_t depth = 0;
    for (; number; number = ranges.items[number - 1].parent)
        names[depth++] = strings.items[ranges.items[number - 1].name - 1];
    buffer_free(&text);
    while (depth) {
        buffer_separate(&text, "/");
        buffer_add(&text, names[--depth]);
    }
    return buffer_text(&text);
}

static const char *path_with(const char *name)
{
    range_push(NULL, name);
    const char *result = path(range_current());
    range_pop(NULL);
    return result;
}

static void add_numbered(const char *stem, int count)
{
    for (int i = 0; i < count; i++) {
        char name[32];
        snprintf(name, sizeof name, "%s%d", stem, i);
        path_with(name);
    }
}

static void a_crowded_parent_drops_numbers_and_then_names(void **state)
{
    (void)state;
    range_push(NULL, "p");
    add_numbered("n", 4095);
    assert_string_equal(path_with("last1"), "p/last1");
    assert_string_equal(path_with("n17"), "p/n17");
    assert_string_equal(path_with("decode12 of 3"), "p/decode# of #");
    assert_string_equal(path_with("id 3fa85f64-5717-b3fc face"), "p/id #-#-# face");
    for (int i = 0; i < 1024; i++)
        path_with((char[]){'g' + i % 16, 'g' + i / 16 % 16, 'g' + i / 256, 0});
    assert_string_equal(path_with("yet another"), "p/(other ranges)");
    assert_string_equal(path_with("decode99 of 1"), "p/decode# of #");
    range_pop(NULL);
    assert_string_equal(path_with("n5000"), "n5000");
}

static void pushes_without_end_stay_bounded_and_balanced(void **state)
{
    (void)state;
    size_t defined = ranges.count;
    ended = 0;
    for (int i = 0; i < 5000; i++)
        range_push(NULL, "x");
    assert_int_equal(strlen(path(range_current())), 64 * 2 - 1);
    for (int i = 0; i < 4999; i++)
        range_pop(NULL);
    assert_string_equal(path(range_current()), "x");
    range_pop(NULL);
    assert_int_equal(ended, 64);
    assert_int_equal(ranges.count - defined, 64);
}

static void many_started_ranges_all_end(void **state)
{
    (void)state;
    uint64_t ids[26];
    ended = 0;
    for (int i = 0; i < 26; i++)
        ids[i] = range_start(NULL, (char[]){'a' + i, 0});
    assert_string_equal(path(range_current()), "a/b/c/d/e/f/g/z");
    for (int i = 0; i < 26; i++)
        range_end(ids[i]);
    range_end(0);
    range_end(UINT64_MAX);
    assert_int_equal(ended, 26);
    assert_int_equal(range_current(), 0);
}

static void only_the_later_ranges(void **state)
{
    (void)state;
    range_push(NULL, "early");
    uint64_t time = clock_now() + 1;
    while (clock_now() < time)
        continue;
    assert_int_equal(range_opened_since(time), 0);
    range_push(NULL, "late");
    assert_string_equal(path(range_opened_since(time)), "late");
    assert_string_equal(path(range_current()), "early/late");
    range_pop(NULL);
    range_pop(NULL);
}

static void nothing_is_defined_before_cuda_starts(void **state)
{
    (void)state;
    size_t defined = strings.count;
    uint32_t before = atomic_exchange(&state_word, 0);
    range_push(NULL, "idle");
    range_end(range_start(NULL, "idle"));
    range_pop(NULL);
    state_word = before;
    assert_int_equal(strings.count, defined);
}

/* Last, since it fills the table. */
static void a_hot_name_gets_out_of_a_crowd(void **state)
{
    (void)state;
    range_push(NULL, "crowd");
    add_numbered("request", 4096);
    assert_string_equal(path_with("stage7"), "crowd/stage#");
    for (int i = 0; i < 200; i++)
        path_with("stage7");
    assert_string_equal(path_with("stage7"), "crowd/stage7");
    assert_string_equal(path_with("stage8"), "crowd/stage#");
    range_pop(NULL);
}

static void numbered_requests_around_a_model_stay_bounded(void **state)
{
    (void)state;
    for (int i = 0; i < 1000; i++) {
        char name[32];
        snprintf(name, sizeof name, "request %d", i);
        range_push(NULL, name);
        add_numbered("layer", 200);
        range_pop(NULL);
    }
    assert_in_range(ranges.count, 12288, 13000);
    range_push(NULL, "request 999");
    assert_string_equal(path_with("layer150"), "request #/layer150");
    range_pop(NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_crowded_parent_drops_numbers_and_then_names),
        cmocka_unit_test(pushes_without_end_stay_bounded_and_balanced),
        cmocka_unit_test(many_started_ranges_all_end),
        cmocka_unit_test(only_the_later_ranges),
        cmocka_unit_test(nothing_is_defined_before_cuda_starts),
        cmocka_unit_test(numbered_requests_around_a_model_stay_bounded),
        cmocka_unit_test(a_hot_name_gets_out_of_a_crowd),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
