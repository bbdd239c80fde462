/* The libraries never name the program's options. This adds the one that helps. */
#ifndef CLI_COMMON_ADVICE_H
#define CLI_COMMON_ADVICE_H

/* What to append to a notice or a remedy, such as " (--off-cpu)"; "" for most. */
const char *cli_advice(const char *text);

/* Says a notice with its advice. `path` is the recording's, or NULL if there is only one. */
void cli_say_notice(const char *path, const char *notice);

#endif
