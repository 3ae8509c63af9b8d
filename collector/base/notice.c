#include "collector/base/notice.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "collector/base/clock.h"
#include "collector/base/debug.h"
#include "collector/base/define.h"
#include "collector/base/limits.h"

#define LINE_SIZE 512

static struct {
    _Atomic bool waiting;
    char text[LINE_SIZE];
} lines[LIMIT_NOTICES + 1];

static struct stat first_stderr;
static bool had_stderr;
static _Atomic int kept_stderr = -1;

void notice_note_stderr(void)
{
    had_stderr = fstat(STDERR_FILENO, &first_stderr) == 0;
}

static bool is_safe(int descriptor, struct stat *status)
{
    if (descriptor < 0 || fstat(descriptor, status) != 0)
        return false;
    return (had_stderr && status->st_dev == first_stderr.st_dev && status->st_ino == first_stderr.st_ino) ||
           isatty(descriptor);
}

void notice_keep_stderr(void)
{
    struct stat status;
    if (is_safe(STDERR_FILENO, &status))
        kept_stderr = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

int notice_stderr(struct stat *status)
{
    if (is_safe(STDERR_FILENO, status))
        return STDERR_FILENO;
    if (is_safe(kept_stderr, status))
        return kept_stderr;
    return -1;
}

void notice_tell(const char *format, ...)
{
    int saved = errno;
    char text[LINE_SIZE] = "";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (char *c = text; *c; c++)
        if ((unsigned char)*c < ' ' || *c == 127)
            *c = '?';
    struct format_notice body = {clock_now()};
    struct iovec parts[] = {{&body, sizeof body}, {text, strlen(text)}};
    bool added = false;
    uint32_t number = define_add(FORMAT_NOTICE, hash_bytes(0, text, parts[1].iov_len), parts, 2, &added);
    if (added) {
        DEBUG("notice", "%s", text);
        memcpy(lines[number].text, text, sizeof text);
        lines[number].waiting = true;
    }
    errno = saved;
}

/* A full pipe must not hold up the recording. */
static bool has_room(int descriptor)
{
    struct pollfd error = {descriptor, POLLOUT, 0};
    return poll(&error, 1, 0) == 1 && error.revents == POLLOUT;
}

void notice_print(void)
{
    for (size_t i = 1; i <= LIMIT_NOTICES; i++) {
        struct stat status;
        char line[LINE_SIZE + 16];
        if (!lines[i].waiting)
            continue;
        int descriptor = notice_stderr(&status);
        if (descriptor < 0 || !has_room(descriptor) || !atomic_exchange(&lines[i].waiting, false))
            continue;
        int length = snprintf(line, sizeof line, "khook: %s\n", lines[i].text);
        if (write(descriptor, line, (size_t)length) < 0)
            return;
    }
}
