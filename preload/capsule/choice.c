#include "preload/capsule/choice.h"

#include <pthread.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>

#include "collector/base/define.h"
#include "collector/base/notice.h"
#include "collector/base/rooms.h"
#include "collector/base/state.h"
#include "collector/cuda/kernel.h"
#include "common/capsule.h"
#include "common/expression.h"
#include "preload/capsule/calls.h"

#define LEAST_ID_DIGITS 3
#define USUAL_ID_DIGITS 7

enum verdict { UNASKED, WANTED, UNWANTED };

_Atomic bool choice_armed;

static regex_t pattern;
static uint64_t id;
static size_t id_digits;
static unsigned grid[3]; /* zeros for any */
static _Atomic uint8_t verdicts[ROOM_ALL_KERNELS + 1];

static size_t digits_of_id(const char *text, char letter)
{
    size_t digits = (text[0] | 32) == letter ? strspn(text + 1, "0123456789abcdefABCDEF") : 0;
    return digits >= LEAST_ID_DIGITS && digits <= 16 && !text[1 + digits] ? digits : 0;
}

/* Takes "@X,Y,Z" off the end. No kernel's name has an '@'. */
static bool take_grid(char *text)
{
    char *at = strrchr(text, '@');
    if (!at)
        return true;
    grid[0] = grid[1] = grid[2] = 1;
    int axis = 0;
    do {
        *at = '\0';
        unsigned long extent = strtoul(at + 1, &at, 10);
        if (!extent || extent > UINT32_MAX)
            return false;
        grid[axis++] = (unsigned)extent;
    } while (axis < 3 && *at == ',');
    return !*at;
}

/* False, after saying why, when the text is neither an ID nor a regular expression. */
static bool read_pattern(const char *text)
{
    char own[sizeof state_settings()->capture], why[100] = "a grid is written @X,Y,Z";
    snprintf(own, sizeof own, "%s", text);
    int status = -1;
    if (expression_is_too_large(own))
        snprintf(why, sizeof why, EXPRESSION_TOO_LARGE);
    else if (take_grid(own))
        status = regcomp(&pattern, own, REG_EXTENDED | REG_NOSUB);
    if (status > 0)
        regerror(status, &pattern, why, sizeof why);
    if (status) {
        notice_tell("not capturing: KHOOK_CAPTURE=%s is neither an ID nor a regular expression (%s)", text, why);
        return false;
    }
    /* "kadd" may be an ID or a name, so it is tried as both. */
    id_digits = digits_of_id(own, 'k');
    id = id_digits ? strtoull(own + 1, NULL, 16) : 0;
    if (digits_of_id(own, 'o') >= USUAL_ID_DIGITS)
        notice_tell(
            "KHOOK_CAPTURE=%s is an operator's ID, which only 'khook run --capture' can look up, in the latest run; "
            "'khook show %s' lists the IDs of its kernels",
            own, own);
    return true;
}

static void start(void)
{
    const struct settings *settings = state_settings();
    if (!*settings->capture || !settings->capture_count)
        return;
    if (!driver.cuFuncGetParamInfo) {
        notice_tell("not capturing: KHOOK_CAPTURE needs a driver for CUDA 12.4 or later");
    } else if (read_pattern(settings->capture)) {
        calls_open();
        define_fact("capture", settings->capture);
        choice_armed = true;
    }
}

bool choice_wanted(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    return choice_armed;
}

bool choice_is_kernel(CUfunction function)
{
    int registers = 0;
    return DRIVER(cuFuncGetAttribute, &registers, CU_FUNC_ATTRIBUTE_NUM_REGS, function) != CUDA_SUCCESS;
}

const char *choice_name(CUfunction function)
{
    const char *name = NULL;
    CUresult status;
    if (choice_is_kernel(function))
        status = DRIVER(cuKernelGetName, &name, (CUkernel)function);
    else
        status = DRIVER(cuFuncGetName, &name, function);
    return status ? NULL : name;
}

static bool name_matches(const char *name)
{
    if (id_digits && hash_bytes(CAPSULE_KERNEL_SEED, name, strlen(name)) >> (64 - 4 * id_digits) == id)
        return true;
    return regexec(&pattern, name, 0, NULL, 0) == 0;
}

bool choice_matches(CUfunction function, const CUlaunchConfig *config)
{
    if (!function)
        return false;
    if (grid[0] && (grid[0] != config->gridDimX || grid[1] != config->gridDimY || grid[2] != config->gridDimZ))
        return false;
    uint32_t number = kernel_find(function, driver_current_device())->number;
    if (number && verdicts[number] != UNASKED)
        return verdicts[number] == WANTED;
    const char *name = choice_name(function);
    bool wanted = name && name_matches(name);
    verdicts[number] = wanted ? WANTED : UNWANTED;
    return wanted;
}

bool choice_is_collective(const char *name)
{
    static const char *const words[] = {"ncclDevKernel",
                                        "ncclKernel",
                                        "ncclSymDevKernel",
                                        "ncclSymkDevKernel",
                                        "nvshmem",
                                        "cross_device_reduce",
                                        "multimem_all_",
                                        "one_shot_all_reduce",
                                        "two_shot_all_reduce",
                                        "deep_ep",
                                        "oneShotAllReduce",
                                        "twoShotAllReduce",
                                        "allreduce_fusion",
                                        "mscclpp"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (strstr(name, words[i]))
            return true;
    return false;
}
