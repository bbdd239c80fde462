/* Names for addresses: function, file, line and inlined calls. Part of libperflet-profile. */
#ifndef PERFLET_SYMBOLIZER_H
#define PERFLET_SYMBOLIZER_H

#include <perflet/base.h>

#include <sys/types.h>

enum perflet_frame_flag {
    PERFLET_FRAME_KERNEL = 1 << 0,
    /* No symbol covers the address. `function` is then its binary and offset. */
    PERFLET_FRAME_UNNAMED = 1 << 1,
    /* The code was made while the program ran. */
    PERFLET_FRAME_JIT = 1 << 2,
    /* Since 0.2. Several functions were folded into this code, and `function` is one of them. */
    PERFLET_FRAME_FOLDED = 1 << 3,
    /* A function of the language that `binary` names: "[python]", "[java]" or "[javascript]". */
    PERFLET_FRAME_LANGUAGE = 1 << 4,
};

/*
 * One function at one address. The strings come from the profiled program and may hold any bytes.
 */
struct perflet_frame {
    const char *function; /* demangled and qualified, without parameters; never NULL */
    const char *binary;   /* a path, or a name in brackets such as "[vdso]" */
    uint64_t offset;      /* in the binary's file; the address itself where there is no file */
    const char *file;     /* NULL without debug information */
    uint32_t line;        /* or 0 */
    uint32_t flags;       /* enum perflet_frame_flag */
    const struct perflet_frame *inlined_into; /* NULL for a function with a frame of its own */
    uint64_t function_offset; /* from the start of the outermost function, if that is named */
    /*
     * Since 0.2. These two tell functions of one name apart, and are equal for all inlined copies
     * and compiler clones of one function. `signature` survives a rebuild. It is the parameter list
     * with its qualifiers, such as "(int) const", and NULL for languages without overloading.
     * `declaration` is the "file:line" of a function that is not visible outside its file, such as
     * a static one or a lambda. Without debug information it is only the file's name, if
     * the symbol table has that. It is NULL for other functions.
     */
    const char *signature;
    const char *declaration;
};

struct perflet_symbolizer;

struct perflet_symbolizer_options {
    size_t size;
    pid_t pid; /* whose addresses; by default this process's */
    /* Where to look for separate debug files before /usr/lib/debug, separated by colons. */
    const char *debug_directories;
    /* Of an ELF file, or its debug file, whose own addresses are meant instead of a process's. */
    const char *path;
    /* Since 0.2. Is told each second, in a few words, while a debuginfod server is being asked. */
    void (*progress)(const char *text, void *context);
    void *context;
};

/* Takes note of what the process has mapped now. Names are read when they are first needed. */
PERFLET_API int perflet_symbolizer_open(const struct perflet_symbolizer_options *options,
                                        struct perflet_symbolizer **symbolizer,
                                        struct perflet_error *error);
PERFLET_API void perflet_symbolizer_close(struct perflet_symbolizer *symbolizer);

/*
 * Stores the innermost frame at `address`, which lives as long as the symbolizer. An address that
 * has no name is no failure. For a return address, pass the address minus one: the call itself.
 */
PERFLET_API int perflet_symbolizer_lookup(struct perflet_symbolizer *symbolizer, uint64_t address,
                                          const struct perflet_frame **frame,
                                          struct perflet_error *error);

/* The notice at `index`, or NULL past the last. They live as long as the symbolizer. */
PERFLET_API const char *perflet_symbolizer_notice(const struct perflet_symbolizer *symbolizer,
                                                  size_t index);

#endif
