#include "report/read/import.h"

#include <errno.h>
#include <unistd.h>

#include "report/base/files.h"
#include "report/read/kineto.h"
#include "report/read/nsys.h"

#define SQLITE_MAGIC "SQLite format 3"
#define NSYS_MAGIC "NVIDIA Tegra"

static bool copy_to(FILE *out, struct infile *input)
{
    char block[1 << 16];
    for (size_t size; (size = infile_read(input, block, sizeof block));)
        if (fwrite(block, 1, size, out) != size)
            return false;
    return fflush(out) == 0;
}

/* SQLite needs a plain file, and an export may be larger than memory. */
static bool read_unpacked(struct profile *profile, const char *path, struct infile *input, struct error *error)
{
    const char *folder = getenv("TMPDIR");
    if (!folder || !*folder)
        folder = "/tmp";
    char *copy = memory_format("%s/khook-XXXXXX", folder);
    int descriptor = mkstemp(copy);
    FILE *out = NULL;
    if (descriptor >= 0)
        out = fdopen(descriptor, "w");
    bool done;
    if (!out || !copy_to(out, input))
        done = error_set(error, "cannot unpack %s into %s: %s; set TMPDIR to a folder with room", path, folder,
                         strerror(errno));
    else if (infile_fault(input))
        done = error_set(error, "cannot unpack %s: %s", path, infile_fault(input));
    else
        done = nsys_read(profile, path, copy, error);
    if (descriptor >= 0)
        unlink(copy);
    if (out)
        fclose(out);
    free(copy);
    return done;
}

bool import_read(struct profile *profile, const char *path, struct error *error)
{
    struct infile *input = infile_open(path);
    if (!input)
        return error_set(error, "cannot open %s: %s", path, strerror(errno));
    bool done;
    bool is_database = infile_starts_with(input, SQLITE_MAGIC, sizeof SQLITE_MAGIC);
    if (is_database && infile_is_plain(input))
        done = nsys_read(profile, path, path, error);
    else if (is_database)
        done = read_unpacked(profile, path, input, error);
    else if (infile_starts_with(input, NSYS_MAGIC, strlen(NSYS_MAGIC)) || files_has_suffix(path, ".nsys-rep") ||
             files_has_suffix(path, ".qdrep"))
        done = error_set(error, "%s is in Nsight Systems' own format: convert it with `nsys export --type sqlite %s`",
                         path, path);
    else
        done = kineto_read(profile, path, input, 0, error);
    infile_close(input);
    return done;
}
