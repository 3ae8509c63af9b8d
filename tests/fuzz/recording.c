/* Any bytes as a recording, as they are and with checksums that fit, and what is read through every writer. */
#include "tests/unit/exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static FILE *out;
    out = out ? out : fopen("/dev/null", "w");
    struct error error;
    profile_free(exercise_read(data, size, &error));

    unsigned char *sealed = memcpy(memory_zeroed(size, 1), data, size);
    exercise_reseal(sealed, size);
    struct profile *profile = exercise_read_ranks(sealed, size, 1 + (size && data[size - 1] % 2), &error);
    if (profile && out)
        exercise_writers(profile, out);
    profile_free(profile);
    profile = exercise_read_as(sealed, size, 2, &(struct input_options){.only_pulses = true}, &error);
    if (profile && out)
        status_write_text(profile, out, &(struct style){0}, &(struct status_options){0});
    profile_free(profile);
    free(sealed);
    return 0;
}
