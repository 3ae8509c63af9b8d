/* What lets the tables go on learning: votes, size classes, and the packed lists of a graph's nodes. */
#include <stdlib.h>

#include "collector/base/define.h"
#include "collector/base/votes.h"
#include "collector/launch/graph_pack.h"
#include "collector/launch/values.h"
#include "collector/site/operator.h"
#include "collector/site/size_class.h"
#include "tests/unit/seeded.h"

static void passing_shapes_win_only_a_few_times_and_a_steady_one_always_does(void **state)
{
    uint64_t seed = 1;
    unsigned wins = 0;
    (void)state;
    /* Each of a model's 80 layers makes the same call four times. */
    for (int step = 0; step < 20000; step++) {
        uint64_t tokens = seeded_next(&seed) % 8192;
        for (int call = 0; call < 320; call++)
            wins += votes_cast(1, tokens);
    }
    assert_in_range(wins, 1, 8);
    bool won = false;
    for (int call = 0; call < 100000 && !won; call++) {
        uint64_t tokens = call % 5 ? seeded_next(&seed) % 8192 : 9999;
        won = votes_cast(1, tokens) && tokens == 9999;
    }
    assert_true(won);
}

enum { WORDS = 12 };

/* f(x[tokens, width], y[width, tokens * 8], real) */
static void write_call(uint64_t words[WORDS], int64_t tokens, int64_t width, double real)
{
    struct values values = {words, words + WORDS, .cut = false};
    values_tensor(&values, DTYPE_BFLOAT16, VALUE_ON_GPU, 16, 2, (int64_t[]){tokens, width}, (int64_t[]){width, 1});
    values_tensor(&values, DTYPE_BFLOAT16, VALUE_ON_GPU, 16, 2, (int64_t[]){width, tokens * 8},
                  (int64_t[]){tokens * 8, 1});
    values_float(&values, real);
    assert_false(values.cut);
}

static struct size_class_member join(uint32_t signature, int64_t tokens, int64_t width, double real)
{
    static struct size_class_recent recent;
    uint64_t words[WORDS];
    write_call(words, tokens, width, real);
    return size_class_join(&recent, &(struct format_operator){.signature = signature}, words, WORDS, false);
}

static struct format_class class_of(enum operator_number op)
{
    struct format_class sizes = {0};
    for (uint32_t i = 0; sizes.op != op; i++)
        assert_true(size_class_read(i, &sizes));
    return sizes;
}

static void an_offset_and_the_size_shown_give_every_call_back(void **state)
{
    static int64_t shown[ROOM_ALL_OPERATORS], widths[ROOM_ALL_OPERATORS];
    (void)state;
    uint32_t before = define_count(FORMAT_OPERATOR);
    for (uint64_t seed = 1, step = 0; step < 50000; step++) {
        int64_t tokens = 1 + (int64_t)(seeded_next(&seed) >> (51 + step % 10)), width = step % 3 ? 4096 : 4100;
        struct size_class_member member = join(1, tokens, width, 1);
        if (!shown[member.op]) {
            shown[member.op] = tokens;
            widths[member.op] = width;
        }
        assert_int_equal(shown[member.op] + member.size_offset, tokens);
        assert_int_equal(widths[member.op], width);
        assert_int_equal(member.shown, tokens == shown[member.op]);
        struct format_class sizes = class_of(member.op);
        assert_in_range(tokens, sizes.low, sizes.high);
        assert_true(sizes.high * 4 <= sizes.low * 5 && !(sizes.flags & (CLASS_LOOSE | CLASS_MIXED)));
    }
    assert_in_range(define_count(FORMAT_OPERATOR) - before, 2 * 40, 2 * (48 + 16));

    uint64_t words[WORDS];
    struct size_class_member member = join(1, 1234, 4096, 1);
    write_call(words, 1234, 4096, 1);
    enum operator_number exact = size_class_single_out(member.op, member.size_offset);
    assert_int_equal(exact, operator_intern(&(struct format_operator){.signature = 1}, words, WORDS));
}

static void a_class_says_when_more_than_its_size_has_moved(void **state)
{
    (void)state;
    for (int i = 0; i < 100; i++) {
        join(2, 1100 + i, 4096, i);
        join(3, 1100 + i, 2050 + i * 3, 1);
    }
    enum operator_number mixed = join(2, 1100, 4096, 0).op, loose = join(3, 1100, 2050, 1).op;
    assert_int_equal(class_of(mixed).flags, CLASS_SEVERAL | CLASS_MIXED);
    assert_int_equal(class_of(loose).flags, CLASS_SEVERAL | CLASS_LOOSE);
    assert_int_equal(size_class_single_out(mixed, 1), NO_OPERATOR);
    assert_int_equal(size_class_single_out(loose, 1), NO_OPERATOR);
}

enum { NODES = 2000 };

static void make_nodes(struct graph_node *nodes, bool regular)
{
    uint64_t seed = 1;
    for (uint32_t i = 0; i < NODES; i++) {
        uint64_t draw = regular ? i % 50 : seeded_next(&seed);
        nodes[i] = (struct graph_node){(CUgraphNode)(uintptr_t)(regular ? 0x7f0000000000 + i * 416ULL : draw),
                                       {i + 5, draw % 7, -(int64_t)(draw % 3), 1 + draw % 50, (uint32_t)(draw % 50)},
                                       .description = 0};
        if (regular)
            continue;
        nodes[i].nested = draw >> 10 & 1;
        nodes[i].disabled = draw >> 11 & 1;
        nodes[i].description = draw >> 12 & 3;
        nodes[i].run.key = draw >> 20 & 1 ? 1ULL << 32 | draw % 50 : NODES - i;
    }
}

static void packed_nodes_come_back_and_are_found_by_number(void **state)
{
    static struct graph_node nodes[NODES];
    static struct generation_node runs[NODES];
    (void)state;
    for (int regular = 0; regular < 2; regular++) {
        make_nodes(nodes, regular);
        struct graph_pack *pack = graph_pack(nodes, NODES);
        struct graph_node *back = graph_unpack(pack);
        for (int i = 0; i < NODES; i++) {
            assert_ptr_equal(back[i].handle, nodes[i].handle);
            assert_memory_equal(&back[i].run, &nodes[i].run, sizeof nodes[i].run);
            assert_true(back[i].nested == nodes[i].nested && back[i].disabled == nodes[i].disabled &&
                        back[i].description == nodes[i].description);
            runs[i] = nodes[i].run;
        }
        struct generation *generation = generation_create(runs, NODES);
        for (int i = 0; i < NODES; i++)
            assert_int_equal(generation_node(generation, nodes[i].run.key)->site, nodes[i].run.site);
        assert_null(generation_node(generation, 0));
        assert_null(generation_node(generation, NODES + 5));
        if (regular)
            assert_true(graph_pack_size(pack) + generation_size(generation) < (size_t)12 * NODES);
        free(generation);
        free(back);
        free(pack);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(passing_shapes_win_only_a_few_times_and_a_steady_one_always_does),
        cmocka_unit_test(an_offset_and_the_size_shown_give_every_call_back),
        cmocka_unit_test(a_class_says_when_more_than_its_size_has_moved),
        cmocka_unit_test(packed_nodes_come_back_and_are_found_by_number)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
