/*
 * Branch records and compilers' profiles. The records are those of public recordings, or come from
 * stepping through a program, which gives every branch that it really takes.
 */
#include "recording.h"
#include "synthetic.h"

#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#define PUBLIC SOURCE_DIRECTORY "/../shared/perf-data/"
#define FOR_PROFILING "-O2", "-gline-tables-only", "-fdebug-info-for-profiling"

enum {
    MOST_BRANCHES = 2700, /* that fit in one record */
};

static const char source[] = PROGRAMS "branchy.c";
static struct perf_branch_entry trace[MOST_BRANCHES]; /* the latest first */
static size_t trace_length;

/* A step is a branch unless it leads to the instruction that objdump lists next. */
static void step_through(const char *program)
{
#ifdef __x86_64__
    const char *listing = output_of(
        "sh", "-c", "objdump -d --no-show-raw-insn $0 | sed -n 's/^ *\\([0-9a-f]*\\):.*/\\1/p'",
        program);
    pid_t pid = fork();
    if (pid == 0) {
        ptrace(PTRACE_TRACEME, 0, 0, 0);
        execl(program, program, NULL);
        _exit(1);
    }
    int status;
    uint64_t last = 0;
    for (trace_length = 0; waitpid(pid, &status, 0) == pid && WIFSTOPPED(status);) {
        struct user_regs_struct registers;
        ptrace(PTRACE_GETREGS, pid, 0, &registers);
        char pair[40];
        snprintf(pair, sizeof pair, "%lx\n%llx\n", last, registers.rip);
        if (last && !strstr(listing, pair)) {
            assert_true(trace_length < MOST_BRANCHES);
            memmove(trace + 1, trace, trace_length++ * sizeof *trace);
            trace[0] = (struct perf_branch_entry){.from = last, .to = registers.rip};
        }
        last = registers.rip;
        ptrace(PTRACE_SINGLESTEP, pid, 0, 0);
    }
#endif
    skip_unless(trace_length, format("it cannot step through %s", program));
}

static void trace_branchy(const char *option)
{
    need_x86_64();
    need_program("clang");
    need_program("objdump");
    output_of("clang", FOR_PROFILING, option, "-nostdlib", "-static", "-o", "branchy", source);
    step_through("./branchy");
}

static void write_trace(uint64_t kinds, size_t depth)
{
    synthetic_begin((struct perf_event_attr){.sample_type = PERF_SAMPLE_BRANCH_STACK,
                                             .branch_sample_type = kinds});
    synthetic_exec(7, "branchy");
    for (size_t at = 0; at < trace_length; at += depth) {
        struct perflet_record record = {
            .type = PERF_RECORD_SAMPLE, .misc = PERF_RECORD_MISC_USER, .pid = 7, .tid = 7};
        record.sample.ip = trace[at].to;
        record.sample.branch_stack.nr = trace_length - at < depth ? trace_length - at : depth;
        record.sample.branch_stack.entries = trace + at;
        synthetic_add(record);
    }
    synthetic_end();
}

/* The sum of the column of counts, over the rows of a table that match an awk pattern. */
static long count_in(const char *table, const char *pattern, const char *options)
{
    return strtol(
        output_of("sh", "-c",
                  format("./perflet report -b --percent-limit 0 %s | awk '/^[HM]/ {t = $1} "
                         "t == \"%s\" && $1 ~ /%%/ && %s {n += $2} END {print n}'",
                         options, table, pattern)),
        NULL, 10);
}

TEST(hot_and_mispredicted_branches_have_their_true_counts)
{
    trace_branchy("-gdwarf-5");
    uint64_t rare = address_of("branchy", "rare");
    for (size_t i = 0; i < trace_length; i++) {
        trace[i].mispred = trace[i].to == rare;
        trace[i].predicted = trace[i].to != rare;
        trace[i].cycles = trace[i].to == rare ? 40 : 2;
    }
    write_trace(PERF_SAMPLE_BRANCH_ANY, 32);

    const char *report = squeezed(output_of("./perflet", "report", "--format=branches"));
    expect_text(report, format("Branches: %zu taken, in %zu samples; 130 mispredicted",
                               trace_length, (trace_length + 31) / 32));
    expect_text(report, "Mispredicted branches\nShare Count Missed Cycles From To\n"
                        "76.92% 100 100.00% 40.0 work+0x");
    expect_text(report, " (branchy.c:33) rare+0x0 (branchy.c:");
    assert_int_equal(count_in("Hot", "/ common.0x0 [^ ]*$/", ""), 200 + 225);
    assert_int_equal(count_in("Hot", "/ rare.0x0 [^ ]*$/", ""), 100 + 30);
    assert_int_equal(count_in("Mispredicted", "1", ""), 130);
    assert_int_equal(count_in("Hot", "1", "--symbols rare"), 130); /* its returns */
    assert_int_equal(count_in("Hot", "1", "--time ,3.5ms"), 2 * 32);
    assert_int_equal(count_in("Hot", "1", "--time 3.5ms, --pid 7"), trace_length - 2 * (size_t)32);
    assert_int_equal(count_in("Hot", "1", "--comm other"), 0);
}

/* Lines of a count and two addresses, each without the part that a mapping changes. */
#define BY_PAIR                                                                                   \
    " | awk '{n[substr($2, length($2) - 2) \" \" substr($3, length($3) - 2)] += $1} END {for (p " \
    "in n) print p, n[p]}' | sort"

TEST(public_branch_records_add_up_as_in_perf)
{
    static const char by_report[] =
        "perf report -f -i $0 -b -n --stdio --symfs . -t ' ' --sort "
        "symbol_from,symbol_to,mispredict | "
        "awk '/^ *[0-9]/ {print $2, $3, $4, $5 ~ /^Y/}' | sed 's/\\[.\\].\\(0x\\)*//g'";
    static const char by_script[] = "perf script -f -i $0 -F brstack | tr -s ' ' '\\n' | "
                                    "awk -F / 'NF {print 1, $1, $2, $3 == \"M\"}' | sed s/0x//g";
    /* perf 6.1 makes no report of the last. */
    static const char *const cases[][2] = {{"raw_callgraph_branch-3.4", by_report},
                                           {"branch_stack_hw_index", by_report},
                                           {"branch-4.14", by_script}};
    need_program("perf");
    skip_unless(access(PUBLIC, F_OK) == 0, "there are no public recordings");
    for (size_t i = 0; i < 2 * COUNT(cases); i++) {
        const char *file = format(PUBLIC "perf.data.%s", cases[i / 2][0]);
        const char *table = i % 2 ? "Mispredicted" : "Hot";
        const char *theirs =
            output_of("sh", "-c",
                      format("%s | awk -v t=$1 '$2 $3 !~ /^0*$/ && (t == \"Hot\" || $4) "
                             "{print $1, \"00\" $2, \"00\" $3}'%s",
                             cases[i / 2][1], BY_PAIR),
                      file, table);
        const char *ours =
            output_of("sh", "-c",
                      "./perflet report -i $0 -b --percent-limit 0 | sed 's/+0x/000/g' | "
                      "awk -v w=$1 '/^[HM]/ {t = $1} t == w && $1 ~ /%/ "
                      "{print $2, $(NF - 1), $NF}'" BY_PAIR,
                      file, table);
        assert_true(i % 2 || count_text(ours, "\n") > 10);
        assert_string_equal(ours, theirs);
    }
}

TEST(a_profile_from_branches_has_the_true_count_of_each_line)
{
    static const char *const options[] = {"-gdwarf-4", "-gdwarf-5", "-fuse-ld=lld"};
    for (size_t i = 0; i < COUNT(options) - !has_program("ld.lld"); i++) {
        trace_branchy(options[i]);
        write_trace(PERF_SAMPLE_BRANCH_ANY, MOST_BRANCHES);
        struct process process = run("./perflet", "report", "--format", "llvm-sample");
        assert_string_equal(process.err, "");
        const char *profile = process.out;
        expect_text(profile, " 4: 300 common:200 rare:100\n");
        expect_text(profile, ": 225 common:225\n");
        expect_text(profile, ": 75\n");
        expect_text(profile, " 3: inner:");
        expect_text(profile, "\n  2: 300\n  3: 30 rare:30\n");
        expect_text(profile, "\n  5: 0\n");
        expect_text(profile, "common:850:425\n 2: 425\n 3: 425\n");
    }
}

/* Sorted, and without line 0, _start, and totals, which llvm-profgen weighs by bytes.
 */
static const char *canonical(const char *profile)
{
    return output_of("sh", "-c",
                     "llvm-profdata merge --sample --text $0 | sed -E 's/^([a-z_]+):[0-9]+/\\1/; "
                     "s/(: [a-z]+):[0-9]+$/\\1/' | grep -v '^_start\\|: 0 work\\| 655..:' | sort",
                     profile);
}

TEST(llvm_profgen_makes_the_same_profile)
{
    need_program("perf");
    need_program("llvm-symbolizer"); /* llvm-profdata comes with it, and has no --version */
    need_program("llvm-profgen-14");
    trace_branchy("-gdwarf-4");
    write_trace(PERF_SAMPLE_BRANCH_ANY, 32);
    output_of("./perflet", "report", "--format=llvm-sample", "-o", "ours.prof");
    output_of("sh", "-c",
              "perf script -f -F ip,brstack >script.txt && llvm-profgen-14 --binary=branchy "
              "--perfscript=script.txt --format=text --output=theirs.prof");
    assert_string_equal(canonical("ours.prof"), canonical("theirs.prof"));
}

TEST(clang_takes_its_branch_weights_from_the_profile)
{
    trace_branchy("-gdwarf-5");
    write_trace(PERF_SAMPLE_BRANCH_ANY, MOST_BRANCHES);
    output_of("./perflet", "report", "--format=llvm-sample", "-o", "ours.prof");
    const char *code = output_of("clang", FOR_PROFILING, "-Werror", "-S", "-emit-llvm", "-o", "-",
                                 "-fprofile-sample-use=ours.prof", source);
    expect_text(code, "!\"function_entry_count\", i64 426"); /* LLVM adds one to each */
    expect_text(code, "i32 76, i32 226");                    /* the two paths through one line */
}

TEST(filtered_branches_and_call_stacks_are_not_taken_for_runs)
{
    trace_branchy("-gdwarf-5");
    write_trace(PERF_SAMPLE_BRANCH_ANY_CALL, 32);
    struct process process = run("./perflet", "report", "--format=llvm-sample");
    expect_text(process.err, "leave out some kinds of branches");
    expect_no_text(process.out, " common:");

    write_trace(PERF_SAMPLE_BRANCH_CALL_STACK, 32);
    process = run("./perflet", "report", "-b");
    expect_status(process, 1);
    expect_text(process.err, "perf.data has no branch records");
}

TEST(plain_samples_make_a_profile_that_clang_reads)
{
    need_sampling();
    need_program("clang");
    need_program("llvm-symbolizer"); /* llvm-profdata comes with it, and has no --version */
    const char *shapes = PROGRAMS "known.c";
    output_of("clang", FOR_PROFILING, "-D_GNU_SOURCE", "-pthread", "-o", "built", shapes);
    record("./built", "inlined", "0.1");
    output_of("./perflet", "report", "--format=llvm-sample", "--dsos=built", "-o", "built.prof");
    const char *samples = output_of("sh", "-c", "./perflet script -G -F ip,sym | grep -c ' spin$'");
    const char *shown = output_of("llvm-profdata", "show", "--sample", "built.prof");
    const char *total = strstr(shown, "Function: spin: ");
    expect(total, "no spin in:\n%s", shown);
    assert_in_range(strtol(total + 16, NULL, 10), strtol(samples, NULL, 10) / 2 + 1,
                    strtol(samples, NULL, 10));
    expect_text(output_of("clang", FOR_PROFILING, "-D_GNU_SOURCE", "-S", "-emit-llvm", "-o", "-",
                          "-fprofile-sample-use=built.prof", shapes),
                "branch_weights");

    /* A failure leaves the earlier profile. */
    record("./known-untabled", "inlined", "0.05");
    struct process process = run("./perflet", "report", "--format=llvm-sample",
                                 "--dsos=known-untabled", "-o", "built.prof");
    expect_status(process, 1);
    expect_text(process.err, "-fdebug-info-for-profiling");
    expect_text(read_file("built.prof", NULL), "spin:");
}

TEST(simulated_machines_record_branches_and_accesses)
{
    static const char *const cases[][3] = {
        {"skylake", "-b --off-cpu -e cycles", "branch_sample_type: ANY"},
        {"hybrid", "-j any_call,u", "branch_sample_type: USER|ANY_CALL"},
        {"server", "--call-graph lbr", "USER|CALL_STACK|NO_FLAGS|NO_CYCLES"},
        {"skylake", "--mem", "cpu/mem-stores/"},
        {"server", "--mem=Loads", "cpu/mem-loads-aux/"},
        {"hybrid", "--mem", "cpu_atom/mem-loads,ldlat=30/"},
        {"amd", "-b", NULL},
        {"apple", "--mem", NULL},
    };
    need_sampling();
    need_no_sanitizer();
    need_program("perf");
    skip_unless(sysconf(_SC_NPROCESSORS_ONLN) > 1, "simulated machines need two CPUs");
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct process process =
            run("sh", "-c",
                "SIMULATE=$0 LD_PRELOAD=./simulated.so ./perflet record $1 ./known middle 0.05",
                cases[i][0], cases[i][1]);
        expect_status(process, !cases[i][2]);
        if (!cases[i][2]) {
            expect_text(process.err, "this machine");
            continue;
        }
        expect_text(output_of("perf", "evlist", "-f", "-v"), cases[i][2]);
        expect_text(folded(), ";spin");
    }

    /* The ends of branches have their names in the recording. */
    output_of("cp", "known", "passing");
    output_of("env", "SIMULATE=skylake", "LD_PRELOAD=./simulated.so", "./perflet", "record", "-b",
              "--call-graph=none", "./passing", "middle", "0.05");
    unlink("passing");
    assert_true(count_in("Hot", "/ spin.0x.* spin.0x/", "") > 0);
}

TEST(branches_of_a_clock_and_wrong_filters_are_refused)
{
    static const char *const cases[][2] = {
        {"record -b -e cpu-clock true", "cpu-clock cannot have those branch records"},
        {"record --call-graph lbr -e cpu-clock true", "cannot have the processor's call stack"},
        {"record -j ' Any_Call , U' --call-graph lbr true", "not both"},
        {"record -j any,calls true", "-j takes"},
        {"report -b --focus main", "no stacks to filter"},
        {"diff --format branches a b", "a comparison comes as"},
    };
    need_sampling();
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct process process = run("sh", "-c", format("./perflet %s", cases[i][0]));
        assert_int_not_equal(process.status, 0);
        expect_text(process.err, cases[i][1]);
    }
}

RUN_TESTS(CASE(hot_and_mispredicted_branches_have_their_true_counts),
          CASE(public_branch_records_add_up_as_in_perf),
          CASE(a_profile_from_branches_has_the_true_count_of_each_line),
          CASE(llvm_profgen_makes_the_same_profile),
          CASE(clang_takes_its_branch_weights_from_the_profile),
          CASE(filtered_branches_and_call_stacks_are_not_taken_for_runs),
          CASE(plain_samples_make_a_profile_that_clang_reads),
          CASE(simulated_machines_record_branches_and_accesses),
          CASE(branches_of_a_clock_and_wrong_filters_are_refused))
