/* Allocates and frees in every way that the driver has. The scenario `seeded` prints what the driver says is in use. */
#include <signal.h>
#include <unistd.h>

#include "tests/e2e/programs/scenario.h"

enum { SLOTS = 48, ROUNDS = 3000 };
#define MIB ((size_t)1 << 20)

enum way { EMPTY, PLAIN, PITCHED, ORDERED, MAPPED };

static struct slot {
    enum way way;
    CUdeviceptr address;
    CUmemGenericAllocationHandle handle;
    size_t size;
    unsigned handles, mappings; /* mappings lie side by side */
} slots[SLOTS];

static unsigned seed;

static unsigned below(unsigned limit)
{
    return (unsigned)rand_r(&seed) % limit;
}

static size_t used(void)
{
    size_t free_bytes = 0, total = 0;
    OK(cuMemGetInfo(&free_bytes, &total));
    return total - free_bytes;
}

static void create_and_map(struct slot *slot)
{
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location.type = CU_MEM_LOCATION_TYPE_DEVICE};
    slot->size = (1 + below(4)) * 2 * MIB;
    slot->handles = 1;
    slot->mappings = below(3);
    OK(cuMemCreate(&slot->handle, slot->size, &properties, 0));
    OK(cuMemAddressReserve(&slot->address, 2 * slot->size, 0, 0, 0));
    for (unsigned i = 0; i < slot->mappings; i++)
        OK(cuMemMap(slot->address + i * slot->size, slot->size, 0, slot->handle, 0));
}

static void fill(struct slot *slot)
{
    size_t pitch = 0;
    *slot = (struct slot){.way = 1 + below(4), .size = 1 + below(8 * MIB)};
    if (slot->way == PLAIN)
        OK(cuMemAlloc(&slot->address, slot->size));
    else if (slot->way == PITCHED)
        OK(cuMemAllocPitch(&slot->address, &pitch, 1 + below(3000), 1 + below(500), 4));
    else if (slot->way == ORDERED)
        OK(cuMemAllocAsync(&slot->address, slot->size, NULL));
    else
        create_and_map(slot);
}

static void change_mapped(struct slot *slot)
{
    unsigned choice = below(4);
    if (choice == 0 && slot->mappings) {
        OK(cuMemRetainAllocationHandle(&slot->handle, (void *)slot->address));
        slot->handles++;
    } else if (choice == 1 && slot->mappings) {
        unsigned kept = below(slot->mappings);
        OK(cuMemUnmap(slot->address + kept * slot->size, (slot->mappings - kept) * slot->size));
        slot->mappings = kept;
    } else if (slot->handles) {
        OK(cuMemRelease(slot->handle));
        slot->handles--;
    }
    if (!slot->handles && !slot->mappings) {
        OK(cuMemAddressFree(slot->address, 2 * slot->size));
        slot->way = EMPTY;
    }
}

static void change(struct slot *slot)
{
    if (slot->way == EMPTY) {
        fill(slot);
    } else if (slot->way == MAPPED) {
        change_mapped(slot);
    } else if (cuMemFreeHost((void *)slot->address) != CUDA_SUCCESS) {
        OK(slot->way == ORDERED ? cuMemFreeAsync(slot->address, NULL) : cuMemFree(slot->address));
        slot->way = EMPTY;
    }
}

static void seeded(void)
{
    size_t peak = 0;
    CUcontext other = NULL;
    const char *given = getenv("SEED");
    seed = given ? (unsigned)strtoul(given, NULL, 10) : 0;
    scenario_start_gpu();
    OK(cuCtxCreate(&other, NULL, 0, 0));
    scenario_allocate(3 * MIB);
    OK(cuCtxDestroy(other));
    OK(cuCtxSetCurrent(scenario_context));
    for (int i = 0; i < ROUNDS; i++) {
        change(&slots[below(SLOTS)]);
        peak = used() > peak ? used() : peak;
    }
    printf("%zu %zu\n", used(), peak);
}

static __attribute__((noinline)) void load_weights(void)
{
    for (int i = 0; i < 3; i++)
        scenario_allocate(200 * MIB);
}

static __attribute__((noinline)) void use_scratch(void)
{
    OK(cuMemFree((CUdeviceptr)scenario_allocate(300 * MIB)));
}

static __attribute__((noinline)) void make_cache(void)
{
    scenario_allocate(100 * MIB);
}

static void kinds(void)
{
    CUdeviceptr managed = 0;
    CUarray array = NULL;
    void *pinned = NULL;
    scenario_start_gpu();
    load_weights();
    use_scratch();
    make_cache();
    OK(cuMemAllocManaged(&managed, 5 * MIB, CU_MEM_ATTACH_GLOBAL));
    OK(cuMemHostAlloc(&pinned, 7 * MIB, 0));
    OK(cuMemHostRegister(malloc(MIB), MIB, 0)); // NOLINT(clang-analyzer-unix.Malloc)
    OK(cuArrayCreate(&array, &(CUDA_ARRAY_DESCRIPTOR){512, 512, CU_AD_FORMAT_FLOAT, 2}));
    OK(cuArrayDestroy(array));
    scenario_launch("work", 2000);
}

static __attribute__((noinline)) void ask_too_much(void)
{
    CUdeviceptr address = 0;
    scenario_start_gpu();
    load_weights();
    scenario_launch("work", 2000);
    OK(cuMemAlloc(&address, 500 * MIB) != CUDA_ERROR_OUT_OF_MEMORY);
}

static void refused_and_killed(void)
{
    ask_too_much();
    raise(SIGKILL);
}

static void refused_and_failed(void)
{
    ask_too_much();
    exit(1);
}

static void refused_and_done(void)
{
    ask_too_much();
}

static void refused_and_recovered(void)
{
    ask_too_much();
    make_cache();
    scenario_launch("work", 2000);
    exit(1);
}

static void serve(int leaking_steps)
{
    scenario_start_gpu();
    load_weights();
    for (int step = 0; step < 80; step++) {
        if (step < leaking_steps)
            make_cache();
        use_scratch();
        scenario_launch("work", 20000000);
        OK(cuCtxSynchronize());
    }
}

static void leaking(void)
{
    serve(80);
}

static void levelling_off(void)
{
    serve(50);
}

int main(int count, char **words)
{
    return scenario_run(count, words,
                        (struct scenario[]){SCENARIO(seeded),
                                            SCENARIO(kinds),
                                            SCENARIO(refused_and_killed),
                                            SCENARIO(refused_and_failed),
                                            SCENARIO(refused_and_done),
                                            SCENARIO(refused_and_recovered),
                                            SCENARIO(leaking),
                                            SCENARIO(levelling_off),
                                            {0}});
}
