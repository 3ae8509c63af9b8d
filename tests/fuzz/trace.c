/* Any bytes as a PyTorch profiler trace, and whatever is read from them through the exports. The size of the input
 * chooses the reader's window, so that values fall across its edge. */
#include <sys/mman.h>
#include <unistd.h>

#include "report/analyze/prepare.h"
#include "report/read/kineto.h"
#include "report/write/exports.h"
#include "report/write/html.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void write_everything(struct profile *profile)
{
    static FILE *out;
    out = out ? out : fopen("/dev/null", "w");
    struct error error;
    profile_finish(profile);
    prepare_profile(profile, NULL, &error);
    if (!out || !export_trace(profile, out, &error) || !export_kernel_details(profile, out, &error) ||
        !export_nsys_csv(profile, out, &error) || !export_folded(profile, out, &error) ||
        !export_prometheus(profile, out, &error) || !export_sqlite(profile, out, &error))
        abort();
    html_write(profile, out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int descriptor = memfd_create("trace", 0);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    struct infile *input = write(descriptor, data, size) == (ssize_t)size ? infile_open(path) : NULL;
    if (!input)
        abort();
    struct profile *profile = profile_create();
    struct error error;
    /* Writing takes many times as long as reading, so most inputs are only read. */
    if (kineto_read(profile, path, input, 1 + size % 512, &error) && size % 8 == 0)
        write_everything(profile);
    profile_free(profile);
    infile_close(input);
    close(descriptor);
    return 0;
}
