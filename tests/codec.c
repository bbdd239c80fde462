/* Records: against bytes laid out as the kernel's source does, and there and back at random. */
#include "test.h"

#include <perflet/perflet.h>

#include <sys/mman.h>

#define PAIR(low, high) ((uint64_t)(high) << 32 | (low))
#define HEADER(type, words) PAIR(type, ((words) + 1) * 8 << 16)
#define ALL_FIELDS ((1ULL << 24) - 1)

static struct perflet_codec *codec;

static void use_attr(struct perf_event_attr attr)
{
    perflet_codec_close(codec);
    attr.size = sizeof attr;
    expect_ok(perflet_codec_open(&attr, &codec, &error));
}

/* Decodes a record from its words, and checks that encoding gives them back. */
static const struct perflet_record *decode(uint32_t type, const uint64_t *body, size_t size)
{
    static uint64_t words[128];
    uint64_t again[128];
    struct perflet_record *record;
    skip_unless(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
                "the words are written for little-endian machines");
    words[0] = HEADER(type, size / 8);
    memcpy(words + 1, body, size);
    expect_ok(perflet_codec_decode(codec, words, size + 8, &record, &error));
    assert_int_equal(perflet_codec_encode(codec, record, again, sizeof again, &error), size + 8);
    assert_memory_equal(again, words, size + 8);
    return record;
}
#define DECODE(type, ...) decode(type, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}))

TEST(a_sample_with_every_field_is_in_the_kernels_order)
{
    use_attr((struct perf_event_attr){.sample_type = ALL_FIELDS,
                                      .read_format = 31,
                                      .sample_regs_user = 5,
                                      .sample_regs_intr = 2,
                                      .branch_sample_type = 1 << 17 | 1 << 19});
    /* clang-format off */
    const struct perflet_record *record = DECODE(PERF_RECORD_SAMPLE,
        1, 2, PAIR(3, 4), 5, 6, 1, 7, 8, 9, /* identifier to period */
        2, 10, 11, 12, 13, 14, 15, 16, 17,  /* a group of two */
        2, 18, 19, PAIR(4, 20),             /* call chain, raw */
        1, 21, 22, 23, 24, 25,              /* a branch, with index and counters */
        2, 26, 27, 8, 28, 8,                /* user registers and stack */
        29, 30, 31, 2, 32,                  /* weight, data source, transaction, registers */
        33, 34, 35, 36, 8, 37);             /* address, cgroup, page sizes, aux */
    const struct perflet_sample *s = &record->sample;
    uint64_t found[] = {
        record->id, s->ip, record->pid, record->tid, record->time, s->addr, record->stream_id, record->cpu, s->period,
        s->read.time_enabled, s->read.time_running, s->read.value[0], s->read.id[0], s->read.lost[0],
        s->read.value[s->read.stride], s->read.id[s->read.stride], s->read.lost[s->read.stride],
        s->callchain.ips[0], s->callchain.ips[1], *(const uint32_t *)s->raw.data,
        s->branch_stack.hw_idx, s->branch_stack.entries->from, s->branch_stack.entries->to, 24, *s->branch_stack.counters,
        s->regs_user.values[0], s->regs_user.values[1], *(const uint64_t *)s->stack_user.data,
        s->weight, s->data_src, s->transaction, s->regs_intr.values[0],
        s->phys_addr, s->cgroup, s->data_page_size, s->code_page_size, *(const uint64_t *)s->aux.data};
    /* clang-format on */
    for (size_t i = 0; i < COUNT(found); i++)
        assert_int_equal(found[i], i + 1);
}

TEST(empty_fields_are_shorter)
{
    uint64_t fields = PERF_SAMPLE_READ | PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_REGS_USER |
                      PERF_SAMPLE_STACK_USER | 1 << 24;
    use_attr((struct perf_event_attr){.sample_type = fields,
                                      .read_format = 23,
                                      .sample_regs_user = 7,
                                      .branch_sample_type = 1 << 17});
    const struct perflet_sample *sample =
        &DECODE(PERF_RECORD_SAMPLE, 1, 2, 3, 4, 5, 0, 0, 0, 99)->sample;
    assert_true(*sample->read.value == 1 && sample->read.time_running == 3 &&
                *sample->read.id == 4 && *sample->read.lost == 5);
    assert_true(sample->regs_user.mask == 0 && sample->stack_user.size == 0 &&
                sample->weight == 99);

    /* A branch stack of no entries that does have its index, and a stack copied in part. */
    struct perflet_record *record;
    uint64_t words[] = {
        HEADER(PERF_RECORD_SAMPLE, 13), 1, 2, 3, 4, 5, 0, UINT64_MAX, 0, 16, 6, 7, 8, 99};
    expect_ok(perflet_codec_decode(codec, words, sizeof words, &record, &error));
    assert_true(record->sample.stack_user.size == 8 && record->sample.weight == 99);
}

#define WHO PAIR(70, 71), 72
#define TEXT 0x6261 /* "ab" */

TEST(each_other_type_has_its_fields)
{
    use_attr((struct perf_event_attr){.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
                                      .sample_id_all = 1,
                                      .read_format = PERF_FORMAT_ID});
    const struct perflet_record *r = DECODE(1, PAIR(1, 2), 3, 4, 5, TEXT, WHO);
    assert_true(r->mmap.tid == 2 && r->mmap.len == 4 && r->mmap.pgoff == 5 &&
                strcmp(r->mmap.filename, "ab") == 0);
    assert_true(r->pid == 70 && r->tid == 71 && r->time == 72);
    assert_int_equal(DECODE(2, 1, 2, WHO)->lost.lost, 2);
    assert_string_equal(DECODE(3, PAIR(1, 2), TEXT, WHO)->comm.comm, "ab");
    assert_int_equal(DECODE(4, PAIR(1, 2), PAIR(3, 4), 5, WHO)->task.ppid, 2);
    assert_int_equal(DECODE(5, 1, 2, 3, WHO)->throttle.stream_id, 3);
    assert_int_equal(DECODE(6, 1, 2, 3, WHO)->throttle.id, 2);
    assert_int_equal(DECODE(7, PAIR(1, 2), PAIR(3, 4), 5, WHO)->task.tid, 3);
    assert_int_equal(*DECODE(8, PAIR(1, 2), 3, 4, WHO)->read.values.id, 4);
    r = DECODE(10, PAIR(1, 2), 3, 4, 5, PAIR(6, 7), 8, 9, PAIR(10, 11), TEXT, WHO);
    assert_true(r->mmap.min == 7 && r->mmap.ino == 8 && r->mmap.prot == 10 && r->mmap.flags == 11);
    assert_int_equal(DECODE(11, 1, 2, 3, WHO)->aux.aux_size, 2);
    assert_int_equal(DECODE(12, PAIR(1, 2), WHO)->itrace_start.tid, 2);
    assert_int_equal(DECODE(13, 1, WHO)->lost.lost, 1);
    assert_int_equal(DECODE(14, WHO)->time, 72);
    assert_int_equal(DECODE(15, PAIR(1, 2), WHO)->next_prev.tid, 2);
    assert_int_equal(DECODE(16, PAIR(1, 2), 2, 3, 4, 5, 6, WHO)->namespaces.links[1].dev, 5);
    r = DECODE(17, 1, PAIR(2, 3 | 4 << 16), TEXT, WHO);
    assert_true(r->ksymbol.len == 2 && r->ksymbol.ksym_type == 3 && r->ksymbol.flags == 4 &&
                r->ksymbol.name[1] == 'b');
    r = DECODE(18, PAIR(1 | 2 << 16, 3), 4, WHO);
    assert_true(r->bpf_event.type == 1 && r->bpf_event.id == 3 && r->bpf_event.tag[0] == 4);
    assert_string_equal(DECODE(19, 1, TEXT, WHO)->cgroup.path, "ab");
    r = DECODE(20, 1, PAIR(1 | 2 << 16, 0x636261), WHO);
    assert_memory_equal(r->text_poke.new_bytes.data, "bc", (size_t)r->text_poke.new_bytes.size);
    assert_int_equal(DECODE(21, 1, WHO)->hw_id, 1);
    r = DECODE(22, 1, 2, 3, 4, WHO);
    assert_true(r->deferred.cookie == 1 && r->deferred.callchain.ips[1] == 4);

    r = DECODE(40, 1, 2, WHO);
    assert_true(r->bytes.size == 40 && r->time == 72 && !perflet_record_type_name(40));
    assert_string_equal(perflet_record_type_name(22), "CALLCHAIN_DEFERRED");
}

static void use_random_attr(struct perf_event_attr *attr)
{
    *attr = (struct perf_event_attr){.sample_type = random_word() & (ALL_FIELDS | 1 << 24),
                                     .sample_id_all = random_word() & 1};
    attr->read_format = random_below(32);
    attr->sample_regs_user = random_word() & 0xff0f;
    attr->sample_regs_intr = random_word() & 0x1ffff;
    attr->branch_sample_type = random_word() & (1 << 17 | 1 << 19);
    use_attr(*attr);
}

/* Every pointer leads to the same random words, and every count is small. */
static void make_random_record(struct perflet_record *record)
{
    static uint64_t noise[64];
    for (size_t i = 0; i < COUNT(noise); i++)
        noise[i] = random_word();
    for (size_t i = 0; i < sizeof *record; i++)
        ((uint8_t *)record)[i] = (uint8_t)random_word();
    record->type = random_below(2) ? PERF_RECORD_SAMPLE : 1 + (uint32_t)random_below(22);

    const char *text =
        "a name of some length" + random_below(20); // NOLINT(clang-diagnostic-string-plus-int)
    struct perflet_read read = {random_below(4), noise[0],  noise[1], noise,
                                noise + 1,       noise + 2, 3};
    struct perflet_sample *sample = &record->sample;
    sample->read = read;
    sample->callchain = (struct perflet_callchain){random_below(9), noise};
    sample->branch_stack =
        (struct perflet_branch_stack){random_below(4), noise[3], (void *)noise, noise};
    sample->regs_user = sample->regs_intr = (struct perflet_registers){random_below(3), 0, noise};
    sample->raw = (struct perflet_bytes){noise, random_below(30)};
    sample->stack_user = (struct perflet_bytes){noise, random_below(30)};
    sample->aux = (struct perflet_bytes){noise, random_below(30)};
    sample->rest = (struct perflet_bytes){0};

    if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) {
        record->mmap.filename = text;
        record->mmap.build_id = (struct perflet_bytes){noise, random_below(21)};
    } else if (record->type == PERF_RECORD_COMM) {
        record->comm.comm = text;
    } else if (record->type == PERF_RECORD_READ) {
        record->read.values = read;
    } else if (record->type == PERF_RECORD_NAMESPACES) {
        record->namespaces = (struct perflet_namespaces){1, 2, random_below(8), (void *)noise};
    } else if (record->type == PERF_RECORD_KSYMBOL) {
        record->ksymbol.name = text;
    } else if (record->type == 19) {
        record->cgroup.path = text;
    } else if (record->type == 20) {
        record->text_poke.old_bytes = sample->raw;
        record->text_poke.new_bytes = sample->aux;
    } else if (record->type == PERFLET_RECORD_CALLCHAIN_DEFERRED) {
        record->deferred.callchain = sample->callchain;
    }
}

TEST(random_records_come_back_the_same)
{
    for (int round = 0; round < 50000; round++) {
        struct perf_event_attr attr;
        struct perflet_record made;
        struct perflet_record *decoded;
        uint64_t first[256];
        uint64_t second[256];
        use_random_attr(&attr);
        make_random_record(&made);
        int size = perflet_codec_encode(codec, &made, first, sizeof first, &error);
        expect_ok(size);
        expect_ok(perflet_codec_decode(codec, first, (size_t)size, &decoded, &error));
        assert_int_equal(perflet_codec_encode(codec, decoded, second, sizeof second, &error), size);
        assert_memory_equal(first, second, (size_t)size);

        bool is_sample = made.type == PERF_RECORD_SAMPLE;
        bool has_time = (attr.sample_type & PERF_SAMPLE_TIME) && (is_sample || attr.sample_id_all);
        assert_int_equal(decoded->time, has_time ? made.time : 0);
        if (is_sample)
            assert_int_equal(decoded->sample.cgroup,
                             attr.sample_type >> 21 & 1 ? made.sample.cgroup : 0);
        assert_int_equal(perflet_codec_encode(codec, &made, second, (size_t)size - 1, &error),
                         -EMSGSIZE);
    }
}

/* Each record ends at a page that cannot be read, and encoding follows every pointer in it. */
TEST(damaged_records_are_never_read_past_their_end)
{
    size_t page = (size_t)getpagesize();
    uint8_t *pages =
        mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_int_equal(mprotect(pages + page, page, PROT_NONE), 0);
    size_t refused = 0;
    for (int round = 0; round < 100000; round++) {
        struct perf_event_attr attr;
        struct perflet_record made;
        struct perflet_record *decoded;
        uint64_t words[512];
        use_random_attr(&attr);
        make_random_record(&made);
        size_t size = (size_t)perflet_codec_encode(codec, &made, words, sizeof words, &error);
        size = round % 2 ? size : 8 + 8 * (size_t)random_below(size / 8);
        memcpy((char *)words + offsetof(struct perf_event_header, size),
               &(uint16_t){(uint16_t)size}, 2);
        if (size > 8)
            words[1 + random_below(size / 8 - 1)] = random_word() >> random_below(64);

        int result = perflet_codec_decode(codec, memcpy(pages + page - size, words, size), size,
                                          &decoded, &error);
        assert_true(result == 0 || result == -EBADMSG);
        if (result == 0)
            expect_ok(perflet_codec_encode(codec, decoded, words, sizeof words, &error));
        refused += result < 0;
    }
    assert_in_range(refused, 10000, 90000);
    munmap(pages, 2 * page);
}

TEST(packed_words_are_broken_out_as_the_header_declares_them)
{
    for (int round = 0; round < 1000; round++) {
        union perf_mem_data_src source = {.val = random_word()};
        struct perflet_data_source ours = perflet_data_source_unpack(source.val);
        assert_true(ours.op == source.mem_op && ours.lvl == source.mem_lvl &&
                    ours.snoop == source.mem_snoop && ours.lock == source.mem_lock &&
                    ours.dtlb == source.mem_dtlb && ours.lvl_num == source.mem_lvl_num &&
                    ours.remote == source.mem_remote && ours.snoopx == source.mem_snoopx &&
                    ours.blk == source.mem_blk && ours.hops == source.mem_hops);

        union perf_sample_weight weight = {.full = random_word()};
        struct perflet_weights weights = perflet_weights_unpack(weight.full);
        assert_true(weights.var1_dw == weight.var1_dw && weights.var2_w == weight.var2_w &&
                    weights.var3_w == weight.var3_w);

        struct perf_branch_entry entry;
        memcpy(&entry, (uint64_t[]){1, 2, random_word()}, sizeof entry);
        struct perflet_branch branch =
            perflet_branch_unpack(&(struct perflet_branch_stack){.nr = 1, .entries = &entry}, 0);
        assert_true(branch.to == 2 && branch.mispred == entry.mispred &&
                    branch.predicted == entry.predicted && branch.in_tx == entry.in_tx &&
                    branch.abort == entry.abort && branch.cycles == entry.cycles &&
                    branch.type == entry.type && branch.spec == entry.spec &&
                    branch.new_type == entry.new_type && branch.priv == entry.priv);
    }
}

TEST(registers_have_perfs_names_on_each_processor)
{
    static const struct {
        const char *machine, *names;
        uint64_t mask, all;
    } cases[] = {
        {"x86_64", "RAX, bp ,rip,r15", 1 | 1 << 6 | 1 << 8 | 1 << 23, 0xff0fff},
        {"i686", "esp,gs", 1 << 7 | 1 << 15, 0xffff},
        {"aarch64", "x0,x29,lr,pc", 1 | 3ULL << 29 | 1ULL << 32, 0x1ffffffff},
        {"armv7l", "r10,fp,ip,pc", 7 << 10 | 1 << 15, 0xffff},
        {"mips64", "pc,r1,r31", 3 | 1ULL << 31, 0xf3ffffff},
    };
    uint64_t mask;
    for (size_t i = 0; i < COUNT(cases); i++) {
        expect_ok(perflet_register_mask(cases[i].machine, cases[i].names, &mask, &error));
        assert_int_equal(mask, cases[i].mask);
        expect_ok(perflet_register_mask(cases[i].machine, NULL, &mask, &error));
        assert_int_equal(mask, cases[i].all);
    }
    assert_int_equal(perflet_register_mask("i686", "r8", &mask, &error), -EINVAL);
    expect_text(error.remedy, "ax bx");
    assert_string_equal(perflet_register_name("aarch64", 31), "sp");

    uint64_t value;
    struct perflet_registers registers = {2, cases[0].mask, (uint64_t[]){10, 11, 12, 13}};
    assert_true(perflet_register_value("x86_64", &registers, "ip", &value) && value == 12);
    assert_false(perflet_register_value("x86_64", &registers, "sp", &value));
}

RUN_TESTS(CASE(a_sample_with_every_field_is_in_the_kernels_order), CASE(empty_fields_are_shorter),
          CASE(each_other_type_has_its_fields), CASE(random_records_come_back_the_same),
          CASE(damaged_records_are_never_read_past_their_end),
          CASE(packed_words_are_broken_out_as_the_header_declares_them),
          CASE(registers_have_perfs_names_on_each_processor))
