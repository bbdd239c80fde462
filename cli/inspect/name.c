#include "common/advice.h"
#include "common/cli.h"
#include "common/progress.h"

#include <perflet/profile.h>

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>

enum {
    OPTION_DEBUG_DIR = 256,
    OPTION_SYMFS,
};

static const char help[] =
    "Usage: perflet name [OPTIONS] [FILE]\n"
    "\n"
    "Looks up the names that a recording lacks, and stores them in it. Use it after installing\n"
    "debug files or writing a perf map, before those go away or the recording is copied "
    "elsewhere.\n"
    "\n"
    "  -i, --input FILE       the recording (perf.data)\n"
    "      --debug-dir DIRS   look here too for separate debug files; colons separate\n"
    "      --symfs DIR        look for the recorded machine's files under this directory\n"
    "\n"
    "Example:\n"
    "  perflet name perf.data --debug-dir build/debug\n";

static void say_result(const char *path, struct perflet_profile *profile)
{
    uint64_t samples = 0;
    uint64_t named = 0;
    const struct perflet_stack *stack;
    for (size_t i = 0; (stack = perflet_profile_stack(profile, i)); i++) {
        samples += stack->samples;
        if (stack->frame_count && !(stack->frames[0]->flags & PERFLET_FRAME_UNNAMED))
            named += stack->samples;
    }
    for (size_t i = 0; perflet_profile_notice(profile, i); i++)
        cli_say_notice(NULL, perflet_profile_notice(profile, i));
    cli_say("%s now names the function of %" PRIu64 " of its %" PRIu64 " samples", path, named,
            samples);
}

static int run(int argc, char **argv)
{
    static const struct option known[] = {
        {"input", required_argument, NULL, 'i'},
        {"debug-dir", required_argument, NULL, OPTION_DEBUG_DIR},
        {"symfs", required_argument, NULL, OPTION_SYMFS},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct perflet_profile_options options = {.size = sizeof options, .progress = progress_note};
    const char *path = NULL;
    for (int option; (option = cli_next_option(&name_command, argc, argv, ":hi:", known)) >= 0;) {
        if (option == 'i')
            path = optarg;
        else if (option == OPTION_DEBUG_DIR)
            options.debug_directories = optarg;
        else
            options.root_directory = cli_directory("--symfs", optarg);
    }
    path = cli_input(path, argc, argv);
    if (!cli_check_directories(path))
        return EXIT_FAILURE;

    struct perflet_error error;
    struct perflet_profile *profile;
    signal(SIGXFSZ, SIG_IGN); /* so that the unfinished copy is removed */
    progress_begin("looking up the names in", path);
    int result = perflet_recording_name(path, &options, &profile, &error);
    progress_end();
    if (result < 0)
        return cli_fail(&error);
    say_result(path, profile);
    perflet_profile_close(profile);
    return EXIT_SUCCESS;
}

const struct cli_command name_command = {"name", "store the names that a recording lacks", help,
                                         run};
