/*
 * Damage to a small JVM: the processor, then patches of four bytes each (a place, a byte, and how
 * much to write) for its memory, its layout, and the registers and stack of a sample.
 */
#include "fuzz.h"

#include "language/hotspot/code_cache.h"
#include "language/hotspot/frames.h"

#include <errno.h>

#define AT(member) (BASE + offsetof(struct jvm, member))
#define FIELD(type, member)                                                      \
    {                                                                            \
        offsetof(struct type, member), sizeof(((struct type *)0)->member), false \
    }
#define NUMBER(value)   \
    {                   \
        value, 8, false \
    }

enum {
    BASE = 0x10000,
    STACK = 0x7000000,
    SEGMENT = 256,
    BLOBS = 4,
    CODE_SIZE = 96,
    BY_RETURN = 20, /* where each blob's code follows a call */
};

struct block {
    uint32_t length, is_used;
    struct blob {
        uint64_t name, method, entry, deopt, scopes, outside;
        uint32_t size, complete, frame_size, code_offset, data_offset, id, original_pc, stubs;
        uint32_t places_offset, places_end, metadata_offset, outside_size;
        struct place {
            uint32_t pc, scope;
        } places[2];
        uint64_t metadata;
        uint8_t stream[16];
        struct codelet {
            uint64_t description, size;
        } codelet;
        uint8_t code[CODE_SIZE];
    } blob;
};
_Static_assert(sizeof(struct block) == SEGMENT, "a block is one segment");

struct jvm {
    struct block blocks[BLOBS];
    uint8_t segment_map[8];
    uint64_t heaps, interpreter, call_stub_return, routines;
    struct jvm_array {
        uint64_t length, data, item;
    } array;
    struct jvm_heap {
        uint64_t low, limit, segment_map, shift;
    } heap;
    struct jvm_queue {
        uint64_t buffer, end;
    } queue;
    uint64_t routine[5];
    uint64_t method;
    struct constant_method {
        uint64_t pool;
        uint16_t words, flags, code_size, name, signature, padding[3];
    } constant_part;
    uint8_t bytecodes_and_lines[16];
    struct jvm_pool {
        uint64_t holder, source;
    } pool;
    uint64_t slots[3], klass;
    struct jvm_symbol {
        uint8_t length;
        char body[23];
    } symbols[3];
    char names[5][40];
    uint64_t variables[15], table[8];
};

struct world {
    struct jvm jvm;
    uint64_t registers[PFL_REGISTERS];
    uint64_t stack[48];
    struct pfl_hotspot_layout layout;
};

static const struct pfl_hotspot_layout layout = {
    .statics = {.heaps = NUMBER(AT(heaps)),
                .interpreter = NUMBER(AT(interpreter)),
                .call_stub_return = NUMBER(AT(call_stub_return))},
    .array = {FIELD(jvm_array, length), FIELD(jvm_array, data)},
    .heap = {NUMBER(0), FIELD(jvm_heap, segment_map), FIELD(jvm_heap, shift), NUMBER(0), NUMBER(8)},
    .block = {NUMBER(8), FIELD(block, length), FIELD(block, is_used)},
    .blob = {FIELD(blob, name), FIELD(blob, size), FIELD(blob, complete), FIELD(blob, frame_size),
             .code_offset = FIELD(blob, code_offset), FIELD(blob, data_offset)},
    .nmethod = {.method = FIELD(blob, method),
                .compile_id = FIELD(blob, id),
                .entry = FIELD(blob, entry),
                .original_pc = FIELD(blob, original_pc),
                .stubs_offset = FIELD(blob, stubs),
                .deopt = FIELD(blob, deopt),
                .metadata_offset = FIELD(blob, metadata_offset),
                .scopes = FIELD(blob, scopes),
                .places_offset = FIELD(blob, places_offset),
                .places_end = FIELD(blob, places_end)},
    .place = {NUMBER(sizeof(struct place)), FIELD(place, pc), FIELD(place, scope)},
    .codelets = {FIELD(jvm_queue, buffer), FIELD(jvm_queue, end), NUMBER(sizeof(struct codelet)),
                 FIELD(codelet, size), FIELD(codelet, description)},
    .method = {NUMBER(0), NUMBER(sizeof(struct constant_method)), FIELD(constant_method, pool),
               FIELD(constant_method, words), FIELD(constant_method, flags), NUMBER(1),
               FIELD(constant_method, code_size), FIELD(constant_method, name),
               FIELD(constant_method, signature)},
    .pool = {NUMBER(sizeof(struct jvm_pool)), FIELD(jvm_pool, holder), FIELD(jvm_pool, source)},
    .klass = {.name = NUMBER(0)},
    .symbol = {FIELD(jvm_symbol, length), FIELD(jvm_symbol, body)},
};

static uint64_t code_of(size_t blob)
{
    return AT(blocks[0].blob.code) + blob * SEGMENT;
}

/* Every blob has this x86-64 code: a prologue, a call, an epilogue, and the interpreter's one. */
static struct block block_of(size_t index)
{
    return (struct block){
        1,
        1,
        {
            .name = AT(names) + index * sizeof((struct jvm *)0)->names[0],
            .method = AT(method),
            .entry = code_of(index),
            .deopt = code_of(index) + 60,
            .scopes = AT(blocks[0].blob.stream),
            .outside = AT(blocks[0].blob),
            .size = sizeof(struct blob),
            .complete = 8,
            .frame_size = index ? 0 : 4,
            .code_offset = offsetof(struct blob, code),
            .data_offset = sizeof(struct blob),
            .stubs = offsetof(struct blob, code) + 56,
            .places_offset = offsetof(struct blob, places),
            .places_end = offsetof(struct blob, metadata),
            .metadata_offset = offsetof(struct blob, metadata),
            .outside_size = sizeof(struct blob),
            .places = {{BY_RETURN, 4}, {40, 1}},
            .metadata = AT(method),
            .stream = {0, 0, 1, 1, 1, 1, 4},
            .codelet = {AT(names[4]), sizeof(struct codelet) + CODE_SIZE},
            .code =
                "\x55\x48\x8b\xec\x48\x83\xec\x10\x50\x58\x90\x90\x90\x90\x90\xe8\0\1\0\0\x90\x48"
                "\x83\xc4\x10\x5d\xc3"
                "\x48\x8b\x5d\xf8\xc9\x41\x5d\x48\x8b\xe3\x41\xff\xe5\x58\x4c\x8b\xec\x50\xff\xe1",
        }};
}

/* The stack has a compiled frame with an inlined call, an interpreted one, and the call stub. */
static void create(struct world *world)
{
    *world = (struct world){
        .jvm =
            {
                .heaps = AT(array),
                .interpreter = AT(queue),
                .call_stub_return = code_of(2) + BY_RETURN,
                .routines = AT(routine),
                .array = {1, AT(array.item), AT(heap)},
                .heap = {BASE, BASE + BLOBS * SEGMENT, AT(segment_map), 8},
                .queue = {AT(blocks[1].blob.codelet), sizeof(struct codelet) + CODE_SIZE},
                .routine = {0, 0, AT(names[2]), code_of(2), code_of(2) + CODE_SIZE},
                .method = AT(constant_part),
                .constant_part = {AT(pool), 5, 1, 8, 1, 2, {0}},
                .bytecodes_and_lines = {[8] = 0xff, 0, 20, 2 << 3 | 1},
                .pool = {AT(klass), 1},
                .slots = {0, AT(symbols[1]), AT(symbols[2])},
                .klass = AT(symbols[0]),
                .symbols = {{21, "shop/C$$Lambda$1+0x10"}, {3, "add"}, {12, "(I[Lshop/C;)V"}},
                .names = {"nmethod", "Interpreter", "StubRoutines", "I2C/C2I adapters",
                          "method entry point (kind = zerolocals)"},
                .variables = {AT(table), 32, 0, 8, 8, 24, 16, 16, AT(table), 32, 0, 8, AT(table),
                              32, 8},
                .table = {AT(names[0]), AT(names[1])},
            },
        .stack = {[2] = STACK + 16 * 8,
                  code_of(1) + BY_RETURN,
                  [7] = AT(bytecodes_and_lines),
                  AT(bytecodes_and_lines),
                  [13] = AT(method),
                  [15] = STACK + 18 * 8,
                  STACK + 24 * 8,
                  code_of(2) + BY_RETURN},
        .layout = layout,
    };
    for (size_t i = 0; i < BLOBS; i++)
        world->jvm.blocks[i] = block_of(i);
    for (size_t i = 0; i < PFL_REGISTERS; i++)
        world->registers[i] = i % 3 ? STACK + 16 * 8 : AT(method);
}

/* A layout has whatever numbers the process gives, but sizes of its own. */
static void patch(struct world *world, struct pfl_cursor *input)
{
    size_t place = pfl_cursor_u16(input) % sizeof *world;
    uint8_t byte = pfl_cursor_u8(input);
    size_t size = 1U << pfl_cursor_u8(input) % 4;
    size_t in_layout = place - offsetof(struct world, layout);
    if (in_layout < sizeof layout)
        place -= in_layout % sizeof(struct pfl_hotspot_fact) / 8 * 8;
    memset((uint8_t *)world + place / size * size, byte, size);
}

static ssize_t read_jvm(void *context, pid_t tid, const struct pfl_read_range *ranges, size_t count,
                        void *into)
{
    size_t done = 0;
    (void)tid;
    for (size_t i = 0; i < count; i++) {
        struct pfl_cursor bytes =
            pfl_cursor_from(pfl_cursor_over(context, sizeof(struct jvm)), ranges[i].address - BASE);
        size_t size = PFL_MIN(ranges[i].size, pfl_cursor_left(&bytes));
        pfl_cursor_copy(&bytes, (uint8_t *)into + done, size);
        done += size;
        if (size < ranges[i].size)
            return done ? (ssize_t)done : -EFAULT;
    }
    return (ssize_t)done;
}

/* Walks from `pc` as far as the reader leads, and returns the number of frames that it named. */
static size_t walk_from(struct pfl_hotspot *vm, const struct world *world, uint64_t pc)
{
    static struct pfl_chain chain;
    static struct pfl_memory memory;
    pfl_memory_reset(&memory,
                     (struct pfl_stack_bytes){STACK, sizeof world->stack, (void *)world->stack}, 8);
    struct pfl_walker walk = {.chain = &chain,
                              .space = vm->process->space,
                              .frame = {vm->arch, &memory, .interrupted = true}};
    for (unsigned i = 0; i < PFL_REGISTERS; i++)
        pfl_registers_set(&walk.frame.registers, i, world->registers[i]);
    walk.frame.registers.values[vm->arch->sp] = STACK;
    walk.frame.registers.values[vm->arch->pc] = pc;
    pfl_chain_cut(&chain, 0, PERFLET_TRUNCATION_NONE);
    do {
        walk.frame.interrupted = !chain.count;
        chain.entries[chain.count++] = walk.frame.registers.values[vm->arch->pc];
    } while (chain.count < 8 && pfl_hotspot_visit(vm, &walk) == PFL_STEP_DONE);

    size_t named = 0;
    pfl_splice_apply(vm->process->splice, &chain);
    for (size_t i = 0; i < chain.count; i++)
        named += pfl_language_of_address(chain.entries[i]) != 0;
    return named;
}

/* Newer versions keep the scopes outside the blob. */
static void set_version(struct pfl_hotspot *vm, unsigned version)
{
    vm->version = version;
    if (version < 23)
        return;
    vm->layout.nmethod.immutable_data = (struct pfl_hotspot_fact)FIELD(blob, outside);
    vm->layout.nmethod.immutable_size = (struct pfl_hotspot_fact)FIELD(blob, outside_size);
    vm->layout.nmethod.scopes_offset = vm->layout.nmethod.places_end;
    vm->layout.blob.mutable_data = vm->layout.nmethod.immutable_data;
    vm->layout.blob.mutable_size = vm->layout.nmethod.immutable_size;
    vm->layout.blob.relocation_size = vm->layout.nmethod.metadata_offset;
}

static void read_tables(const struct pfl_language_process *process)
{
    struct pfl_hotspot_tables tables;
    struct pfl_hotspot_layout read;
    const char *missing;
    for (size_t i = 0; i < PFL_COUNT(tables.variables); i++)
        tables.variables[i] = AT(variables) + 8 * i;
    require(pfl_hotspot_layout_read(process, &tables, &read, &missing) < 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static struct world world;
    static struct pfl_splice splice;
    static struct pfl_image image;
    static const struct pfl_binary binary = {.image = &image};
    static const struct pfl_space space;
    struct pfl_frame_table frames = {.language = 2, .lock = PTHREAD_MUTEX_INITIALIZER};
    struct pfl_language_process process = {.space = &space,
                                           .binary = &binary,
                                           .frames = &frames,
                                           .splice = &splice,
                                           .reader =
                                               &(struct pfl_thread_reader){read_jvm, &world.jvm}};
    struct pfl_cursor input = pfl_cursor_over(bytes, size);
    uint8_t choice = pfl_cursor_u8(&input);
    struct pfl_hotspot vm = {.process = &process,
                             .arch = choice & 1 ? &pfl_arch_arm64 : &pfl_arch_x86_64,
                             .routine_list = AT(routines),
                             .time = UINT64_MAX / 2};
    create(&world);

    /* The second round finds what the first has cached, and the memory changed under it. */
    for (size_t round = 0; round < 2; round++) {
        for (size_t patches = (size + 7) / 8; size > 1 && patches--;)
            patch(&world, &input);
        read_tables(&process);
        vm.layout = world.layout;
        set_version(&vm, choice & 2 ? 25 : 17);
        pfl_hotspot_code_cache_find(&vm);
        size_t named = walk_from(&vm, &world, code_of(0) + 10);
        require(size || named == 4);
        for (size_t at = choice / 4 % 4; at < BLOBS * CODE_SIZE; at += 4)
            walk_from(&vm, &world, code_of(at / CODE_SIZE) + at % CODE_SIZE);
    }
    pfl_hotspot_free(&vm);
    pfl_frame_table_free(&frames);
    return 0;
}
