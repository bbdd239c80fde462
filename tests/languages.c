/* What all languages share: their frames in chains, in files and in reports. */
#include "recording.h"

#include "language/splice.h"

#include <signal.h>

#define USER ((uint64_t)PERF_CONTEXT_USER)
#define ADDED UINT64_C(0x7000010000000008)

/* What a chain says about one frame. */
struct meaning {
    uint64_t address;
    bool is_return, is_inferred;
};

static size_t meanings_of(const struct pfl_chain *chain, struct meaning *meanings)
{
    size_t count = 0;
    for (size_t i = 0; i < chain->count; i++)
        if (chain->entries[i] != USER)
            meanings[count++] =
                (struct meaning){chain->entries[i], chain->entries[i - 1] != USER,
                                 chain->status.inference && i >= chain->status.exact_count};
    return count;
}

static void make_chain(struct pfl_chain *chain)
{
    *chain = (struct pfl_chain){0};
    for (uint64_t frame = 1, depth = 1 + random_below(12); frame <= depth; frame++) {
        if (frame > 1 && !random_below(8))
            pfl_chain_infer_from(chain, chain->count, PFL_INFERENCE_LIVE_STACK);
        if (frame == 1 || !random_below(5))
            chain->entries[chain->count++] = USER;
        chain->entries[chain->count++] = frame << 12;
    }
}

/* Makes random edits, and applies them to the meanings as well. */
static size_t edit(struct pfl_splice *splice, const struct pfl_chain *chain, struct meaning *wanted,
                   bool *is_cut)
{
    struct meaning given[16] = {0};
    size_t count = 0;
    bool is_inferred = false;
    meanings_of(chain, given);
    for (size_t i = 0, frame = 0; i < chain->count && !*is_cut; i++) {
        if (chain->entries[i] == USER)
            continue;
        is_inferred |= given[frame].is_inferred;
        size_t added = random_below(3);
        for (size_t k = 0; k < added; k++) {
            if (!random_below(10)) {
                pfl_splice_edit(splice, chain, i, PFL_EDIT_INFER, PFL_INFERENCE_LAST_SAMPLE);
                is_inferred = true;
            }
            pfl_splice_edit(splice, chain, i, PFL_EDIT_ADD, ADDED + 16 * count);
            wanted[count] = (struct meaning){ADDED + 16 * count, false, is_inferred};
            count++;
        }
        if (added && !random_below(10)) {
            pfl_splice_edit(splice, chain, i, PFL_EDIT_CUT, PERFLET_TRUNCATION_STACK_CHANGED);
            *is_cut = true;
        } else if (added && random_below(2)) {
            pfl_splice_edit(splice, chain, i, PFL_EDIT_REMOVE, 0);
        } else {
            wanted[count++] =
                (struct meaning){given[frame].address, given[frame].is_return, is_inferred};
        }
        frame++;
    }
    return count;
}

TEST(added_frames_leave_the_meaning_of_the_others_alone)
{
    static struct pfl_splice splice;
    static struct pfl_chain chain;
    for (int round = 0; round < 3000; round++) {
        struct meaning wanted[48] = {0};
        struct meaning found[48] = {0};
        bool is_cut = false;
        make_chain(&chain);
        size_t count = edit(&splice, &chain, wanted, &is_cut);
        pfl_splice_apply(&splice, &chain);
        assert_int_equal(meanings_of(&chain, found), count);
        assert_int_equal(chain.status.truncation, is_cut ? PERFLET_TRUNCATION_STACK_CHANGED : 0);
        for (size_t i = 0; i < count; i++) {
            assert_int_equal(found[i].address, wanted[i].address);
            assert_int_equal(found[i].is_inferred, wanted[i].is_inferred);
            assert_true(wanted[i].address >= ADDED || found[i].is_return == wanted[i].is_return);
        }
    }
    pfl_vector_free(&splice.edits);
}

TEST(an_edit_of_an_entry_that_was_replaced_is_dropped)
{
    static struct pfl_splice splice;
    static struct pfl_chain chain = {.count = 3, .entries = {USER, 0x1000, 0x2000}};
    pfl_splice_edit(&splice, &chain, 2, PFL_EDIT_ADD, ADDED);
    chain.entries[2] = 0x3000;
    pfl_splice_apply(&splice, &chain);
    assert_int_equal(chain.count, 3);
    assert_int_equal(chain.entries[2], 0x3000);
    pfl_vector_free(&splice.edits);
}

TEST(a_runtime_that_is_not_read_gets_one_line)
{
    need_sampling();
    need_program("perl");
    const char *said = record("sh", "-c", "for i in 1 2; do perl -e '$n++ for 1..2e6'; done").err;
    assert_int_equal(count_text(said, "Perl functions"), 1);
    expect_text(run("./perflet", "report").err, "Perl functions");
    expect_text(folded(), ";Perl_runops_standard");
}

#define PYTHON "/usr/bin/python3"

/* `spin` uses that much CPU time, mostly in the interpreter. */
static void write_script(void)
{
    static const char script[] = "import sys, time, zlib\n"
                                 "def spin(seconds):\n"
                                 "    end = time.process_time() + seconds\n"
                                 "    while time.process_time() < end:\n"
                                 "        sum([i * i for i in range(20000)])\n"
                                 "def pack():\n"
                                 "    zlib.compress(bytes(range(256)) * 100000)\n"
                                 "pack()\n"
                                 "spin(0.4)\n"
                                 "open('ready', 'w').close()\n"
                                 "spin(float(sys.argv[1]))\n";
    need_sampling();
    need_program(PYTHON);
    write_file("app.py", script, strlen(script));
}

TEST(each_choice_of_frames_shows_the_same_samples)
{
    write_script();
    record(PYTHON, "app.py", "0");
    const char *all = folded();
    const char *language = folded_with("--frames=language");
    const char *native = folded_with("--frames", " Native");
    assert_int_equal(samples_matching(language, "."), samples_matching(all, "."));
    assert_int_equal(samples_matching(native, "."), samples_matching(all, "."));

    assert_true(samples_matching(all, ";_PyEval_EvalFrameDefault;.*spin") > 100);
    assert_int_equal(samples_matching(language, ";spin"), samples_matching(all, ";spin"));
    assert_int_equal(samples_matching(language, "_PyEval_EvalFrameDefault.*;spin"), 0);
    assert_true(samples_matching(language, ";pack;.*deflate") > 10);
    assert_int_equal(samples_matching(native, ";spin"), 0);

    expect_text(output_of("./perflet", "report"), "[python]");
    expect_no_text(output_of("./perflet", "report", "--focus=^pack$"), "Py_BytesMain");
    expect_text(output_of("./perflet", "report", "--focus=^pack$", "--frames=all"), "Py_BytesMain");
    expect_text(
        output_of("./perflet", "report", "--callers", "--function=_PyEval_EvalFrameDefault"),
        "_PyEval_EvalFrameDefault");
    expect_text(output_of("./perflet", "annotate", "pack"), "zlib.compress");
}

TEST(perf_reads_a_file_with_a_languages_frames)
{
    write_script();
    need_program("perf");
    record(PYTHON, "app.py", "0");
    assert_int_equal(count_text(output_of("perf", "script", "-G", "-F", "tid"), "\n"),
                     samples_matching(folded(), "."));
}

TEST(names_survive_a_killed_recorder)
{
    write_script();
    unlink("perf.data");
    struct process recorder = start_until_ready(
        &(struct launch){.own_group = true}, WORDS("./perflet", "record", PYTHON, "app.py", "60"));
    for (double end = now() + 60;
         now() < end && !strstr(run("./perflet", "report", "--format=folded").out, ";spin");)
        usleep(20000);
    kill(-recorder.pid, SIGKILL);
    finish(recorder);
    const char *lines = folded_with("--lines");
    expect_text(lines, ";spin (app.py:5)");
    expect_no_text(lines, "[python]+0x");
}

TEST(a_recorder_for_native_frames_reads_no_runtime)
{
    write_script();
    record("--frames=native", PYTHON, "app.py", "0");
    assert_true(samples_matching(folded(), ";_PyEval_EvalFrameDefault") > 100);
    assert_int_equal(samples_matching(folded(), ";spin"), 0);
}

RUN_TESTS(CASE(added_frames_leave_the_meaning_of_the_others_alone),
          CASE(an_edit_of_an_entry_that_was_replaced_is_dropped),
          CASE(a_runtime_that_is_not_read_gets_one_line),
          CASE(each_choice_of_frames_shows_the_same_samples),
          CASE(perf_reads_a_file_with_a_languages_frames), CASE(names_survive_a_killed_recorder),
          CASE(a_recorder_for_native_frames_reads_no_runtime))
