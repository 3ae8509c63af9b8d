#include "report/read/infile.h"

#include <errno.h>
#include <iconv.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "report/base/files.h"
#include "report/base/progress.h"
#include "report/base/units.h"

#define PROGRESS_STEP (32 << 20)
#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"
#define LONGEST_CHARACTER 4

#define ZSTD_MAGIC "\x28\xb5\x2f\xfd"
#define PZSTD_MAGIC "\x50\x2a\x4d\x18" /* a frame to skip, with which pzstd begins */

struct zstd {
    ZSTD_DStream *stream; /* NULL unless the file is of that kind */
    ZSTD_inBuffer in;
    bool in_frame;
    char bytes[64 << 10];
};

struct infile {
    gzFile file; /* zlib hands on as it is what is not gzip */
    struct zstd zstd;
    char name[NAME_MAX + 1];
    uint64_t done;
    iconv_t from_utf16; /* NULL for UTF-8 */
    const char *fault;
    /* Read from the file, but not yet handed on. */
    size_t start, end;
    unsigned char ahead[4096];
};

static size_t read_gzip(struct infile *input, void *out, size_t room)
{
    int size = gzread(input->file, out, room < INT_MAX ? (unsigned)room : INT_MAX);
    if (size > 0)
        return (size_t)size;
    int code;
    gzerror(input->file, &code);
    if (code == Z_ERRNO)
        input->fault = strerror(errno);
    else if (code == Z_BUF_ERROR)
        input->fault = "the gzip data is cut short";
    else if (code != Z_OK)
        input->fault = "the gzip data is damaged";
    return 0;
}

static size_t read_zstd(struct infile *input, void *out, size_t room)
{
    struct zstd *zstd = &input->zstd;
    ZSTD_outBuffer to = {out, room, 0};
    while (to.pos < to.size && !input->fault) {
        if (zstd->in.pos == zstd->in.size)
            zstd->in = (ZSTD_inBuffer){zstd->bytes, read_gzip(input, zstd->bytes, sizeof zstd->bytes), 0};
        if (!zstd->in.size && !zstd->in_frame)
            break;
        size_t before = to.pos, wanted = ZSTD_decompressStream(zstd->stream, &to, &zstd->in);
        zstd->in_frame = wanted != 0;
        if (ZSTD_getErrorCode(wanted) == ZSTD_error_frameParameter_windowTooLarge)
            input->fault = "the zstd data needs a window of over 128 MiB; unpack it with `zstd -d --long=31`";
        else if (ZSTD_isError(wanted))
            input->fault = "the zstd data is damaged";
        else if (!zstd->in.size && zstd->in_frame && to.pos == before && !input->fault)
            input->fault = "the zstd data is cut short";
    }
    return to.pos;
}

static size_t read_file(struct infile *input, void *out, size_t room)
{
    if (input->fault)
        return 0;
    size_t size = input->zstd.stream ? read_zstd(input, out, room) : read_gzip(input, out, room);
    uint64_t before = input->done;
    input->done += size;
    if (input->done / PROGRESS_STEP != before / PROGRESS_STEP)
        progress_show("khook: %s read of %s", units_bytes(input->done).text, input->name);
    return size;
}

static void read_ahead(struct infile *input)
{
    input->end -= input->start;
    memmove(input->ahead, input->ahead + input->start, input->end);
    input->start = 0;
    input->end += read_file(input, input->ahead + input->end, sizeof input->ahead - input->end);
}

bool infile_starts_with(const struct infile *input, const char *bytes, size_t size)
{
    return input->end - input->start >= size && !memcmp(input->ahead + input->start, bytes, size);
}

/* What was read ahead is the start of the compressed data. */
static void begin_zstd(struct infile *input)
{
    struct zstd *zstd = &input->zstd;
    zstd->in = (ZSTD_inBuffer){memcpy(zstd->bytes, input->ahead, input->end), input->end, 0};
    zstd->stream = ZSTD_createDStream();
    if (!zstd->stream)
        input->fault = strerror(ENOMEM);
    input->end = 0;
    read_ahead(input);
}

static void convert_from(struct infile *input, const char *encoding)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter != -1) {
        input->from_utf16 = converter;
        return;
    }
    input->fault = "it is UTF-16, which this system's iconv cannot read; save it as UTF-8";
    input->start = input->end;
}

static void detect_encoding(struct infile *input)
{
    const unsigned char *head = input->ahead;
    if (infile_starts_with(input, "\xef\xbb\xbf", 3)) {
        input->start = 3;
    } else if (infile_starts_with(input, "\xff\xfe", 2) || infile_starts_with(input, "\xfe\xff", 2)) {
        input->start = 2;
        convert_from(input, head[0] == 0xff ? "UTF-16LE" : "UTF-16BE");
    } else if (input->end >= 4 && !head[0] == !head[2] && !head[1] == !head[3] && !head[0] != !head[1]) {
        /* With no mark, UTF-16 shows in the zero that goes with each ASCII character. */
        convert_from(input, head[0] ? "UTF-16LE" : "UTF-16BE");
    }
}

struct infile *infile_open(const char *path)
{
    struct infile *input = calloc(1, sizeof *input);
    if (!input)
        return NULL;
    input->file = gzopen(path, "rbe");
    if (!input->file) {
        free(input);
        return NULL;
    }
    snprintf(input->name, sizeof input->name, "%s", files_base_name(path));
    gzbuffer(input->file, 64 << 10);
    read_ahead(input);
    if (infile_starts_with(input, ZSTD_MAGIC, strlen(ZSTD_MAGIC)) ||
        infile_starts_with(input, PZSTD_MAGIC, strlen(PZSTD_MAGIC)))
        begin_zstd(input);
    detect_encoding(input);
    return input;
}

static size_t read_utf16(struct infile *input, char *out, size_t room)
{
    char *to = out;
    while (room >= LONGEST_CHARACTER) {
        if (input->end - input->start < LONGEST_CHARACTER)
            read_ahead(input);
        char *from = (char *)input->ahead + input->start;
        size_t offered = input->end - input->start, left = offered;
        if (offered < 2)
            break;
        iconv(input->from_utf16, &from, &left, &to, &room);
        /* Only half a surrogate pair stops it where there is room. */
        if (left == offered) {
            to = mempcpy(to, REPLACEMENT_CHARACTER, strlen(REPLACEMENT_CHARACTER));
            room -= strlen(REPLACEMENT_CHARACTER);
            left -= 2;
        }
        input->start += offered - left;
    }
    return (size_t)(to - out);
}

size_t infile_read(struct infile *input, char *out, size_t room)
{
    if (input->from_utf16)
        return read_utf16(input, out, room);
    size_t size = input->end - input->start;
    if (!size)
        return read_file(input, out, room);
    size = size < room ? size : room;
    memcpy(out, input->ahead + input->start, size);
    input->start += size;
    return size;
}

bool infile_is_plain(const struct infile *input)
{
    return gzdirect(input->file) && !input->zstd.stream;
}

const char *infile_fault(const struct infile *input)
{
    return input->fault;
}

void infile_close(struct infile *input)
{
    progress_clear();
    if (!input)
        return;
    if (input->from_utf16)
        iconv_close(input->from_utf16);
    ZSTD_freeDStream(input->zstd.stream);
    gzclose(input->file);
    free(input);
}
