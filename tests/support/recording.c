#include "recording.h"

#include <regex.h>

enum {
    ENOUGH_SAMPLES = 20,
    SHOWN_MISSES = 10,
};

struct process record_words(const struct launch *launch, const char *const *words)
{
    unlink("perf.data");
    struct process process = run_joined(launch, WORDS("./perflet", "record"), words);
    expect_status(process, 0);
    return process;
}

struct process record_and_stop_words(const struct launch *launch, struct process target,
                                     const char *seconds, const char *const *options)
{
    const char *words[32] = {"./perflet", "record", format("-p%d", target.pid)};
    for (size_t i = 3; *options; i++)
        words[i] = *options++;
    unlink("perf.data");
    struct process recorder =
        run_joined(launch, words, WORDS("./outlast", seconds, format("%d", target.pid)));
    stop(target);
    expect_status(recorder, 0);
    return recorder;
}

/* `misses`, unless NULL, gets some of the lines that match only the first. */
static long samples_matching_both(const char *lines, const char *first, const char *second,
                                  FILE *misses)
{
    regex_t patterns[2];
    expect(regcomp(&patterns[0], first, REG_EXTENDED | REG_NOSUB) == 0, "bad pattern %s", first);
    expect(regcomp(&patterns[1], second, REG_EXTENDED | REG_NOSUB) == 0, "bad pattern %s", second);

    long samples = 0;
    int shown = 0;
    char *rest = format("%s", lines);
    for (char *line; (line = strsep(&rest, "\n")) && *line;) {
        char *count = strrchr(line, ' ');
        expect(count, "no count in %s", line);
        *count++ = '\0';
        if (regexec(&patterns[0], line, 0, NULL, 0))
            continue;
        if (!regexec(&patterns[1], line, 0, NULL, 0))
            samples += strtol(count, NULL, 10);
        else if (misses && shown++ < SHOWN_MISSES)
            fprintf(misses, "%s %.2000s\n", count, line);
    }
    regfree(&patterns[0]);
    regfree(&patterns[1]);
    return samples;
}

long samples_matching(const char *lines, const char *pattern)
{
    return samples_matching_both(lines, pattern, "^", NULL);
}

void expect_share(const char *lines, const char *among, const char *pattern, double least,
                  double most)
{
    long all = samples_matching(lines, among);
    long matching = samples_matching_both(lines, among, pattern, NULL);
    if (all >= ENOUGH_SAMPLES && (double)matching >= least * (double)all &&
        (double)matching <= most * (double)all)
        return;
    if (all < ENOUGH_SAMPLES)
        samples_matching_both(lines, "^", "^$", stderr);
    else if ((double)matching < least * (double)all)
        samples_matching_both(lines, among, pattern, stderr);
    else
        samples_matching_both(lines, pattern, "^$", stderr);
    fail_msg("%ld of the %ld samples with /%s/ match /%s/", matching, all, among, pattern);
}

struct perflet_profile *open_profile(void)
{
    static struct perflet_profile *profile;
    perflet_profile_close(profile);
    expect_ok(perflet_profile_open("perf.data", NULL, &profile, &error));
    return profile;
}

const struct perflet_summary *open_summary(void)
{
    return perflet_profile_summary(open_profile(), 0);
}

struct process start_until_ready(const struct launch *launch, const char *const *words)
{
    unlink("ready");
    struct process process = start_words(launch, words);
    wait_for_file("ready");
    return process;
}

bool compile_words(const char *compiler, const char *source, const char *const *words)
{
    return run_joined(NULL,
                      WORDS(compiler, "-O2", "-g", "-fomit-frame-pointer", "-pthread",
                            "-D_GNU_SOURCE", "-Wl,--build-id", format(PROGRAMS "%s", source)),
                      words)
               .status == 0;
}
