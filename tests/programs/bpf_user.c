/* Loads a long BPF program named "short_lived", runs it for a while, and unloads it. */
#include "program.h"

#include <linux/bpf.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LENGTH = 2000,
};

int main(void)
{
    static struct bpf_insn code[LENGTH];
    static char packet[64];
    code[0] = (struct bpf_insn){.code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = 1};
    for (int i = 1; i < LENGTH - 1; i++)
        code[i] = (struct bpf_insn){.code = BPF_ALU64 | BPF_MUL | BPF_K, .imm = 3};
    code[LENGTH - 1] = (struct bpf_insn){.code = BPF_JMP | BPF_EXIT};

    static union bpf_attr load = {
        .prog_type = BPF_PROG_TYPE_SOCKET_FILTER, .insn_cnt = LENGTH, .prog_name = "short_lived"};
    load.insns = (uintptr_t)code;
    load.license = (uintptr_t) "";
    long fd = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof load);

    static union bpf_attr info;
    static struct bpf_prog_info facts;
    info.info.bpf_fd = (uint32_t)fd;
    info.info.info_len = sizeof facts;
    info.info.info = (uintptr_t)&facts;
    if (syscall(SYS_bpf, BPF_OBJ_GET_INFO_BY_FD, &info, sizeof info) < 0 || !facts.jited_prog_len)
        return 1;

    static union bpf_attr test;
    test.test.prog_fd = (uint32_t)fd;
    test.test.data_in = (uintptr_t)packet;
    test.test.data_size_in = sizeof packet;
    test.test.repeat = 2000;
    FOR_SECONDS(0.1)
    if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &test, sizeof test) < 0)
        return 1;
    return close((int)fd);
}
