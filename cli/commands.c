#include "common/cli.h"

const struct cli_command *const cli_commands[] = {&record_command,
                                                  &report_command,
                                                  &annotate_command,
                                                  &diff_command,
                                                  &top_command,
                                                  &agent_command,
                                                  &labels_command,
                                                  &stat_command,
                                                  &list_command,
                                                  &doctor_command,
                                                  &symbolize_command,
                                                  &dump_command,
                                                  &script_command,
                                                  &name_command,
                                                  &evlist_command,
                                                  &buildid_list_command,
                                                  NULL};
