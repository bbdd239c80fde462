/* The commands of perflet-small, which links this in place of ../commands.c. */
#include "common/cli.h"

const struct cli_command *const cli_commands[] = {&record_command, &stat_command, &list_command,
                                                  &doctor_command, NULL};
