#include "top/screen.h"

#include "common/cli.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* The alternate screen, no cursor, and no wrapping of long lines; and back. */
#define ENTER "\033[?1049h\033[?25l\033[?7l"
#define LEAVE "\033[?7h\033[?25h\033[?1049l"

bool screen_is_possible(void)
{
    const char *terminal = getenv("TERM");
    return terminal && *terminal && strcmp(terminal, "dumb") != 0 &&
           tcgetpgrp(STDOUT_FILENO) == getpgrp();
}

void screen_open(struct screen *screen)
{
    static char buffer[1 << 16]; /* a picture in one write does not flicker */
    *screen = (struct screen){.keys_fd = -1};
    if (tcgetattr(STDIN_FILENO, &screen->first_mode) == 0) {
        struct termios mode = screen->first_mode;
        mode.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
        mode.c_cc[VMIN] = 1;
        mode.c_cc[VSUSP] = mode.c_cc[VQUIT] =
            _POSIX_VDISABLE; /* they would leave it in this mode */
        tcsetattr(STDIN_FILENO, TCSANOW, &mode);
        screen->keys_fd = STDIN_FILENO;
    }
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    fputs(ENTER, stdout);
    screen_measure(screen);
}

void screen_close(struct screen *screen)
{
    fputs(LEAVE, stdout);
    fflush(stdout);
    if (screen->keys_fd >= 0)
        tcsetattr(screen->keys_fd, TCSAFLUSH, &screen->first_mode);
}

bool screen_measure(struct screen *screen)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) < 0 || !size.ws_row || !size.ws_col)
        size = (struct winsize){.ws_row = 24, .ws_col = 80};
    bool has_changed = size.ws_row != screen->rows || size.ws_col != screen->columns;
    screen->rows = size.ws_row;
    screen->columns = size.ws_col;
    return has_changed;
}

void screen_put(const struct screen *screen, size_t row, const char *text, bool stands_out)
{
    if (row >= screen->rows)
        return;
    printf("\033[%zuH\033[2K", row + 1);
    if (stands_out)
        printf("\033[7m%*s\r", (int)screen->columns, "");
    size_t length = 0;
    for (size_t columns = 0; text[length]; length++)
        if ((text[length] & 0xc0) != 0x80 && columns++ == screen->columns)
            break;
    printf("%.*s%s", (int)length, text, stands_out ? "\033[m" : "");
}

/* What follows the escape and its [ or O. */
static int decode_sequence(const char *text, size_t length)
{
    static const struct {
        const char *text;
        int key;
    } known[] = {
        {"A", KEY_UP},   {"B", KEY_DOWN},  {"C", KEY_RIGHT},    {"D", KEY_LEFT},
        {"H", KEY_HOME}, {"1~", KEY_HOME}, {"5~", KEY_PAGE_UP}, {"6~", KEY_PAGE_DOWN},
        {"F", KEY_END},  {"4~", KEY_END},
    };
    for (size_t i = 0; i < COUNT(known); i++)
        if (strlen(known[i].text) == length && memcmp(known[i].text, text, length) == 0)
            return known[i].key;
    return 0;
}

int screen_key(struct screen *screen)
{
    char *typed = screen->typed;
    if (!*typed && poll(&(struct pollfd){screen->keys_fd, POLLIN, 0}, 1, 0) > 0) {
        ssize_t size = read(screen->keys_fd, typed, sizeof screen->typed - 1);
        typed[size > 0 ? size : 0] = '\0';
        screen->keys_fd = size > 0 ? screen->keys_fd : -1;
    }
    if (!*typed)
        return KEY_NONE;

    int key = (unsigned char)*typed;
    size_t length = 1;
    if (key == KEY_ESCAPE && (typed[1] == '[' || typed[1] == 'O')) {
        length = 2 + strspn(typed + 2, "0123456789;");
        length += typed[length] != '\0';
        key = decode_sequence(typed + 2, length - 2);
    }
    memmove(typed, typed + length, strlen(typed + length) + 1);
    return key;
}
