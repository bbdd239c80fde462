/* Data addresses: live from page faults and watchpoints; levels and latencies from files. */
#include "machine.h"
#include "recording.h"
#include "synthetic.h"

#include <inttypes.h>
#include <sys/mman.h>

#define PUBLIC_FILE SOURCE_DIRECTORY "/../shared/perf-data/perf.data.weight_struct"
#define memory_report(...) squeezed(output_of("./perflet", "report", "--mem-mode", __VA_ARGS__))

static void expect_touches(void)
{
    const char *report = memory_report("--symbols=touch");
    expect_text(report, "Accesses: 70 samples\n");
    expect_text(report, "71.43% 50 table (");
    expect_text(report, "28.57% 20 [shared anon] touch+0x");
    expect_text(report, "No sample is known to be a store");
}

TEST(page_faults_name_variables_and_mappings_without_the_program)
{
    static const char *const programs[] = {"sharing", "sharing-pie", "sharing-lld"};
    need_sampling_as_user();
    for (size_t i = 0; i < COUNT(programs) && access(programs[i], X_OK) == 0; i++) {
        output_of("cp", programs[i], "passing");
        record_with(&(struct launch){.as_user = true}, "-d", "-e", "page-faults", "-c", "1",
                    "--call-graph=fp", "./passing");
        unlink("passing");
        expect_touches();
    }
}

TEST(a_running_process_has_its_mappings_of_data)
{
    need_sampling();
    struct process target = start_until_ready(NULL, WORDS("./sharing-pie", "wait"));
    unlink("perf.data");
    struct process recorder = start(NULL, "./perflet", "record", "-d", "-e", "page-faults", "-c",
                                    "1", "--call-graph=fp", "-p", format("%d", target.pid));
    wait_for_file("perf.data");
    write_file("go", "", 0);
    finish(target);
    recorder = finish(recorder);
    expect_status(recorder, 0);
    expect_touches();
}

TEST(watchpoints_show_false_and_true_sharing)
{
    need_watchpoints();
    uint64_t counters = address_of("sharing", "counters");
    const char *events = format("mem:0x%" PRIx64 "/4:w:u,mem:0x%" PRIx64 "/4:w:u", counters,
                                counters + sizeof(long));
    record("-d", "-e", events, "./sharing");
    const char *report = memory_report("--symbols=count");
    expect_text(report, "Accesses: 600 samples (loads: 0, stores: 600)\n");
    expect_text(report, format("\n300 false 0x%" PRIx64 " +", counters));
    expect_text(report, format(" counters+0x%zx count+0x", sizeof(long)));

    record("-d", "-e", events, "./sharing", "same");
    expect_text(memory_report("--symbols=count"), format("\n300 true 0x%" PRIx64 " +0 ", counters));
}

static void add_access(uint32_t pid, uint32_t tid, uint64_t address, uint64_t source,
                       uint64_t latency)
{
    struct perflet_record record = {
        .type = PERF_RECORD_SAMPLE, .misc = PERF_RECORD_MISC_USER, .pid = pid, .tid = tid};
    record.sample = (struct perflet_sample){.addr = address, .data_src = source, .weight = latency};
    synthetic_add(record);
}

static void add_mapping(uint32_t pid, uint64_t address, uint32_t flags, const char *path)
{
    struct perflet_record record = {.type = PERF_RECORD_MMAP2,
                                    .misc = PERF_RECORD_MISC_USER | PERF_RECORD_MISC_MMAP_DATA};
    record.mmap =
        (struct perflet_mmap){pid, pid, address, 4096, .ino = 5, .flags = flags, .filename = path};
    synthetic_add(record);
}

static void begin_accesses(void)
{
    synthetic_begin((struct perf_event_attr){
        .sample_type = PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT});
}

#define LOAD(level) (PERF_MEM_S(OP, LOAD) | PERF_MEM_S(LVL, HIT) | (level))
#define STORE (PERF_MEM_S(OP, STORE) | PERF_MEM_S(LVL, MISS) | PERF_MEM_S(LVL, L1))

TEST(a_line_is_shared_only_where_the_memory_is)
{
    begin_accesses();
    add_mapping(1, 0x10000, MAP_PRIVATE, "/private");
    add_mapping(1, 0x20000, MAP_SHARED, "/dev/shm/\033[2J");
    synthetic_add((struct perflet_record){.type = PERF_RECORD_FORK, .task = {2, 1, 2, 1, 0}});
    add_mapping(2, 0x30000, MAP_SHARED, "/dev/shm/\033[2J");
    add_access(1, 1, 0x10000, STORE, 0); /* a copy for each process */
    add_access(2, 2, 0x10000, STORE, 0);
    add_access(1, 1, 0x1007f, STORE, 0); /* neighbours in different lines */
    add_access(1, 3, 0x10080, STORE, 0);
    add_access(1, 3, 0x10040, LOAD(PERF_MEM_S(LVL, L1)), 4); /* a reader */
    add_access(1, 1, 0x20040, STORE, 0);
    add_access(2, 2, 0x30048,
               LOAD(PERF_MEM_S(LVL, L3)) | PERF_MEM_S(LOCK, LOCKED) | PERF_MEM_S(SNOOP, HITM), 90);
    synthetic_end();

    const char *report = memory_report("--percent-limit=0");
    expect_text(report, "HITM Stores Sharing Line Byte Thread Data Mostly from\n"
                        "1 1 false 0x20040 +8 :2/2 \\x1b[2J [unknown]+0x0\n"
                        "1 +0 :1/1 \\x1b[2J [unknown]+0x0\n\n");
    expect_text(report, "71.43% 5 4 4.0 4.26% private ");
    expect_text(memory_report("--pid=1"), "No cache line has sampled stores of more than one");
}

TEST(levels_have_one_name_in_old_and_new_encodings)
{
    begin_accesses();
    add_access(1, 1, 64, LOAD(PERF_MEM_S(LVL, REM_RAM1)), 300);
    add_access(1, 1, 64, LOAD(PERF_MEM_S(LVLNUM, RAM) | PERF_MEM_S(REMOTE, REMOTE)), 500);
    add_access(1, 1, 64, LOAD(PERF_MEM_S(LVL, L2) | PERF_MEM_S(LVLNUM, NA)), 16);
    add_access(1, 1, 64, STORE, 0);
    add_access(1, 1, 0, 0, 0);
    synthetic_end();
    const char *report = memory_report("--input=perf.data");
    expect_text(report,
                "4 samples (loads: 3, stores: 1); 816 cycles of latency; 1 more have no address");
    expect_text(report, "50.00% 2 400.0 98.04% load, remote RAM\n25.00% 1 16.0 1.96% load, L2\n"
                        "25.00% 1 1 store, L1 miss\n");
    expect_text(report, "25.00% 1 16.0 1.96% 16 to 31\n50.00% 2 400.0 98.04% 256 to 511\n");
}

TEST(public_loads_add_up_as_in_perf)
{
    need_program("perf");
    skip_unless(access(PUBLIC_FILE, F_OK) == 0, "there are no public recordings");
    const char *theirs =
        output_of("sh", "-c",
                  "perf report -f -i $0 --mem-mode -n --stdio --sort mem | "
                  "awk '/^ *[0-9]/ {print $1, $2, $3 ~ /LFB/ ? \"buffer\" : $3}' | sort",
                  PUBLIC_FILE);
    const char *ours =
        output_of("sh", "-c",
                  "./perflet report -i $0 --format memory | grep -o '^.*load, [^0-9].*' | "
                  "sed 's/ *load,.* \\(.*\\)/ \\1/' | awk '{print $(NF - 1), $2, $NF}' | sort",
                  PUBLIC_FILE);
    assert_int_equal(count_text(ours, "\n"), 4);
    assert_string_equal(ours, theirs);
}

TEST(samples_without_addresses_are_refused_with_a_remedy)
{
    need_sampling();
    record("-d", "-e", "cpu-clock", "./known", "middle", "0.05");
    struct process process = run("./perflet", "report", "--mem-mode");
    expect_status(process, 1);
    expect_text(process.err, "have no data addresses");
    expect_text(process.err, "-d -e page-faults");
}

RUN_TESTS(CASE(page_faults_name_variables_and_mappings_without_the_program),
          CASE(a_running_process_has_its_mappings_of_data),
          CASE(watchpoints_show_false_and_true_sharing),
          CASE(a_line_is_shared_only_where_the_memory_is),
          CASE(levels_have_one_name_in_old_and_new_encodings), CASE(public_loads_add_up_as_in_perf),
          CASE(samples_without_addresses_are_refused_with_a_remedy))
