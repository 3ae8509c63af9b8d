#include "report/analyze/occupancy.h"

#include <math.h>

#define WARP 32
#define REGISTER_FILES 4 /* a warp's registers lie in one */
#define REGISTER_UNIT 256
#define KIB 1024

/* For traces, and for recordings that do not say: by compute capability, from NVIDIA's programming guide. */
static const struct {
    uint32_t capability;
    struct format_sm sm;
} KNOWN[] = {
    {70, {2048, 32, 65536, 96 * KIB, 0, 0}},     {75, {1024, 16, 65536, 64 * KIB, 0, 0}},
    {80, {2048, 32, 65536, 164 * KIB, KIB, 0}},  {86, {1536, 16, 65536, 100 * KIB, KIB, 0}},
    {89, {1536, 24, 65536, 100 * KIB, KIB, 0}},  {90, {2048, 32, 65536, 228 * KIB, KIB, 0}},
    {100, {2048, 32, 65536, 228 * KIB, KIB, 0}}, {120, {1536, 24, 65536, 100 * KIB, KIB, 0}},
};

static struct format_sm multiprocessor_of(const struct profile_device *device)
{
    for (size_t i = 0; !device->sm.threads && i < COUNT_OF(KNOWN); i++)
        if (KNOWN[i].capability == device->major * 10 + device->minor)
            return KNOWN[i].sm;
    return device->sm;
}

static uint64_t round_up(uint64_t amount, uint64_t unit)
{
    return (amount + unit - 1) / unit * unit;
}

static void limit_to(struct occupancy *occupancy, uint64_t blocks, const char *limit)
{
    if (!occupancy->limit || blocks < occupancy->blocks) {
        occupancy->blocks = (uint32_t)blocks;
        occupancy->limit = limit;
    }
}

static double product(const uint32_t sizes[3])
{
    return (double)sizes[0] * sizes[1] * sizes[2];
}

struct occupancy occupancy_of(const struct profile_site *site)
{
    struct occupancy unknown = {.share = NAN, .waves = NAN, .fill = NAN}, occupancy = unknown;
    double threads = product(site->block), grid = product(site->grid);
    if (site->kind != SITE_KERNEL || !site->device || site->device->major < 7 || site->registers == FORMAT_UNKNOWN ||
        site->static_shared == FORMAT_UNKNOWN || !grid)
        return unknown;
    struct format_sm sm = multiprocessor_of(site->device);
    if (!threads || threads > sm.threads)
        return unknown;

    uint64_t warps = round_up((uint64_t)threads, WARP) / WARP;
    uint64_t warp_registers = round_up((uint64_t)site->registers * WARP, REGISTER_UNIT);
    uint64_t shared = (uint64_t)site->static_shared + site->dynamic_shared + sm.reserved_bytes;
    limit_to(&occupancy, sm.threads / WARP / warps, "threads");
    limit_to(&occupancy, sm.blocks, "blocks");
    if (warp_registers)
        limit_to(&occupancy, sm.registers / REGISTER_FILES / warp_registers * REGISTER_FILES / warps, "registers");
    if (shared)
        limit_to(&occupancy, sm.shared_bytes / round_up(shared, site->device->major < 8 ? 256 : 128), "shared memory");
    if (!occupancy.blocks)
        return unknown;

    double multiprocessors = site->device->multiprocessors;
    occupancy.share = (double)(occupancy.blocks * warps * WARP) / sm.threads;
    if (multiprocessors) {
        occupancy.waves = grid / (occupancy.blocks * multiprocessors);
        occupancy.fill = grid / multiprocessors / ceil(grid / multiprocessors);
    }
    return occupancy;
}
