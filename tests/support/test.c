#include "test.h"

#include <linux/perf_event.h>
#include <regex.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

struct perflet_error error;

char *output_of_words(const char *const *words)
{
    struct process process = finish(start_words(NULL, words));
    expect_status(process, 0);
    return process.out;
}

void stop(struct process process)
{
    kill(process.pid, SIGKILL);
    finish(process);
}

bool is_asleep(pid_t pid)
{
    return run("sh", "-c", format("grep -qs '^State:.[RD]' /proc/%d/task/*/status", pid)).status;
}

void skip_test_unless(bool condition, const char *test, const char *reason)
{
    if (condition)
        return;
    print_message("skipped %s: %s\n", test, reason);
    skip();
}

bool has_program(const char *name)
{
    return run(name, "--version").status == 0;
}

bool may(enum permission permission)
{
    struct perf_event_attr attr = {.size = PERF_ATTR_SIZE_VER0, .sample_period = 1000000};
    if (permission == MAY_DEFER_CHAINS) /* bit 38 of the flags that follow `read_format` */
        ((uint8_t *)&attr)[offsetof(struct perf_event_attr, read_format) + 8 + 38 / 8] |=
            __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 0x80 >> 38 % 8 : 1 << 38 % 8;
    attr.type = permission == MAY_SAMPLE_CYCLES ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE;
    attr.exclude_kernel =
        permission != MAY_SAMPLE_KERNEL && permission != MAY_SAMPLE_KERNEL_AS_USER;

    pid_t child = fork();
    if (child == 0) {
        if (permission == MAY_SAMPLE_AS_USER || permission == MAY_SAMPLE_KERNEL_AS_USER)
            become_user();
        _exit(syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0) < 0);
    }
    int status;
    return waitpid(child, &status, 0) == child && status == 0;
}

char *query_json(const char *lines, const char *expression)
{
    write_file("rows.json", lines, strlen(lines));
    return output_of("/usr/bin/python3", "-c",
                     format("import json; rows = [json.loads(line) for line in open('rows.json', "
                            "encoding='utf-8')]; "
                            "print(ascii(%s), end='')",
                            expression));
}

size_t count_text(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)); text += strlen(part))
        count++;
    return count;
}

bool has_match(const char *text, const char *pattern)
{
    regex_t compiled;
    expect(!regcomp(&compiled, pattern, REG_EXTENDED | REG_NEWLINE | REG_NOSUB), "bad pattern %s",
           pattern);
    bool has = regexec(&compiled, text, 0, NULL, 0) == 0;
    regfree(&compiled);
    return has;
}

static double thread_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

void burn(double seconds)
{
    for (double end = thread_seconds() + seconds; thread_seconds() < end;)
        for (volatile int i = 0; i < 100000; i++)
            ;
}

uint64_t random_word(void)
{
    static uint64_t state = 0x2545f4914f6cdd1d;
    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
    return state;
}
