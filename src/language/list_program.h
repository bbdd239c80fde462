/* The BPF program that copies a thread's linked list at each of its samples. */
#ifndef PFL_LANGUAGE_LIST_PROGRAM_H
#define PFL_LANGUAGE_LIST_PROGRAM_H

#include <linux/bpf.h>
#include <stdint.h>

enum {
    PFL_LIST_NODE_SIZE = 80,
    PFL_LIST_LONGEST = 160, /* a longer one is not copied at all */
};

/* Where a thread's list is. The program looks it up by the thread's id. */
struct pfl_list_place {
    uint64_t head;        /* the address of the pointer to the first node */
    uint32_t is_indirect; /* that pointer is to a struct, which has the real one at `head_offset` */
    uint32_t head_offset;
    uint64_t next_offset; /* in a node */
};

/* What the program writes to its ring, with as many nodes as the list has. */
struct pfl_list_copy {
    uint64_t time, ip; /* close to the sample's, and the same as the sample's */
    uint64_t holder;   /* what `head` held */
    uint32_t tid, count;
    struct pfl_list_node {
        uint64_t address;
        uint8_t bytes[PFL_LIST_NODE_SIZE];
    } nodes[];
};

struct pfl_list_maps {
    int places;  /* from a thread's id to a struct pfl_list_place */
    int scratch; /* for each CPU, room for the longest copy */
    int ring;
};

/* The system call. Returns its result, or a negative errno. */
int pfl_bpf(enum bpf_cmd command, union bpf_attr *attr);

/* Returns a descriptor of the program, or a negative errno. */
int pfl_list_program_load(const struct pfl_list_maps *maps);

#endif
