/*
 * Samples each page fault in a block of memory, and then again with a BPF program that keeps only
 * the odd pages. Loading the program needs CAP_BPF and CAP_PERFMON.
 */
#include <perflet/perflet.h>

#include <err.h>
#include <linux/bpf.h>
#include <linux/bpf_perf_event.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    PAGES = 200,
};

/* return context->addr & page size; */
static int load_program(void)
{
    struct bpf_insn program[] = {
        {BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_0, BPF_REG_1,
         offsetof(struct bpf_perf_event_data, addr), 0},
        {BPF_ALU64 | BPF_AND | BPF_K, BPF_REG_0, 0, 0, getpagesize()},
        {BPF_JMP | BPF_EXIT, 0, 0, 0, 0},
    };
    static union bpf_attr attr;
    attr.prog_type = BPF_PROG_TYPE_PERF_EVENT;
    attr.insn_cnt = sizeof program / sizeof *program;
    attr.insns = (uintptr_t)program;
    attr.license = (uintptr_t) "Dual MIT/GPL";
    int fd = (int)syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof attr);
    if (fd < 0)
        err(1, "cannot load a BPF program, which needs root");
    attr.insns = 0;
    return fd;
}

static void touch_and_report(struct perflet_sampler *sampler, const char *title)
{
    size_t page = (size_t)getpagesize();
    char *block =
        mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(block, PAGES * page, MADV_NOHUGEPAGE);
    perflet_sampler_start(sampler);
    for (size_t i = 0; i < PAGES; i++)
        block[i * page] = 1;
    perflet_sampler_stop(sampler);

    int counts[2] = {0};
    for (const struct perflet_record *record; perflet_sampler_next(sampler, &record, NULL) > 0;)
        if (record->type == PERF_RECORD_SAMPLE &&
            record->sample.addr - (uintptr_t)block < PAGES * page)
            counts[record->sample.addr / page % 2]++;
    printf("%s: %d even and %d odd pages\n", title, counts[0], counts[1]);
    munmap(block, PAGES * page);
}

int main(void)
{
    struct perflet_error error;
    struct perflet_sampler *sampler;
    struct perflet_sampler_options options = {
        .size = sizeof options, .period = 1, .fields = PERF_SAMPLE_ADDR};
    if (perflet_sampler_open("page-faults:u", &options, &sampler, &error) < 0)
        errx(1, "%s; %s", error.message, error.remedy);

    touch_and_report(sampler, "without the program");
    if (perflet_events_set_bpf(perflet_sampler_events(sampler), 0, load_program(), &error) < 0)
        errx(1, "%s; %s", error.message, error.remedy);
    touch_and_report(sampler, "with the program");

    perflet_sampler_close(sampler);
    return 0;
}
