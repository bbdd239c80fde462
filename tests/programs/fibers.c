/* Runs middle() on another stack, in the manner of some library for fibers or coroutines. */
#include "ways.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>

enum {
    STACK_SIZE = 1 << 20,
};

static _Alignas(4096) char stacks[2][STACK_SIZE];

/* The unwind table leads back to the old stack, as in Rust's stacker. */
void call_on_stack(void (*function)(void), char *top);
__asm__(".text\n"
        ".type call_on_stack, @function\n"
        "call_on_stack:\n"
        ".cfi_startproc\n"
        "  push %rbp\n"
        ".cfi_def_cfa_offset 16\n"
        ".cfi_offset rbp, -16\n"
        "  mov %rsp, %rbp\n"
        ".cfi_def_cfa_register rbp\n"
        "  mov %rsi, %rsp\n"
        "  call *%rdi\n"
        "  leave\n"
        ".cfi_def_cfa rsp, 8\n"
        "  ret\n"
        ".cfi_endproc\n"
        ".size call_on_stack, . - call_on_stack\n");

FRAME static void *worker(void *top)
{
    call_on_stack(middle, top);
    KEEP_FRAME();
    return NULL;
}

static void switch_in_thread(char *from, char *to)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, from, STACK_SIZE);
    pthread_create(&thread, &attributes, worker, to + STACK_SIZE);
    pthread_join(thread, NULL);
}

FRAME static void lower(void)
{
    switch_in_thread(stacks[1], stacks[0]);
}

FRAME static void higher(void)
{
    switch_in_thread(stacks[0], stacks[1]);
}

FRAME static void entry(void)
{
    middle();
    exit(0);
}

static void jump_to_entry(uint64_t return_address)
{
    __asm__ volatile("mov %0, %%rsp; push %1; jmp *%2" ::"r"(stacks[0] + STACK_SIZE),
                     "r"(return_address), "r"(entry));
}

/* As in Ruby. */
FRAME static void zero(void)
{
    jump_to_entry(0);
}

/* As in minicoro. */
FRAME static void marker(void)
{
    jump_to_entry(0xdeaddeaddeaddead);
}

/* As in libco and libaco. */
FRAME static void guard(void)
{
    jump_to_entry((uint64_t)marker);
}

/* No library does this. It is what a wrong unwind table would find. */
FRAME static void garbage(void)
{
    jump_to_entry(12345);
}

FRAME static void boost(void)
{
    void *library = dlopen("libboost_context.so", RTLD_NOW);
    if (!library)
        exit(3);
    void *(*make)(void *, size_t, void (*)(void)) = dlsym(library, "make_fcontext");
    void (*jump)(void *, void *) = dlsym(library, "jump_fcontext");
    jump(make(stacks[0] + STACK_SIZE, STACK_SIZE, entry), NULL);
}

MAIN_WITH_WAYS(WAY(lower), WAY(higher), WAY(zero), WAY(marker), WAY(guard), WAY(garbage),
               WAY(boost))
