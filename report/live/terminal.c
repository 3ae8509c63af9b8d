#include "report/live/terminal.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "report/base/memory.h"

#define USUAL_ROWS 24
/* The second screen, no cursor and no wrapping; and back. */
#define ENTER "\033[?1049h\033[?25l\033[?7l"
#define LEAVE "\033[?7h\033[?25h\033[?1049l"

static const int handled[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH};
static volatile sig_atomic_t quit, suspend;
static struct termios saved;
static sigset_t unblocked;
static bool has_keys;

static void on_signal(int number)
{
    if (number == SIGTSTP)
        suspend = 1;
    else if (number != SIGWINCH)
        quit = 1;
}

static void enter(void)
{
    has_keys = tcgetattr(STDIN_FILENO, &saved) == 0;
    struct termios raw = saved;
    raw.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    raw.c_cc[VMIN] = 1;
    raw.c_cc[VTIME] = 0;
    if (has_keys)
        tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    fputs(ENTER, stdout);
}

void terminal_close(void)
{
    fputs(LEAVE, stdout);
    fflush(stdout);
    if (has_keys)
        tcsetattr(STDIN_FILENO, TCSANOW, &saved);
}

bool terminal_open(void)
{
    const char *kind = getenv("TERM");
    if (!isatty(STDOUT_FILENO) || (kind && strcmp(kind, "dumb") == 0))
        return false;
    /* Signals arrive only inside the wait, so none is missed just before it. */
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(handled); i++) {
        sigaddset(&set, handled[i]);
        sigaction(handled[i], &(struct sigaction){.sa_handler = on_signal}, NULL);
    }
    sigprocmask(SIG_BLOCK, &set, &unblocked);
    enter();
    return true;
}

size_t terminal_rows(void)
{
    struct winsize size;
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row ? size.ws_row : USUAL_ROWS;
}

void terminal_draw(const char *text, const char *footer)
{
    size_t rows = terminal_rows();
    for (size_t row = 1; row < rows; row++) {
        size_t length = strcspn(text, "\n");
        printf("\033[%zuH\033[K%.*s", row, (int)length, text);
        text += length + (text[length] == '\n');
    }
    printf("\033[%zuH\033[0m\033[K%s", rows, footer);
    fflush(stdout);
}

int terminal_wait(int milliseconds)
{
    struct pollfd keys = {.fd = has_keys ? STDIN_FILENO : -1, .events = POLLIN};
    int ready = ppoll(&keys, 1, &(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000L}, &unblocked);
    unsigned char key = 0;
    if (suspend) {
        suspend = 0;
        terminal_close();
        raise(SIGSTOP);
        enter();
    }
    if (quit || (ready > 0 && read(STDIN_FILENO, &key, 1) != 1))
        return TERMINAL_QUIT;
    if (ready > 0)
        return key;
    return ready ? TERMINAL_REDRAW : TERMINAL_TIMEOUT;
}
