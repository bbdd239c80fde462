/* The whole terminal, for a view that is drawn again and again, and the keys pressed in it. */
#ifndef CLI_TOP_SCREEN_H
#define CLI_TOP_SCREEN_H

#include <stdbool.h>
#include <stddef.h>
#include <termios.h>

/* Any other key is its character. */
enum {
    KEY_NONE = 256,
    KEY_UP,
    KEY_DOWN,
    KEY_LEFT,
    KEY_RIGHT,
    KEY_PAGE_UP,
    KEY_PAGE_DOWN,
    KEY_HOME,
    KEY_END,
    KEY_ESCAPE = '\033',
};

struct screen {
    size_t rows, columns;
    int keys_fd; /* -1 if there is no keyboard */
    struct termios first_mode;
    char typed[64];
};

/* Whether stdout is a terminal that can do this, and perflet is in its foreground. */
bool screen_is_possible(void);

void screen_open(struct screen *screen);

/* Brings back what the terminal showed before. */
void screen_close(struct screen *screen);

/* Reads the size. True if it has changed. */
bool screen_measure(struct screen *screen);

/* Replaces a row, counted from 0, with harmless text. What does not fit is cut off. */
void screen_put(const struct screen *screen, size_t row, const char *text, bool stands_out);

/* The next key, without waiting for one. */
int screen_key(struct screen *screen);

#endif
