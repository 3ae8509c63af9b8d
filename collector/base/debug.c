#include "collector/base/debug.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "collector/base/clock.h"

/* With these the log is at most 1 MB. */
#define LINES 2048
#define LINE_SIZE 508
#define LINES_OF_ONE_USE 128

_Atomic bool debug_on;

static struct line {
    _Atomic uint32_t length; /* set last */
    char text[LINE_SIZE];
} lines[LINES];
static _Atomic uint32_t taken;
static uint32_t written;

static void add_line(const char *topic, const char *text)
{
    if (taken >= LINES)
        return;
    uint32_t number = taken++;
    if (number >= LINES)
        return;
    if (number == LINES - 1)
        text = "the log is full";
    struct line *line = &lines[number];
    uint64_t now = clock_now();
    snprintf(line->text, LINE_SIZE, "%" PRIu64 ".%06" PRIu64 " %s: %s", now / 1000000000, now / 1000 % 1000000, topic,
             text);
    size_t length = strlen(line->text);
    /* Names come from the program, and a line stays one line. */
    for (size_t i = 0; i < length; i++)
        if ((unsigned char)line->text[i] < ' ' || line->text[i] == 127)
            line->text[i] = '?';
    line->text[length] = '\n';
    line->length = (uint32_t)length + 1;
}

void debug_add(_Atomic uint32_t *uses, const char *topic, const char *format, ...)
{
    if (*uses >= LINES_OF_ONE_USE)
        return;
    int saved = errno;
    char text[LINE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    add_line(topic, text);
    if (++*uses == LINES_OF_ONE_USE)
        add_line(topic, "further lines like the last are left out");
    errno = saved;
}

static bool is_waiting(void)
{
    return written < LINES && lines[written].length;
}

void debug_write(const char *recording)
{
    if (!is_waiting())
        return;
    char path[PATH_MAX + 8];
    snprintf(path, sizeof path, "%s.log", recording);
    int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (file < 0)
        return;
    while (is_waiting() && write(file, lines[written].text, lines[written].length) > 0)
        written++;
    close(file);
}
