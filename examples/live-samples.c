/* Runs a command, and prints the named stack of each sample while the command is still running. */
#include <perflet/recorder.h>

#include <err.h>
#include <errno.h>
#include <stdio.h>

static void print_sample(const struct perflet_named_sample *sample)
{
    printf("%s:", sample->comm);
    for (size_t i = 0; i < sample->depth; i++)
        for (const struct perflet_frame *frame = sample->stack[i]->frame; frame;
             frame = frame->inlined_into)
            printf(" %.*s%s", (int)perflet_text_plain_length(frame->function), frame->function,
                   i < sample->exact_depth ? "" : "?");
    puts(sample->truncation ? " ..." : "");
}

int main(int argc, char **argv)
{
    struct perflet_error error;
    struct perflet_recorder *recorder;
    struct perflet_recorder_options options = {
        .size = sizeof options, .frequency = 99, .flags = PERFLET_RECORDER_LIVE};
    if (argc < 2)
        errx(2, "give a command to run");
    if (perflet_command_open(argv + 1, &options.command, &error) < 0 ||
        perflet_recorder_open(&options, &recorder, &error) < 0 ||
        perflet_recorder_start(recorder, &error) < 0)
        errx(1, "%s; %s", error.message, error.remedy);

    const struct perflet_named_sample *sample;
    bool is_running = true;
    for (int result; (result = perflet_recorder_next(recorder, 100, &sample, &error)) != 0;) {
        if (result > 0)
            print_sample(sample);
        else if (result != -EAGAIN)
            errx(1, "%s", error.message);
        if (is_running && perflet_command_wait(options.command, 0, NULL, &error) != 0) {
            is_running = false;
            if (perflet_recorder_finish(recorder, NULL, &error) < 0)
                errx(1, "%s", error.message);
        }
    }

    for (size_t i = 0; perflet_recorder_notice(recorder, i); i++)
        warnx("%s", perflet_recorder_notice(recorder, i));
    perflet_recorder_close(recorder);
    perflet_command_close(options.command);
    return 0;
}
