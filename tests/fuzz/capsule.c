/* Any bytes as a capsule's launch file, and whatever is read from them through the writers. */
#include "report/replay/replay.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void use(const struct capsule *capsule)
{
    static FILE *out;
    out = out ? out : fopen("/dev/null", "w");
    struct replay_result result = {.differs = true};
    result.differences = memory_zeroed(capsule->header->region_count, sizeof *result.differences);
    for (uint32_t i = 0; i < capsule->header->region_count; i++)
        result.differences[i].wrong = 1;
    replay_write_text(out, capsule, &(struct replay_options){0}, &result, (struct replay_times){0});
    replay_write_json(out, capsule, &result, (struct replay_times){0});
    replay_result_free(&result);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* With the checksum mended, since no mutation would get past it. */
    struct capsule_header *launch = memcpy(memory_zeroed(1, size + sizeof *launch), data, size);
    launch->checksum = 0;
    launch->checksum = hash_bytes(0, launch, size);
    struct capsule capsule;
    struct error error;
    if (capsule_parse(&capsule, launch, size, &error)) {
        capsule.folder = memory_string("/nonexistent");
        capsule_verify(&capsule, &error);
        use(&capsule);
    }
    capsule_close(&capsule);
    free(launch);
    return 0;
}
