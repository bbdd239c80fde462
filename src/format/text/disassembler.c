#include "format/text/disassembler.h"

#include "base/error.h"
#include "base/text.h"

#if __has_include(<capstone/capstone.h>) && !defined(PFL_WITHOUT_CAPSTONE)

#include <capstone/capstone.h>
#include <dlfcn.h>
#include <stdio.h>

#define TEXT_OF(number) #number
#define LIBRARY_OF(major) "libcapstone.so." TEXT_OF(major)
#define FUNCTION(name) ((__typeof__(&(name)))dlsym(disassembler->library, #name))

struct pfl_disassembler {
    const struct pfl_image *image;
    void *library;
    csh handle;
    cs_insn *decoded;
};

static const struct {
    uint16_t machine;
    cs_arch arch;
    cs_mode mode;
} machines[] = {
    {EM_X86_64, CS_ARCH_X86, CS_MODE_64},
    {EM_386, CS_ARCH_X86, CS_MODE_32},
    {EM_AARCH64, (cs_arch)1 /* ARM64, which later versions call AARCH64 */, CS_MODE_ARM},
};

static int load(struct pfl_disassembler *disassembler, struct perflet_error *error)
{
    size_t kind = 0;
    while (kind < PFL_COUNT(machines) && machines[kind].machine != disassembler->image->machine)
        kind++;

    disassembler->library = dlopen(LIBRARY_OF(CS_API_MAJOR), RTLD_LAZY);
    if (!disassembler->library) {
        pfl_error_set(error, ELIBACC, "instructions need %s", LIBRARY_OF(CS_API_MAJOR));
        pfl_error_remedy(error, "install your distribution's capstone library");
        return -ELIBACC;
    }
    if (kind == PFL_COUNT(machines) ||
        FUNCTION(cs_open)(machines[kind].arch, machines[kind].mode, &disassembler->handle))
        return pfl_fail(error, EOPNOTSUPP, "perflet shows only x86 and ARM64 instructions");
    if (machines[kind].arch == CS_ARCH_X86) /* as in perf, gdb and objdump */
        FUNCTION(cs_option)(disassembler->handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
    disassembler->decoded = FUNCTION(cs_malloc)(disassembler->handle);
    return disassembler->decoded ? 0 : pfl_fail_memory(error);
}

int pfl_disassembler_open(const struct pfl_image *image, struct pfl_disassembler **opened,
                          struct perflet_error *error)
{
    struct pfl_disassembler *disassembler = calloc(1, sizeof *disassembler);
    if (disassembler)
        disassembler->image = image;
    int result = disassembler ? load(disassembler, error) : pfl_fail_memory(error);
    if (result < 0)
        pfl_disassembler_close(disassembler);
    *opened = result < 0 ? NULL : disassembler;
    return result;
}

void pfl_disassembler_close(struct pfl_disassembler *disassembler)
{
    if (!disassembler)
        return;
    if (disassembler->decoded)
        FUNCTION(cs_free)(disassembler->decoded, 1);
    if (disassembler->handle)
        FUNCTION(cs_close)(&disassembler->handle);
    if (disassembler->library)
        dlclose(disassembler->library);
    free(disassembler);
}

bool pfl_disassembler_read(struct pfl_disassembler *disassembler, uint64_t address,
                           struct pfl_instruction *instruction)
{
    struct pfl_cursor code = pfl_image_bytes(disassembler->image, address);
    size_t left = pfl_cursor_left(&code);
    const cs_insn *decoded = disassembler->decoded;
    *instruction = (struct pfl_instruction){.address = address};
    if (!FUNCTION(cs_disasm_iter)(disassembler->handle, &code.at, &left, &address,
                                  disassembler->decoded))
        return false;

    instruction->size = decoded->size;
    snprintf(instruction->text, sizeof instruction->text, "%-*s%s%s", *decoded->op_str ? 7 : 0,
             decoded->mnemonic, *decoded->op_str ? " " : "", decoded->op_str);
    bool branches = strchr("jb", *decoded->mnemonic) || strstr(decoded->mnemonic, "call");
    if (!branches ||
        !pfl_text_number(decoded->op_str + (*decoded->op_str == '#'), &instruction->target))
        instruction->target = 0;
    return true;
}

#else

int pfl_disassembler_open(const struct pfl_image *image, struct pfl_disassembler **disassembler,
                          struct perflet_error *error)
{
    (void)image;
    *disassembler = NULL;
    pfl_error_set(error, EOPNOTSUPP, "this perflet was built without capstone");
    pfl_error_remedy(error, "install libcapstone-dev and build it again");
    return -EOPNOTSUPP;
}

void pfl_disassembler_close(struct pfl_disassembler *disassembler)
{
    (void)disassembler;
}

bool pfl_disassembler_read(struct pfl_disassembler *disassembler, uint64_t address,
                           struct pfl_instruction *instruction)
{
    (void)disassembler, (void)address, (void)instruction;
    return false;
}

#endif
