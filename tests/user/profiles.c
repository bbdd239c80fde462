/* Prints the folded stacks of the command in its arguments. This is both C and C++. */
#include <perflet/recorder.h>
#include <perflet/report.h>

int main(int argc, char **argv)
{
    static struct perflet_recorder_options recording;
    static struct perflet_report_options report;
    recording.size = sizeof recording;
    report.size = sizeof report;
    report.format = PERFLET_REPORT_FOLDED;

    struct perflet_error error = {0, "there is no command", ""};
    struct perflet_recorder *recorder = NULL;
    struct perflet_profile *profile = NULL;
    bool failed = argc < 2 || perflet_command_open(argv + 1, &recording.command, &error) < 0 ||
                  perflet_recorder_open(&recording, &recorder, &error) < 0 ||
                  perflet_recorder_start(recorder, &error) < 0 ||
                  perflet_command_wait(recording.command, -1, NULL, &error) < 0 ||
                  perflet_recorder_finish(recorder, &profile, &error) < 0 ||
                  perflet_report_write(profile, &report, stdout, &error) < 0;
    if (failed)
        fprintf(stderr, "%s\n", error.message);
    perflet_profile_close(profile);
    perflet_recorder_close(recorder);
    perflet_command_close(recording.command);
    return failed;
}
