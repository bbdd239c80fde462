/* What the commands share: reading options, and speaking to the user. */
#ifndef CLI_COMMON_CLI_H
#define CLI_COMMON_CLI_H

#include <perflet/base.h>

#include <getopt.h>
#include <stdio.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum {
    EXIT_USAGE = 2,
    EXIT_CANNOT_RUN = 126, /* these two as in a shell */
    EXIT_NOT_FOUND = 127,
    EXIT_BY_SIGNAL = 128, /* plus its number */
};

/* Each gets the words from its own name on, and returns the exit status. */
struct cli_command {
    const char *name;
    const char *purpose;
    const char *help;
    int (*run)(int argc, char **argv);
};

extern const struct cli_command record_command, report_command, annotate_command, diff_command,
    top_command, stat_command, list_command, doctor_command, dump_command, script_command,
    symbolize_command, name_command, evlist_command, buildid_list_command, agent_command,
    labels_command;

/* Those that this program has, and then NULL. */
extern const struct cli_command *const cli_commands[];

/* One line on stderr, after "perflet: ". Control characters in it are made harmless. */
void cli_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Says the error with its remedy, and returns EXIT_FAILURE. */
int cli_fail(const struct perflet_error *error);

/* Says what is wrong with the command line, and exits. */
_Noreturn void cli_usage(const char *format, ...) __attribute__((format(printf, 1, 2)));

/*
 * getopt_long() that answers -h and --help, and exits on a mistake. `letters` starts with "+:h" or
 * ":h", and `options` has "help". It also answers those of perf's options that are in
 * perf_options.c but not among these.
 */
int cli_next_option(const struct cli_command *command, int argc, char **argv, const char *letters,
                    const struct option *options);

void cli_print_help(const struct cli_command *command);

/* These read the value of an option, whatever its letter case and spaces, or exit. */

/* The index in a list that ends with NULL. */
int cli_choice(const char *option, const char *text, const char *const *choices);
/* A whole number from 1 to `most`, perhaps with k, M or G for powers of `step`, 1000 or 1024. */
uint64_t cli_number(const char *option, const char *text, uint64_t step, uint64_t most);
/* A number from 0 to `most`, perhaps with `unit` after it. */
double cli_decimal(const char *option, const char *text, const char *unit, double most);

/* The path of a directory that exists. */
const char *cli_directory(const char *option, const char *path);

/* The recording to read: `given` by -i, or the one word that is left, or perf.data. */
const char *cli_input(const char *given, int argc, char **argv);

/* Appends to a list with commas, which is NULL or from an earlier call. The caller frees it. */
char *cli_join(const char *list, const char *item);

/* What a unit of size such as "K", "MB" or "GiB" stands for, in bytes; or 0 for other text. */
uint64_t cli_size_unit(const char *text);

/* Like strchr(), it returns a pointer into `text`. */
char *cli_skip_spaces(const char *text);

/* Without the white space around it, cut in place. */
char *cli_trim(char *text);

/* Writes a name with \xNN for each byte that is not plain text, or is among `also`. */
void cli_write_name(FILE *stream, const char *name, const char *also);

/* Writes a name as a JSON string. Bytes that are no UTF-8 become the text \xNN. */
void cli_write_json(FILE *stream, const char *name);

/* Reads a short file, such as a kernel setting, and returns `text`: empty if that fails. */
char *cli_read_file(const char *path, char *text, size_t capacity);

/* stdout for NULL or "-". Says why, and returns NULL, if the file cannot or must not be written. */
FILE *cli_open_output(const char *path);
FILE *cli_append_output(const char *path);

/* False, after saying why, if the way to a file leads through a link that another user planted. */
bool cli_check_directories(const char *path);

/* Installs the handler that keeps a mapped file which is cut short from ending the program. */
void cli_install_sigbus_guard(void);

/* Flushes stdout, or closes another stream. Returns the exit status, and says if writing failed. */
int cli_finish(FILE *stream);

/* Exits if memory ran out. */
void *cli_need(void *memory);

/* CLOCK_MONOTONIC, in seconds. */
double cli_now(void);

/* The columns of the terminal behind `stream`, or 0 if it is none. */
size_t cli_width(FILE *stream);

/* Whether `stream` is a terminal that has colours, and NO_COLOR does not forbid them. */
bool cli_has_color(FILE *stream);

#endif
