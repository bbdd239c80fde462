#include "common/cli.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static void print_help(FILE *stream)
{
    fputs("Usage: perflet COMMAND [OPTIONS]\n"
          "\n"
          "Shows where a program spends its time, with whole, named stacks.\n"
          "\n",
          stream);
    for (size_t i = 0; cli_commands[i]; i++)
        fprintf(stream, "  %-13s %s\n", cli_commands[i]->name, cli_commands[i]->purpose);
    fputs("\n"
          "Example:\n"
          "  perflet record -- ./program --its-options\n"
          "  perflet report\n"
          "\n"
          "'perflet COMMAND --help' lists a command's options; 'perflet --version' gives the "
          "version.\n",
          stream);
}

static const struct cli_command *find_command(const char *name)
{
    for (size_t i = 0; cli_commands[i]; i++)
        if (strcasecmp(cli_commands[i]->name, name) == 0)
            return cli_commands[i];
    cli_usage("there is no command '%s'; see 'perflet --help'", name);
}

int main(int argc, char **argv)
{
    setvbuf(stderr, NULL, _IOLBF, 0); /* a message is one write, whatever else prints there */
#ifdef M_TRIM_THRESHOLD
    /* Memory that is given back to the kernel soon has to be faulted in again. */
    mallopt(M_MMAP_THRESHOLD, 8 << 20);
    mallopt(M_TRIM_THRESHOLD, 16 << 20);
#endif
    cli_install_sigbus_guard();
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    const char *word = cli_trim(argv[1]);
    if (strcmp(word, "--version") == 0 || strcmp(word, "-v") == 0 || strcmp(word, "version") == 0)
        printf("perflet %s\n", perflet_version());
    else if (strcmp(word, "help") == 0 && argc > 2)
        cli_print_help(find_command(argv[2]));
    else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0)
        print_help(stdout);
    else
        return find_command(word)->run(argc - 1, argv + 1);
    return EXIT_SUCCESS;
}
