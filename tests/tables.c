/* Our reading of unwind tables and machine code, against libdw and objdump, on all of libc. */
#include "test.h"

#include "arch/x86_decode.h"
#include "unwind/call_check.h"
#include "unwind/cfi.h"
#include "unwind/epilogue.h"
#include "unwind/expression.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <inttypes.h>

static struct pfl_binaries binaries;

static struct pfl_binary *open_binary(const char *test, const char *path)
{
    char *absolute = realpath(path, NULL);
    struct pfl_binary *binary = pfl_binaries_get(&binaries, absolute, NULL);
    free(absolute);
    expect(pfl_binary_image(binary), "cannot open %s", path);
    skip_test_unless(binary->image->arch == &pfl_arch_x86_64, test, "this is no x86-64 machine");
    return binary;
}

static struct pfl_binary *open_libc(const char *test)
{
    Dl_info info;
    expect(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &info), "where is libc?");
    return open_binary(test, info.dli_fname);
}

static void expect_register(Dwarf_Frame *frame, const struct pfl_row *row, int number)
{
    Dwarf_Op memory[3];
    Dwarf_Op *ops;
    size_t count;
    struct pfl_register_rule ours = row->registers[number];
    assert_int_equal(dwarf_frame_register(frame, number, memory, &ops, &count), 0);
    if (count == 0) {
        assert_true(ours.where == PFL_SAME || ours.where == PFL_UNDEFINED);
    } else if (ours.where == PFL_AT_OFFSET) {
        assert_int_equal(ops[0].atom, DW_OP_call_frame_cfa);
        assert_int_equal(count > 1 ? (int64_t)ops[1].number : 0, ours.value);
    } else if (ours.where == PFL_IN_REGISTER) {
        assert_int_equal(ops[0].number, ours.value);
    } else {
        assert_true(ours.where == PFL_AT_EXPRESSION || ours.where == PFL_IS_EXPRESSION);
    }
}

static void expect_rows_of_libdw(const struct pfl_binary *binary)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory((char *)binary->image->bytes, binary->image->size);
    Dwarf_CFI *cfi = dwarf_getcfi_elf(elf);
    Elf64_Shdr text;
    size_t compared = 0;
    pfl_image_section(binary->image, ".text", &text);

    for (uint64_t at = text.sh_addr; at < text.sh_addr + text.sh_size; at += 1 + random_below(16)) {
        Dwarf_Frame *frame = NULL;
        struct pfl_fde fde;
        struct pfl_row row;
        bool found = pfl_frames_find(&binary->frames, at, &fde);
        assert_int_equal(found, dwarf_cfi_addrframe(cfi, at, &frame) == 0);
        assert_in_range(at, fde.start, fde.end - 1);
        if (!found)
            continue;

        Dwarf_Op *ops;
        size_t count;
        bool is_signal;
        assert_true(pfl_cfi_row(&fde, at, &row));
        assert_int_equal(dwarf_frame_info(frame, NULL, NULL, &is_signal), fde.return_column);
        assert_int_equal(is_signal, fde.is_signal);
        assert_int_equal(dwarf_frame_cfa(frame, &ops, &count), 0);
        assert_int_equal(row.cfa.where == PFL_IS_OFFSET, count == 1 && ops->atom == DW_OP_bregx);
        if (row.cfa.where == PFL_IS_OFFSET) {
            assert_int_equal(ops->number, row.cfa_register);
            assert_int_equal((int64_t)ops->number2, row.cfa.value);
        }
        for (int number = 0; number <= 16; number++)
            if (number != (int)binary->image->arch->sp)
                expect_register(frame, &row, number);
        free(frame);
        compared++;
    }
    assert_true(compared > 10000);
    dwarf_cfi_end(cfi);
    elf_end(elf);
}

TEST(rows_are_those_of_libdw)
{
    expect_rows_of_libdw(open_libc(__func__));
    expect_rows_of_libdw(open_binary(__func__, "known-static"));
}

TEST(random_instructions_are_refused_or_harmless)
{
    static struct pfl_memory memory;
    uint8_t bytes[24];
    size_t accepted = 0;
    struct pfl_registers registers = {.known = UINT32_MAX};
    for (int round = 0; round < 200000; round++) {
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = (uint8_t)(random_word() >> (round % 2 ? 0 : 58));
        struct pfl_cursor code = pfl_cursor_over(bytes, random_below(sizeof bytes));
        struct pfl_fde fde = {
            .end = 100, .program = code, .code_alignment = 1, .data_alignment = -8};
        struct pfl_row row;
        uint64_t result;
        struct pfl_x86_instruction instruction;
        fde.common_program = pfl_cursor_over(NULL, 0);
        pfl_memory_reset(&memory, (struct pfl_stack_bytes){0, sizeof bytes, bytes}, 8);
        accepted += pfl_cfi_row(&fde, 50, &row);
        accepted += pfl_expression_evaluate(code, &registers, &memory, &(uint64_t){8}, &result);
        if (pfl_x86_decode(code, round % 4 < 2, &instruction))
            assert_in_range(instruction.length, 1, pfl_cursor_left(&code));
    }
    assert_in_range(accepted, 1000, 399000);
}

/* Takes the next line of `objdump -dw`, and gives its address, its length and its text. */
static bool next_instruction(char **listing, uint64_t *address, unsigned *length, const char **text)
{
    for (char *line; (line = strsep(listing, "\n"));) {
        *address = strtoull(strsep(&line, "\t"), NULL, 16);
        const char *bytes = strsep(&line, "\t");
        *text = line;
        if (!line || strstr(line, "(bad)"))
            continue;
        for (*length = 0; bytes[(size_t)*length * 3] > ' ';)
            ++*length;
        return true;
    }
    return false;
}

#define FOR_EACH_INSTRUCTION(binary, section)                                   \
    need_program("objdump");                                                    \
    char *listing = output_of("objdump", "-dw", "-j", section, (binary)->path); \
    uint64_t address;                                                           \
    unsigned length;                                                            \
    const char *text;                                                           \
    while (next_instruction(&listing, &address, &length, &text))

TEST(instructions_have_the_lengths_that_objdump_gives)
{
    struct pfl_binary *libc = open_libc(__func__);
    size_t compared = 0;
    FOR_EACH_INSTRUCTION(libc, ".text")
    {
        struct pfl_x86_instruction instruction;
        assert_true(pfl_x86_decode(pfl_image_bytes(libc->image, address), true, &instruction));
        /* objdump joins fwait to the instruction after it. */
        expect(instruction.length == length || instruction.opcode == 0x9b, "%s", text);
        compared++;
    }
    assert_true(compared > 100000);
}

TEST(rules_from_the_code_agree_with_the_tables)
{
    struct pfl_binary *libc = open_libc(__func__);
    struct pfl_binary untabled = {.image = libc->image, .frames = {.image = libc->image}};
    size_t tried = 0;
    size_t right = 0;
    size_t wrong = 0;
    FOR_EACH_INSTRUCTION(libc, ".text")
    {
        struct pfl_fde fde;
        struct pfl_row row;
        if (random_below(8) || strstr(text, "nop") ||
            !pfl_frames_find(&libc->frames, address, &fde) || !pfl_cfi_row(&fde, address, &row) ||
            row.cfa_register != libc->image->arch->sp)
            continue;
        struct pfl_rule rule = pfl_epilogue_rule(&untabled, address, false);
        tried++;
        if (rule.kind == PFL_RULE_FROM_SP)
            ++*((int32_t)rule.cfa_offset == row.cfa.value ? &right : &wrong);
    }
    print_message("of %zu instructions, %zu right and %zu wrong\n", tried, right, wrong);
    assert_true(right > tried * 90 / 100 && wrong < tried / 100);
}

/* GNU ld describes its stubs with an expression, which is the truth for the linkers that do not. */
TEST(the_depth_in_a_stub_is_that_of_its_table)
{
    static struct pfl_memory memory;
    struct pfl_binary *known = open_binary(__func__, "known");
    const struct pfl_arch *arch = known->image->arch;
    size_t pushed = 0;
    FOR_EACH_INSTRUCTION(known, ".plt")
    {
        struct pfl_fde fde;
        struct pfl_row row;
        struct pfl_registers registers = {.known = UINT32_MAX};
        registers.values[arch->pc] = address;
        expect(pfl_frames_find(&known->frames, address, &fde) && pfl_cfi_row(&fde, address, &row),
               "no row");
        uint64_t cfa = (uint64_t)row.cfa.value;
        if (row.cfa.where == PFL_IS_EXPRESSION)
            assert_true(pfl_expression_evaluate(pfl_cursor_over(row.cfa.expression, (size_t)cfa),
                                                &registers, &memory, NULL, &cfa));
        if (strstr(text, "nop") || strstr(text, "xchg"))
            continue;
        assert_int_equal(cfa, 8 + 8 * arch->plt_depth(pfl_image_code(known->image, address)));
        pushed += cfa > 8;
    }
    assert_true(pushed > 10);
}

TEST(real_calls_pass_the_check_and_others_mostly_fail)
{
    struct pfl_binary *libc = open_libc(__func__);
    struct pfl_calls calls = {0};
    size_t direct = 0;
    size_t stray_passed = 0;
    uint64_t earlier_target = 0;
    FOR_EACH_INSTRUCTION(libc, ".text")
    {
        if (strncmp(text, "call ", 5) != 0 || strstr(text, "@plt"))
            continue;
        const struct pfl_segment *segment = pfl_image_segment(libc->image, address);
        uint64_t to_offset = segment->offset - segment->address;
        uint64_t target = strchr(text, '*') ? address : strtoull(text + 5, NULL, 16);
        struct pfl_code_site call = {libc, address + length - 1 + to_offset};
        enum pfl_call_verdict verdict =
            pfl_calls_check(&calls, call, (struct pfl_code_site){libc, target + to_offset});
        expect(verdict >= (target == address ? PFL_CALL_POSSIBLE : PFL_CALL_PROVEN), "%s", text);
        if (target == address || target == earlier_target)
            continue;
        stray_passed += pfl_calls_check(&calls, call,
                                        (struct pfl_code_site){libc, earlier_target + to_offset}) !=
                        PFL_CALL_IMPOSSIBLE;
        earlier_target = target;
        direct++;
    }
    print_message("of %zu calls with a wrong callee, %zu passed\n", direct, stray_passed);
    assert_true(direct > 1000 && stray_passed < direct / 4);
    pfl_calls_free(&calls);
}

RUN_TESTS(CASE(rows_are_those_of_libdw), CASE(random_instructions_are_refused_or_harmless),
          CASE(instructions_have_the_lengths_that_objdump_gives),
          CASE(rules_from_the_code_agree_with_the_tables),
          CASE(the_depth_in_a_stub_is_that_of_its_table),
          CASE(real_calls_pass_the_check_and_others_mostly_fail))
