/* Reads a command's options: its own, their abbreviations, and those of perf that it lacks. */
#include "common/cli.h"
#include "common/perf_options.h"

#include <stdlib.h>
#include <string.h>

#define FILTERS "comm comms focus ignore percent-limit no-inline exact debug-dir "
#define VIEWING FILTERS "output event time pid tid symfs "
#define TARGETS "pid tid all-cpus cpu cgroup duration "

enum {
    OPTION_HELP_PERF = 1 << 16,
    FIRST_PERF_OPTION,
    HELP_WIDTH = 96,
};

/* Whatever abbreviated one of these in release 0.1 still does, whichever options were added. */
static const struct {
    const char *command, *names;
} released[] = {
    {"record",
     TARGETS "output event freq count call-graph mmap-pages debug-dir intr-regs user-regs "
             "off-cpu keep-stacks open unwinders compress quiet help"},
    {"report", VIEWING "input sort format callers callees function lines weight source-dir "
                       "no-source stdio help"},
    {"annotate", VIEWING "input symbol asm source-dir stdio help"},
    {"diff", VIEWING "format fail-above shares sort help"},
    {"top", FILTERS TARGETS "event freq delay window sort help"},
    {"stat", TARGETS "event detailed repeat interval-print per-thread per-cpu no-aggr "
                     "field-separator json output help"},
    {"script", "input fields hide-call-graph force symfs debug-dir inline no-inline ns max-stack "
               "header help"},
    {"list", "all details help"},
    {"dump", "input json attrs help"},
    {"symbolize", "exe addresses debug-dir help"},
};

struct perf_option {
    char *name; /* with its dashes */
    const struct perf_options *row;
};

/* All that getopt_long() is told for one command. */
struct syntax {
    char letters[256];
    struct option *options;
    size_t option_count;
    struct perf_option *perfs;
    size_t perf_count;
};

/* Moves `*text` to its next word, and returns that word's length: 0 at the end. */
static size_t next_word(const char **text, size_t previous_length)
{
    *text += previous_length;
    *text += strspn(*text, " ");
    return strcspn(*text, " ");
}

static bool has_word(const char *list, const char *word)
{
    for (size_t length = 0; (length = next_word(&list, length));)
        if (length == strlen(word) && strncmp(list, word, length) == 0)
            return true;
    return false;
}

static const struct option *find_option(const struct syntax *syntax, const char *name)
{
    for (size_t i = 0; i < syntax->option_count; i++)
        if (strcmp(syntax->options[i].name, name) == 0)
            return &syntax->options[i];
    return NULL;
}

/* Of two with one name, getopt_long() takes the first. */
static void add_option(struct syntax *syntax, struct option option)
{
    syntax->options =
        cli_need(reallocarray(syntax->options, syntax->option_count + 2, sizeof option));
    syntax->options[syntax->option_count++] = option;
    syntax->options[syntax->option_count] = (struct option){0};
}

static bool is_ambiguous(const struct option *option, size_t length, const struct option *own,
                         const char *names)
{
    for (; own->name; own++)
        if (own->val != option->val && strncmp(own->name, option->name, length) == 0 &&
            has_word(names, own->name))
            return true;
    return false;
}

/* An option that has taken over an abbreviation must itself tell which is meant, as --keep does. */
static bool is_whole_name(const char *name, size_t length, const struct option *own)
{
    for (; own->name; own++)
        if (strlen(own->name) == length && strncmp(own->name, name, length) == 0)
            return true;
    return false;
}

static void add_abbreviations(struct syntax *syntax, const struct option *own, const char *names)
{
    for (const struct option *option = own; option->name; option++) {
        size_t length = has_word(names, option->name) ? strlen(option->name) : 1;
        while (--length && !is_ambiguous(option, length, own, names))
            if (!is_whole_name(option->name, length, own))
                add_option(syntax, (struct option){cli_need(strndup(option->name, length)),
                                                   option->has_arg, NULL, option->val});
    }
}

static void add_perf_option(struct syntax *syntax, const struct perf_options *row, const char *word,
                            size_t length)
{
    int argument = word[length - 1] == '='   ? required_argument
                   : word[length - 1] == ']' ? optional_argument
                                             : no_argument;
    char *name = cli_need(strndup(word, strcspn(word, " =[")));
    bool is_long = name[1] == '-';
    if (is_long ? find_option(syntax, name + 2) != NULL
                : strchr(syntax->letters, name[1]) != NULL) {
        free(name);
        return;
    }
    size_t used = strlen(syntax->letters);
    if (is_long)
        add_option(syntax,
                   (struct option){name + 2, row->is_accepted ? argument : optional_argument, NULL,
                                   FIRST_PERF_OPTION + (int)syntax->perf_count});
    else
        snprintf(syntax->letters + used, sizeof syntax->letters - used, "%c%s", name[1],
                 argument == required_argument ? ":" : "");
    syntax->perfs =
        cli_need(reallocarray(syntax->perfs, syntax->perf_count + 1, sizeof *syntax->perfs));
    syntax->perfs[syntax->perf_count++] = (struct perf_option){name, row};
}

static void build_syntax(struct syntax *syntax, const char *command, const char *letters,
                         const struct option *own)
{
    snprintf(syntax->letters, sizeof syntax->letters, "%s", letters);
    for (size_t i = 0; i < COUNT(released); i++)
        if (strcmp(released[i].command, command) == 0)
            add_abbreviations(syntax, own, released[i].names);
    for (; own->name; own++)
        add_option(syntax, *own);
    for (const struct perf_options *row = perf_options; row->commands; row++) {
        const char *word = has_word(row->commands, command) ? row->spellings : "";
        for (size_t length = 0; (length = next_word(&word, length));)
            add_perf_option(syntax, row, word, length);
    }
    if (syntax->perf_count)
        add_option(syntax, (struct option){"help-perf", no_argument, NULL, OPTION_HELP_PERF});
}

static void list_perf_options(const struct syntax *syntax, bool accepted)
{
    printf("Options of perf that are %s:\n", accepted ? "accepted and ignored" : "refused");
    size_t column = 0;
    for (size_t i = 0; i < syntax->perf_count; i++) {
        const struct perf_option *option = &syntax->perfs[i];
        if (option->row->is_accepted != accepted)
            continue;
        if (column + strlen(option->name) >= HELP_WIDTH) {
            putchar('\n');
            column = 0;
        }
        column += (size_t)printf(column ? " %s" : "  %s", option->name);
        if (i + 1 == syntax->perf_count ||
            strcmp(option[1].row->reason, option->row->reason) != 0) {
            printf("\n      %s\n", option->row->reason);
            column = 0;
        }
    }
}

void cli_print_help(const struct cli_command *command)
{
    fputs(command->help, stdout);
    for (const struct perf_options *row = perf_options; row->commands; row++) {
        if (has_word(row->commands, command->name)) {
            puts("\n--help-perf lists perf's other options, and what to use instead.");
            return;
        }
    }
}

static const struct perf_option *find_perf_option(const struct syntax *syntax, int option)
{
    for (size_t i = 0; i < syntax->perf_count; i++)
        if (option == FIRST_PERF_OPTION + (int)i ||
            (option != '-' && option == syntax->perfs[i].name[1]))
            return &syntax->perfs[i];
    return NULL;
}

static _Noreturn void refuse_unknown(const struct syntax *syntax, const char *command,
                                     const char *word)
{
    if (strncmp(word, "--", 2) != 0 || (optopt && !strchr(word, '=')))
        cli_usage("%s has no option -%c; see 'perflet %s --help'", command, optopt, command);
    int length = (int)strcspn(word, "=");
    if (optopt)
        cli_usage("%.*s takes no value", length, word);
    for (size_t i = 0; i < syntax->option_count; i++)
        if (length > 2 && strncmp(syntax->options[i].name, word + 2, (size_t)length - 2) == 0)
            cli_usage("%.*s is short for several options; see 'perflet %s --help'", length, word,
                      command);
    cli_usage("%s has no option %s; see 'perflet %s --help'", command, word, command);
}

int cli_next_option(const struct cli_command *command, int argc, char **argv, const char *letters,
                    const struct option *options)
{
    static struct syntax syntax; /* a process runs one command */
    if (!syntax.options)
        build_syntax(&syntax, command->name, letters, options);

    int option;
    const struct perf_option *perfs;
    do {
        option = getopt_long(argc, argv, syntax.letters, syntax.options, NULL);
        perfs = find_perf_option(&syntax, option);
    } while (perfs && perfs->row->is_accepted);

    if (perfs)
        cli_usage("%s does not have perf's %s: %s", command->name, perfs->name, perfs->row->reason);
    if (option == ':')
        cli_usage("%s needs a value", argv[optind - 1]);
    if (option == '?')
        refuse_unknown(&syntax, command->name, argv[optind - 1]);
    if (option == 'h') {
        cli_print_help(command);
    } else if (option == OPTION_HELP_PERF) {
        list_perf_options(&syntax, true);
        putchar('\n');
        list_perf_options(&syntax, false);
    } else {
        return option;
    }
    exit(cli_finish(stdout));
}
