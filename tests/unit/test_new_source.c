/* A row in the table of sources is all that dlsym() and the scopes need. Both are compiled here with two more. */
#include "common/sources.h"
#include "tests/unit/seeded.h"

#undef SOURCES
#define SOURCES(X)                           \
    X(KERNEL, "kernel", "cupti", false)      \
    X(TORCH, "torch", NULL, true)            \
    X(TRITON, "triton", NULL, true)          \
    X(SPARSE, "cusparse", "cusparse", false) \
    X(GGML, "ggml", "ggml_", true)

#define SOURCE_SPARSE ((enum format_source)3)
#define SOURCE_GGML ((enum format_source)4)

#include "collector/launch/scope.c" // NOLINT(bugprone-suspicious-include)
#include "preload/dlsym.c"          // NOLINT(bugprone-suspicious-include)

static char wrapper;

bool hook_exists(const char *symbol)
{
    (void)symbol;
    return false;
}

void *hook_swap(const char *symbol, void *real)
{
    (void)symbol;
    return real;
}

bool libraries_wraps(const char *name)
{
    return name;
}

void *libraries_swap(const char *name, void *real)
{
    (void)name, (void)real;
    return &wrapper;
}

static void *answer_to(const char *name)
{
    return lookup_decide(RTLD_DEFAULT, name, &wrapper).answer;
}

static void its_functions_get_wrappers_and_libc_s_pass(void **state)
{
    (void)state;
    assert_ptr_equal(answer_to("ggml_backend_graph_compute"), &wrapper);
    assert_ptr_equal(answer_to("cusparseSpMM"), &wrapper);
    assert_ptr_equal(answer_to("cuLaunchKernel"), &wrapper);
    assert_null(answer_to("cuserid"));
    assert_null(answer_to("ggml"));
    assert_null(answer_to(""));
}

/* The site of a launch inside an operator of `inner`, which a framework's has called. */
static struct format_site launch_inside(enum format_source inner)
{
    static char outer_token, inner_token;
    struct format_site site = {.kind = SITE_KERNEL};
    assert_non_null(scope_open(SOURCE_GGML, &outer_token, 1, NULL));
    assert_non_null(scope_open(inner, &inner_token, 2, NULL));
    assert_true(scope_fill(&site, false));
    scope_close(&outer_token);
    return site;
}

static void a_framework_s_operator_gets_the_launch(void **state)
{
    (void)state;
    state_word = STATE_STARTED;
    assert_int_equal(launch_inside(SOURCE_GGML).library, NO_OPERATOR);
    assert_int_not_equal(launch_inside(SOURCE_SPARSE).library, NO_OPERATOR);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(its_functions_get_wrappers_and_libc_s_pass),
                                       cmocka_unit_test(a_framework_s_operator_gets_the_launch)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
