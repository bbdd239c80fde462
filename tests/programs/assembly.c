/* x86-64 functions with no unwind table, or with a hard one. The argument names which to run. */
#include "program.h"

#include <string.h>

void pushes(void);
void framed(void);
void based(void);
void lost(void);
void spin(void);

#define FUNCTION(name, code)                                                                      \
    __asm__(".pushsection .text\n.p2align 4\n.globl " #name "\n.type " #name ",@function\n" #name \
            ":\n" code ".size " #name ",.-" #name "\n.popsection\n")

/* clang-format off */

/* No table, and the frame pointer holds a number. */
FUNCTION(pushes,
    "push %rbp\n push %rbx\n sub $40,%rsp\n"
    "mov $500000,%ebp\n"
    "1: dec %ebp\n jnz 1b\n"
    "call spin\n"
    "add $40,%rsp\n pop %rbx\n pop %rbp\n ret\n");

/* No table, and a way out that no reading of the code can follow; but it keeps a frame pointer. */
FUNCTION(framed,
    "push %rbp\n mov %rsp,%rbp\n"
    "call spin\n"
    "mov %rbp,%rax\n mov %rax,%rsp\n pop %rbp\n ret\n");

/* A table that finds the frame through a register which the callees save and reuse. */
FUNCTION(based,
    ".cfi_startproc\n"
    "push %rbx\n .cfi_def_cfa_offset 16\n .cfi_offset %rbx,-16\n"
    "mov %rsp,%rbx\n .cfi_def_cfa_register %rbx\n"
    "and $-64,%rsp\n call spin\n"
    "mov %rbx,%rsp\n .cfi_def_cfa_register %rsp\n"
    "pop %rbx\n .cfi_def_cfa_offset 8\n ret\n"
    ".cfi_endproc\n");

/* Nothing to go by. */
FUNCTION(lost,
    "push %rbp\n push %r12\n mov %rsp,%r12\n mov $1,%ebp\n"
    "and $-64,%rsp\n call spin\n"
    "mov %r12,%rsp\n pop %r12\n pop %rbp\n ret\n");

/* clang-format on */

FRAME void spin(void)
{
    __asm__ volatile("xor %%ebx,%%ebx" ::: "rbx");
    BUSY(500000);
}

FRAME static void middle(void (*function)(void))
{
    FOR_SECONDS(0.3)
    function();
}

int main(int argc, char **argv)
{
    const char *name = argv[argc - 1];
    middle(strcmp(name, "pushes") == 0   ? pushes
           : strcmp(name, "framed") == 0 ? framed
           : strcmp(name, "based") == 0  ? based
                                         : lost);
    KEEP_FRAME();
    return 0;
}
