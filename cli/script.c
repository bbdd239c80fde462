#include "cli.h"

static int run(int argc, char **argv)
{
    (void)argc;
    cli_usage("%s is not built yet", argv[0]);
}

const struct cli_command script_command = {"script", "print each sample, as perf script does", "",
                                           run};
