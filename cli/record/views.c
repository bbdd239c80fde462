#include "record/views.h"

#include "report/sampled_events.h"
#include "report/view_options.h"

#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PATIENCE_MS = 1000, /* a browser that runs this long is taken to have started */
    LOOK_MS = 10,
    SUMMARY_ROWS = 5,
    SUMMARY_EVENTS = 4,
    SUMMARY_WIDTH = 120, /* where stderr is no terminal */
};

const char record_next_step[] = "next, run: perflet report";

void record_show_summary(struct perflet_profile *profile)
{
    struct perflet_report_options options = {
        .size = sizeof options,
        .most_rows = SUMMARY_ROWS,
        .width = cli_width(stderr) ? cli_width(stderr) : SUMMARY_WIDTH,
        .notice = viewing_say_notice,
    };
    size_t shown = 0;
    for (size_t i = 0; shown < SUMMARY_EVENTS && perflet_profile_summary(profile, i); i++) {
        struct sampled_event event = sampled_event_at(profile, i);
        /* Wakers make sense only beside their waits, which takes a profile with times. */
        bool is_news = event.samples || strcmp(event.name, PERFLET_LIVE_EVENT) == 0;
        if (i && (!is_news || strcmp(event.name, PERFLET_WAKER_EVENT) == 0))
            continue;
        options.event = event.name;
        fputc('\n', stderr);
        perflet_report_write(profile, &options, stderr, NULL);
        shown++;
    }
    fputc('\n', stderr);
}

/* BROWSER is a list of commands with colons between them, in which %s stands for the page. */
static const char script[] =
    "set -f; list=${BROWSER:-xdg-open}:\n"
    "while [ -n \"$list\" ]; do\n"
    "    line=${list%%:*} list=${list#*:}\n"
    "    case $line in *%s*) line=\"${line%%%s*}\\\"\\$1\\\"${line#*%s}\" ;;\n"
    "    *) line=\"$line \\\"\\$1\\\"\" ;; esac\n"
    "    eval \"$line\" && exit\n"
    "done\n"
    "exit 1";

static bool start_browser(char *page)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    for (int fd = 0; fd < 3; fd++)
        posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    pid_t pid;
    char *words[] = {"sh", "-c", (char *)script, "sh", page, NULL};
    int status = posix_spawn(&pid, "/bin/sh", &actions, &attributes, words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);

    for (int waited = 0; !status && waited < PATIENCE_MS && !waitpid(pid, &status, WNOHANG);
         waited += LOOK_MS)
        usleep(LOOK_MS * 1000);
    return status == 0;
}

int record_show_page(const char *recording, bool is_quiet)
{
    const char *ending = strrchr(recording, '.');
    size_t stem =
        ending && strcmp(ending, ".data") == 0 ? (size_t)(ending - recording) : strlen(recording);
    char page[PATH_MAX + sizeof ".html"];
    snprintf(page, sizeof page, "%.*s.html", (int)stem, recording);

    struct viewing viewing = viewing_defaults();
    viewing.output = page;
    viewing.report.format = PERFLET_REPORT_HTML;
    struct perflet_profile *profile = viewing_read(&viewing, recording);
    int status = profile ? viewing_write(&viewing, profile) : EXIT_FAILURE;
    perflet_profile_close(profile);

    char whole_path[PATH_MAX];
    if (status == 0 && (!realpath(page, whole_path) || !start_browser(whole_path)))
        cli_say("wrote %s, but no browser started: open it yourself, or set BROWSER", page);
    else if (status == 0 && !is_quiet)
        cli_say("wrote %s, and opened it", page);
    return status;
}
