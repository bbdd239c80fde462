/* It is so short that it is written as instructions, and so needs no compiler and no loader. */
#include "language/list_program.h"

#include "base/macros.h"

#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Where the program's context has the sampled instruction pointer. */
#if defined(__x86_64__)
#define CONTEXT_IP 128
#elif defined(__aarch64__)
#define CONTEXT_IP 256
#else
#define CONTEXT_IP 0 /* no language uses it there */
#endif

/* clang-format off */
enum { R0, R1, R2, R3, R4, COUNT = 6, PLACE, COPY, NODE, STACK };

/* A jump holds its label until the program is linked. A label is an instruction without a code. */
enum { NO_LABEL, NEXT_NODE, SEND, DONE, LABELS };

#define LABEL(label)                  {0, 0, 0, label, 0}
#define SET(to, number)               {BPF_ALU64 | BPF_MOV | BPF_K, to, 0, 0, number}
#define MOVE(to, from)                {BPF_ALU64 | BPF_MOV | BPF_X, to, from, 0, 0}
#define ADD(to, number)               {BPF_ALU64 | BPF_K, to, 0, 0, number}
#define ADD_REGISTER(to, from)        {BPF_ALU64 | BPF_X, to, from, 0, 0}
#define MULTIPLY(to, number)          {BPF_ALU64 | BPF_MUL, to, 0, 0, number}
#define LOAD(size, to, base, offset)  {BPF_LDX | BPF_MEM | (size), to, base, offset, 0}
#define STORE(size, base, offset, from) {BPF_STX | BPF_MEM | (size), base, from, offset, 0}
#define IF(test, left, number, label) {BPF_JMP | (test), left, 0, label, number}
#define CALL(helper)                  {BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_##helper}
#define SET_MAP(to, fd)               {BPF_DW, to, BPF_PSEUDO_MAP_FD, 0, fd}, {0}

/* R0 becomes the value whose key is in the stack at `key`. Without one, the program ends. */
#define LOOK_UP(fd, key) \
    SET_MAP(R1, fd), MOVE(R2, STACK), ADD(R2, key), CALL(map_lookup_elem), IF(BPF_JEQ, R0, 0, DONE)

/* NODE becomes the word at the address in R3, or the program ends. */
#define FOLLOW \
    MOVE(R1, STACK), ADD(R1, WORD), SET(R2, 8), CALL(probe_read_user), IF(BPF_JNE, R0, 0, DONE), \
    LOAD(BPF_DW, NODE, STACK, WORD)

#define IN_PLACE(field) offsetof(struct pfl_list_place, field)
#define IN_COPY(field) offsetof(struct pfl_list_copy, field)

enum { TID = -4, ZERO = -8, WORD = -16 }; /* in the stack */
/* clang-format on */

int pfl_bpf(enum bpf_cmd command, union bpf_attr *attr)
{
    long result = syscall(SYS_bpf, command, attr, sizeof *attr);
    return result < 0 ? -errno : (int)result;
}

static bool is_label(struct bpf_insn instruction)
{
    return !instruction.code && instruction.off;
}

/* Takes the labels out, and gives jumps their distances. Returns the new length. */
static uint32_t link_program(struct bpf_insn *program, size_t length)
{
    int places[LABELS] = {0};
    int count = 0;
    for (size_t i = 0; i < length; i++) {
        if (is_label(program[i]))
            places[program[i].off] = count;
        else
            program[count++] = program[i];
    }
    for (int i = 0; i < count; i++)
        if (BPF_CLASS(program[i].code) == BPF_JMP && program[i].off)
            program[i].off = (int16_t)(places[program[i].off] - i - 1);
    return (uint32_t)count;
}

int pfl_list_program_load(const struct pfl_list_maps *maps)
{
    /* clang-format off */
    struct bpf_insn program[] = {
        LOAD(BPF_DW, NODE, R1, CONTEXT_IP),
        CALL(get_current_pid_tgid), STORE(BPF_W, STACK, TID, R0),
        LOOK_UP(maps->places, TID), MOVE(PLACE, R0),
        SET(COUNT, 0), STORE(BPF_W, STACK, ZERO, COUNT),
        LOOK_UP(maps->scratch, ZERO), MOVE(COPY, R0),
        STORE(BPF_DW, COPY, IN_COPY(ip), NODE),
        LOAD(BPF_W, R1, STACK, TID), STORE(BPF_W, COPY, IN_COPY(tid), R1),

        LOAD(BPF_DW, R3, PLACE, IN_PLACE(head)), FOLLOW,
        STORE(BPF_DW, COPY, IN_COPY(holder), NODE),
        LOAD(BPF_W, R1, PLACE, IN_PLACE(is_indirect)), IF(BPF_JEQ, R1, 0, NEXT_NODE),
        LOAD(BPF_W, R3, PLACE, IN_PLACE(head_offset)), ADD_REGISTER(R3, NODE), FOLLOW,

        LABEL(NEXT_NODE),
        IF(BPF_JEQ, NODE, 0, SEND),
        IF(BPF_JGE, COUNT, PFL_LIST_LONGEST, DONE),
        MOVE(R1, COUNT), MULTIPLY(R1, sizeof(struct pfl_list_node)), ADD_REGISTER(R1, COPY),
        STORE(BPF_DW, R1, IN_COPY(nodes), NODE),
        ADD(R1, IN_COPY(nodes[0].bytes)), SET(R2, PFL_LIST_NODE_SIZE), MOVE(R3, NODE),
        CALL(probe_read_user), IF(BPF_JNE, R0, 0, DONE),
        LOAD(BPF_DW, R3, PLACE, IN_PLACE(next_offset)), ADD_REGISTER(R3, NODE), FOLLOW,
        ADD(COUNT, 1),
        IF(BPF_JA, 0, 0, NEXT_NODE),

        LABEL(SEND),
        STORE(BPF_W, COPY, IN_COPY(count), COUNT),
        CALL(ktime_get_ns), STORE(BPF_DW, COPY, IN_COPY(time), R0),
        MOVE(R3, COUNT), MULTIPLY(R3, sizeof(struct pfl_list_node)), ADD(R3, IN_COPY(nodes)),
        SET_MAP(R1, maps->ring), MOVE(R2, COPY), SET(R4, BPF_RB_NO_WAKEUP),
        CALL(ringbuf_output),

        LABEL(DONE),
        SET(R0, 1), /* which keeps the sample */
        {BPF_JMP | BPF_EXIT, 0, 0, 0, 0},
    };
    /* clang-format on */
    union bpf_attr attr;
    memset(&attr, 0, sizeof attr);
    attr.prog_type = BPF_PROG_TYPE_PERF_EVENT;
    attr.insn_cnt = link_program(program, PFL_COUNT(program));
    attr.insns = (uintptr_t)program;
    attr.license = (uintptr_t) "Dual MIT/GPL";
    strcpy(attr.prog_name, "perflet_frames");
    return pfl_bpf(BPF_PROG_LOAD, &attr);
}
