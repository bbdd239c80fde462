#include "report/analysis.h"

#include "common/progress.h"
#include "report/time_range.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    TERMINAL_ROWS = 10, /* of each table */
};

static const char *const remedies[] = {
    [PERFLET_ANALYSIS_BRANCHES] = "record with -b, on a processor that has them",
    [PERFLET_ANALYSIS_MEMORY] = "record with --mem, or with -d -e page-faults",
    [PERFLET_ANALYSIS_LLVM_SAMPLE] = NULL,
};

static int analyze(struct viewing *viewing, FILE *stream)
{
    enum perflet_analysis analysis = viewing->analysis;
    struct perflet_error error;
    progress_begin("reading", viewing->input);
    int result = viewing->time_range ? time_range_apply(viewing->time_range, viewing->input,
                                                        &viewing->profile, &error)
                                     : 0;
    if (result == 0)
        result = perflet_recording_analyze(viewing->input, analysis, &viewing->profile,
                                           &viewing->report, stream, &error);
    progress_end();
    if (result == -ENODATA && remedies[analysis])
        snprintf(error.remedy, sizeof error.remedy, "%s", remedies[analysis]);
    return result < 0 ? viewing_refuse(&error) : EXIT_SUCCESS;
}

/* The output is opened last, so that a failure leaves an earlier file as it was. */
int analysis_run(struct viewing *viewing)
{
    struct perflet_report_options *report = &viewing->report;
    report->notice = viewing_say_notice;
    report->width = viewing->output ? 0 : cli_width(stdout);
    if (!viewing->limit_given) {
        report->least_percent = USUAL_LEAST_PERCENT;
        report->most_rows = !viewing->output && isatty(STDOUT_FILENO) ? TERMINAL_ROWS : 0;
    }

    char *text = NULL;
    size_t size = 0;
    FILE *memory = cli_need(open_memstream(&text, &size));
    int status = analyze(viewing, memory);
    fclose(memory);
    FILE *stream = status == EXIT_SUCCESS ? cli_open_output(viewing->output) : NULL;
    if (stream)
        fwrite(text, 1, size, stream);
    free(text);
    viewing_free(viewing);
    return stream ? cli_finish(stream) : status ?: EXIT_FAILURE;
}
