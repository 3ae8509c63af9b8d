#include "report/analyze/peaks.h"

#include <math.h>
#include <string.h>

struct model {
    const char *label;
    const char *names[3];             /* as the driver spells them, without the brand */
    double gbps;                      /* 0 where the name does not decide it */
    double tflops[PRECISION_UNKNOWN]; /* 0 where the format is missing or the figure is not known */
};

/* Dense figures; data sheets often lead with the sparse ones, which are twice these. fp64 is the tensor cores' where
 * they have it, and GeForce figures are with fp32 accumulation. Names match whole, so a MIG slice or a laptop part
 * never gets the figures of the full card. docs/reference/peaks.md has the source of each figure. */
/* clang-format off */
static const struct model MODELS[] = {
    /*                                                       GB/s   fp64  fp32   tf32   fp16   bf16    fp8    int8   fp4 */
    {"T4",             {"T4"},                                320, {   0,   8.1,     0,    65,     0,     0,    130,    0}},
    {"V100 SXM2",      {"V100-SXM2-16GB", "V100-SXM2-32GB",
                        "V100-DGXS-32GB"},                    900, { 7.8,  15.7,     0,   125,     0,     0,      0,    0}},
    {"V100 PCIe",      {"V100-PCIE-16GB", "V100-PCIE-32GB"},  900, {   7,    14,     0,   112,     0,     0,      0,    0}},
    {"V100S",          {"V100S-PCIE-32GB"},                  1134, { 8.2,  16.4,     0,   130,     0,     0,      0,    0}},
    {"A10",            {"A10"},                               600, {   0,  31.2,  62.5,   125,   125,     0,    250,    0}},
    {"A10G",            {"A10G"},                             600, {   0,     0,     0,    70,    70,      0,      0,    0}},
    {"A30",             {"A30"},                              933, {10.3,  10.3,  82.6,   165,   165,      0,    330,    0}},
    {"A40",             {"A40"},                              696, {   0,  37.4,  74.8, 149.7, 149.7,      0,  299.3,    0}},
    {"A100 40GB",      {"A100-PCIE-40GB", "A100-SXM4-40GB"}, 1555, {19.5,  19.5,   156,   312,   312,     0,    624,    0}},
    {"A100 PCIe 80GB", {"A100 80GB PCIe", "A100-PCIE-80GB"}, 1935, {19.5,  19.5,   156,   312,   312,     0,    624,    0}},
    {"A100 SXM4 80GB", {"A100-SXM4-80GB"},                   2039, {19.5,  19.5,   156,   312,   312,     0,    624,    0}},
    {"A800 PCIe 80GB",  {"A800 80GB PCIe"},                  1935, {19.5,  19.5,   156,   312,   312,      0,    624,    0}},
    {"A800 SXM4 80GB",  {"A800-SXM4-80GB"},                  2039, {19.5,  19.5,   156,   312,   312,      0,    624,    0}},
    {"L4",             {"L4"},                                300, {   0,  30.3,    60,   121,   121,   242,    242,    0}},
    {"L20",             {"L20"},                              864, {   0,     0,     0, 119.5, 119.5,      0,    239,    0}},
    {"L40",             {"L40"},                              864, {   0,  90.5,  90.5,   181,   181,    362,    362,    0}},
    {"L40S",           {"L40S"},                              864, {   0,  91.6,   183,   362,   362,   733,    733,    0}},
    {"H100 SXM",       {"H100 80GB HBM3", "H100-SXM5-80GB"}, 3350, {  67,    67, 494.5,   989,   989,  1979,   1979,    0}},
    {"H100 PCIe",      {"H100 PCIe"},                        2000, {  51,    51,   378,   756,   756,  1513,   1513,    0}},
    {"H100 NVL",       {"H100 NVL"},                         3900, {  60,    60, 417.5, 835.5, 835.5, 1670.5, 1670.5,   0}},
    {"H100",            {"H100"},                               0, {  67,    67, 494.5,   989,   989,   1979,   1979,    0}},
    {"H800 SXM",        {"H800"},                            3350, {   0,    67, 494.5,   989,   989,   1979,   1979,    0}},
    {"H800 PCIe",       {"H800 PCIe"},                       2000, {   0,    51,   378,   756,   756,   1513,   1513,    0}},
    {"H800 NVL",        {"H800 NVL"},                        3900, {   0,    60, 417.5, 835.5, 835.5, 1670.5, 1670.5,    0}},
    {"GH200 96GB",      {"GH200 120GB", "GH200 480GB"},      4000, {  67,    67, 494.5,   989,   989,   1979,   1979,    0}},
    {"GH200 144GB",     {"GH200 144G HBM3e"},                4800, {  67,    67, 494.5,   989,   989,   1979,   1979,    0}},
    {"H200 SXM",       {"H200"},                             4800, {  67,    67, 494.5,   989,   989,  1979,   1979,    0}},
    {"H200 NVL",       {"H200 NVL"},                         4800, {  60,    60, 417.5, 835.5, 835.5, 1670.5, 1670.5,   0}},
    {"H20 (unofficial)", {"H20"},                            4000, {   1,    44,    74,   148,   148,   296,    296,    0}},
    {"H20-3e (unofficial)", {"H20-3e"},                      4800, {   1,    44,    74,   148,   148,    296,    296,    0}},
    {"B200",            {"B200"},                            7700, {  37,    75,  1125,  2250,  2250,   4500,   4500, 9000}},
    {"GB200",           {"GB200"},                           8000, {   0,     0,  1250,  2500,  2500,   5000,   5000, 10000}},
    {"B300",            {"B300 SXM6 AC"},                    7750, {   0,     0,  1125,  2250,  2250,   4500,  153.5, 14000}},
    {"GB300",           {"GB300"},                           8000, { 1.3,    80,  1250,  2500,  2500,   5000,    165, 15000}},
    {"GB10",            {"GB10"},                             273, {   0,     0,     0,     0,     0,      0,      0,    0}},
    {"RTX 6000 Ada",    {"RTX 6000 Ada Generation"},          960, {   0,  91.1,   182,   364,   364,    728,    728,    0}},
    {"RTX PRO 6000 Server", {"RTX PRO 6000 Blackwell Server Edition"},
                                                                0, {   0,     0,     0, 467.8, 467.8,  935.6,  935.6, 1871.2}},
    {"RTX PRO 6000",    {"RTX PRO 6000 Blackwell Workstation Edition"},
                                                             1792, {   0,   125,     0, 503.8, 503.8, 1007.6, 1007.6, 2015.2}},
    {"RTX PRO 6000 Max-Q", {"RTX PRO 6000 Blackwell Max-Q Workstation Edition"},
                                                             1792, {   0,     0,     0, 438.9, 438.9,  877.8,  877.8, 1755.6}},
    {"RTX 4090",       {"RTX 4090"},                         1008, {   0,  82.6,  82.6, 165.2, 165.2, 330.3,  660.6,    0}},
    {"RTX 5090",       {"RTX 5090"},                         1792, {   0, 104.8, 104.8, 209.5, 209.5,   419,    838, 1676}},
};
/* clang-format on */

static const char *const BRANDS[] = {"NVIDIA ", "Tesla ", "GeForce "};
static const char *const PRECISION_NAMES[] = {"fp64", "fp32", "tf32", "fp16", "bf16", "fp8", "int8", "fp4", NULL};

static double given_tflops, given_gbps;

void peaks_override(double tflops, double gbps)
{
    given_tflops = tflops;
    given_gbps = gbps;
}

static const struct model *find_model(const struct profile_device *device)
{
    const char *name = device && device->name ? device->name : "";
    for (size_t i = 0; i < COUNT_OF(BRANDS); i++) {
        if (!strncasecmp(name, BRANDS[i], strlen(BRANDS[i])))
            name += strlen(BRANDS[i]);
    }
    for (const struct model *model = MODELS; model < MODELS + COUNT_OF(MODELS); model++) {
        for (size_t i = 0; i < COUNT_OF(model->names) && model->names[i]; i++) {
            if (!strcasecmp(name, model->names[i]))
                return model;
        }
    }
    return NULL;
}

double peaks_tflops(const struct profile_device *device, enum precision precision)
{
    if (given_tflops > 0)
        return given_tflops;
    const struct model *model = find_model(device);
    return model && precision < PRECISION_UNKNOWN && model->tflops[precision] > 0 ? model->tflops[precision] : NAN;
}

/* What the driver says of a MIG slice may be the whole GPU's. */
static double device_gbps(const struct profile_device *device)
{
    if (!device || !device->memory_bandwidth || (device->name && strstr(device->name, "MIG")))
        return NAN;
    return round((double)device->memory_bandwidth / 1e9);
}

double peaks_gbps(const struct profile_device *device)
{
    if (given_gbps > 0)
        return given_gbps;
    const struct model *model = find_model(device);
    return model && model->gbps > 0 ? model->gbps : device_gbps(device);
}

const char *peaks_precision_name(enum precision precision)
{
    return PRECISION_NAMES[precision];
}

void peaks_describe(struct buffer *text, const struct profile_device *device)
{
    const struct model *model = find_model(device);
    const char *name = device && device->name ? device->name : "this device";
    if (model)
        name = model->label;
    if (!model && isnan(peaks_gbps(device)) && given_tflops <= 0) {
        buffer_format(text, "no peaks are known for %s: give --peak-tflops and --peak-gbps", name);
        return;
    }
    buffer_format(text, "peaks of %s: ", name);
    if (isnan(peaks_gbps(device)))
        buffer_add(text, "no --peak-gbps; ");
    else
        buffer_format(text, "%g GB/s%s; ", peaks_gbps(device), given_gbps > 0 ? " (given)" : "");

    if (given_tflops > 0) {
        buffer_format(text, "%g TFLOP/s (given)", given_tflops);
    } else if (isnan(peaks_tflops(device, PRECISION_FP16))) {
        buffer_add(text, "no --peak-tflops");
    } else {
        const char *separator = "dense TFLOP/s:";
        for (enum precision precision = PRECISION_FP32; precision < PRECISION_UNKNOWN; precision++) {
            if (precision != PRECISION_INT8 && peaks_tflops(device, precision) > 0) {
                buffer_format(text, "%s %s %g", separator, PRECISION_NAMES[precision], peaks_tflops(device, precision));
                separator = ",";
            }
        }
    }
}
