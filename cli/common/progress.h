/* A line on stderr about work that has taken over a second, if stderr is a terminal. */
#ifndef CLI_COMMON_PROGRESS_H
#define CLI_COMMON_PROGRESS_H

/* `verb` and `object`, such as "reading" and a file's name, must last until the end. */
void progress_begin(const char *verb, const char *object);

/* Says how far it has come. It fits the `progress` of a profile's options. */
void progress_note(const char *text, void *unused);

/* Takes the line away again. */
void progress_end(void);

#endif
