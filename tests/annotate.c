/* `perflet annotate`: lines of a made-up recording, and instructions as objdump reads them. */
#include "invented.h"
#include "recording.h"

#include <time.h>
#include <utime.h>

#define annotate(...) output_of("./perflet", "annotate", __VA_ARGS__)

TEST(lines_have_their_own_and_their_total_share)
{
    invent_story();
    const char *text = annotate(" Parse ");
    expect_text(text, "\nparse\n"
                      "Share:   20.00% self, 70.00% total; the shares below are of that total\n\n"
                      "   Self   Total    Line  app.c\n"
                      "                      1      line 1\n"
                      "                      2      line 2\n"
                      " 28.57%  42.86%       3      line 3\n");
    expect_text(text, "                      6      line 6\n"
                      "                    ...\n"
                      "                     28      line 28\n");
    expect_text(text, "         57.14%      31      line 31\n");
    expect_no_text(text, "Note:");
    expect_text(annotate("walk"), "100.00% 100.00%       5      line 5\n"); /* it recurses */
    expect_text(annotate("parse", "--tid", "8"), "        100.00%       3      line 3\n");
}

TEST(without_a_function_the_hottest_come_in_turn)
{
    invent_story();
    const char *text = annotate("--stdio");
    assert_int_equal(count_text(text, "Samples:"), 1);
    for (const char *const *name = WORDS("hash", "walk", "parse"); *name; name++)
        expect((text = strstr(text, format("\n%s\nShare:", *name))), "%s is not next", *name);
    expect_no_text(annotate("--stdio"), "\nmain\n");
    expect_no_text(annotate("--symbols", "walk"), "\nhash\n");
}

TEST(source_that_moved_or_changed_is_said)
{
    invent_story();
    utime("app.c", &(struct utimbuf){0, time(NULL) + 60});
    expect_text(annotate("hash"), "is newer than the code");
    output_of("sh", "-c", "mkdir -p moved && mv app.c moved");
    expect_text(annotate("hash"), "100.00% 100.00%      40\nNote:    this file was not found");
    expect_text(run("./perflet", "annotate", "hash").err, "say where it is with --source-dir");
    expect_text(annotate("hash", "--source-dir", "nowhere:moved"), "40      line 40\n");
}

static void expect_refusal(struct process process, const char *message)
{
    expect(process.status > 0 && !*process.out, "status %d with %s", process.status, process.out);
    expect_text(process.err, message);
}

TEST(what_cannot_be_shown_has_a_reason)
{
    invent_story();
    expect_refusal(run("./perflet", "annotate", "--tid", "1"), "the filters keep none");
    expect_refusal(run("./perflet", "annotate", "prase"),
                   "no sample has a function 'prase'; try parse");
    expect_refusal(run("./perflet", "annotate", "--asm", "walk"),
                   "code of walk in /gone/app: No such file");
    need_sampling();
    output_of("strip", "-g", "-o", "bare", "stages");
    output_of("objcopy", "-R", ".note.gnu.build-id", "bare");
    record("./bare", "100");
    expect_refusal(run("./perflet", "annotate", "load"), "load has no line numbers");
}

TEST(instructions_are_those_of_objdump_and_the_loop_is_hot)
{
    need_sampling();
    need_program("objdump");
    record("./stages", "300");
    struct process listing = run("./perflet", "annotate", "--asm", "decode");
    skip_unless(!strstr(listing.err, "capstone") && !strstr(listing.err, "only x86"), listing.err);
    expect_status(listing, 0);
    expect_text(listing.out, "STAGE(decode, 300000)");

    const char *truth =
        output_of("objdump", "--disassemble=decode", "--no-show-raw-insn", "stages");
    char *rest = strchr(strstr(listing.out, "Address"), '\n') + 1;
    double shares[64];
    unsigned long addresses[64];
    unsigned long loop[2] = {0};
    size_t count = 0;
    for (char *line; count < COUNT(shares) && (line = strsep(&rest, "\n")) && *line;) {
        char *text;
        if (line[17] == '#')
            continue;
        shares[count] = strtod(format("%.8s", line), NULL);
        addresses[count] = strtoul(line + 17, &text, 16);
        expect_text(truth, format(" %lx:\t%.2s", addresses[count], text + 2));
        if (strchr("jb", text[2]) && strstr(text, "0x")) {
            loop[0] = strtoul(strstr(text, "0x"), NULL, 16);
            loop[1] = addresses[count];
        }
        count++;
    }
    assert_int_equal(count, count_text(truth, ":\t"));
    double in_loop = 0;
    for (size_t i = 0; i < count; i++)
        in_loop += addresses[i] >= loop[0] && addresses[i] <= loop[1] ? shares[i] : 0;
    expect(in_loop > 80 && in_loop < 100.1, "%f%% are in the loop", in_loop);
    expect_text(annotate("--asm", "main"), "<decode>\n");
}

RUN_TESTS(CASE(lines_have_their_own_and_their_total_share),
          CASE(without_a_function_the_hottest_come_in_turn),
          CASE(source_that_moved_or_changed_is_said), CASE(what_cannot_be_shown_has_a_reason),
          CASE(instructions_are_those_of_objdump_and_the_loop_is_hot))
