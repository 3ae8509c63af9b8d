/* The readers of other programs' text, on that text cut short and damaged. The sanitized build finds what they overrun.
 */
#include "tests/unit/seeded.h"

// NOLINTBEGIN(bugprone-suspicious-include): the adapters are in no archive
#include "preload/libraries/ggml_symbol.c"
#include "preload/libraries/hlo.c"
#define is_word is_word_of_scope
#include "preload/libraries/jax_scope.c"
#include "preload/libraries/model_part.c"
// NOLINTEND(bugprone-suspicious-include)
#include "report/read/cutlass_name.h"

#define ROUNDS 4000

static const char *const TEXTS[] = {
    "%fusion.3 = (f32[4,512]{1,0:T(8)}, /*index=1*/s8[]) fusion(f16[2]{0} %a, b), custom_call_target=\"x\", "
    "metadata={op_name=\"jit(f)/transpose(jvp(block_3))/while/body/jit(g)/a,b->c/mlp/dot_general[x=1]\"}",
    "\nc {\n  q = bf16[4,64,256]{2,1,0} parameter(1)\n  p = bf16[512,4,64]{0,2,1} parameter(0)\n  ROOT d = "
    "f32[4,512,256]{2,1,0} "
    "dot(p, q), lhs_batch_dims={1}, lhs_contracting_dims={2}\n}",
    "_Z23ggml_cuda_mul_mat_vec_qR25ggml_backend_cuda_contextPK11ggml_tensorS3_S3_PS1_PK29ggml_cuda_mm_fusion_args_"
    "hosti",
    "void cutlass::device_kernel<cutlass::gemm::kernel::GemmUniversal<cute::tuple<int, int, int, int>, "
    "M<P<cute::tuple<cute::C<2>, "
    "cute::C<1>, cute::C<1> > >, cute::tuple<cute::C<64>, cute::C<8>, cute::C<8> >, float, S, float, S>, "
    "E<cutlass::epilogue::thread::L<float> > > >(Params)",
    "void cutlass::Kernel<cutlass::gemm::kernel::Gemm<M<GemmShape<8, 8, 8>, "
    "cutlass::transform::threadblock::PredicatedI<S, int> > > >(P)",
};

/* Returns how many of the readers accept it. */
static int read_in_every_way(const char *text)
{
    uint64_t words[64];
    struct values values = {.at = words, .end = words + 64};
    struct hlo_instruction instruction;
    struct hlo_computation computation;
    struct ggml_symbol symbol;
    struct cutlass_name kernel;
    bool is_computation = hlo_read_computation(&computation, &values, text);
    if (is_computation && computation.has_product)
        assert_true(computation.m > 0 && computation.n > 0 && computation.k > 0 && computation.batch > 0);
    return is_computation + hlo_read_instruction(&instruction, &values, text) + ggml_symbol_read(&symbol, text) +
           cutlass_name_read(&kernel, text);
}

static void each_text_is_of_one_kind_and_no_damage_overruns_it(void **state)
{
    static const char LETTERS[] = "()[]{}<>,.:/*%=\" \n0199SPKR_";
    uint64_t seed = 18;
    (void)state;
    for (size_t i = 0; i < sizeof TEXTS / sizeof *TEXTS; i++) {
        size_t length = strlen(TEXTS[i]);
        assert_int_equal(read_in_every_way(TEXTS[i]), 1);
        for (size_t round = 0; round < ROUNDS; round++) {
            char *text = strndup(TEXTS[i], round < length ? round : length);
            for (uint64_t changes = round < length ? 0 : 1 + seeded_next(&seed) % 4; changes; changes--)
                text[seeded_next(&seed) % length] = LETTERS[seeded_next(&seed) % (sizeof LETTERS - 1)];
            read_in_every_way(text);
            free(text);
        }
    }
}

static void a_scope_keeps_only_the_models_own_names(void **state)
{
    static const char *const CASES[][3] = {
        {"jit(step)/jit(main)/transpose(jvp(Model/DecoderBlock_12))/checkpoint/Dense_1/dot_general", "step",
         "Model.DecoderBlock_*.Dense_1"},
        {"jit(f)/vmap(h)/3/cond/branch_1_fun/attn/jit(softmax)/exp;jit(f)/other/add", "f", "h.*.attn"},
        {"jit(<lambda>)/transpose(jvp())/add_any", "<lambda>", ""},
        {"reduce_sum", "", ""},
    };
    (void)state;
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        struct jax_scope scope;
        jax_scope_read(&scope, CASES[i][0], strlen(CASES[i][0]));
        assert_string_equal(scope.function, CASES[i][1]);
        assert_string_equal(scope.path, CASES[i][2]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_text_is_of_one_kind_and_no_damage_overruns_it),
                                       cmocka_unit_test(a_scope_keeps_only_the_models_own_names)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
