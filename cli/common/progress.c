#include "common/progress.h"

#include "common/cli.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    PATIENCE_MS = 1000,
    REFRESH_MS = 200,
    USUAL_WIDTH = 80,
};

/* A thread keeps the line, because much of the work is in calls that tell nothing. */
static struct {
    pthread_mutex_t lock;
    pthread_cond_t ended;
    pthread_t thread;
    bool is_running;
    const char *verb, *object;
    char note[64];
} progress = {.lock = PTHREAD_MUTEX_INITIALIZER, .ended = PTHREAD_COND_INITIALIZER};

static void show(double seconds)
{
    char line[256];
    snprintf(line, sizeof line, "perflet: %s %s: %s%s%.0f s", progress.verb, progress.object,
             progress.note, *progress.note ? ", " : "", seconds);
    size_t width = cli_width(stderr) ? cli_width(stderr) : USUAL_WIDTH;
    if (width <= sizeof line)
        line[width - 1] = '\0';
    fprintf(stderr, "\r%.*s\033[K", (int)perflet_text_plain_length(line), line);
    fflush(stderr);
}

/* False once the work has ended. */
static bool wait_for(long milliseconds)
{
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    long long nanoseconds = until.tv_nsec + milliseconds * 1000000LL;
    until.tv_sec += (time_t)(nanoseconds / 1000000000);
    until.tv_nsec = (long)(nanoseconds % 1000000000);
    while (progress.is_running &&
           pthread_cond_timedwait(&progress.ended, &progress.lock, &until) == 0)
        ;
    return progress.is_running;
}

static void *keep_line(void *unused)
{
    double began = cli_now();
    bool was_shown = false;
    pthread_mutex_lock(&progress.lock);
    for (; wait_for(was_shown ? REFRESH_MS : PATIENCE_MS); was_shown = true)
        show(cli_now() - began);
    pthread_mutex_unlock(&progress.lock);
    if (was_shown) {
        fputs("\r\033[K", stderr);
        fflush(stderr);
    }
    return unused;
}

void progress_begin(const char *verb, const char *object)
{
    const char *terminal = getenv("TERM");
    if (!isatty(STDERR_FILENO) || (terminal && strcmp(terminal, "dumb") == 0))
        return;
    progress.verb = verb;
    progress.object = object;
    *progress.note = '\0';
    progress.is_running = true;
    if (pthread_create(&progress.thread, NULL, keep_line, NULL) != 0)
        progress.is_running = false;
}

void progress_note(const char *text, void *unused)
{
    (void)unused;
    pthread_mutex_lock(&progress.lock);
    snprintf(progress.note, sizeof progress.note, "%s", text);
    pthread_mutex_unlock(&progress.lock);
}

void progress_end(void)
{
    if (!progress.is_running)
        return;
    pthread_mutex_lock(&progress.lock);
    progress.is_running = false;
    pthread_cond_signal(&progress.ended);
    pthread_mutex_unlock(&progress.lock);
    pthread_join(progress.thread, NULL);
}
