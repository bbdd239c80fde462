#include "language/v8/layout.h"

#include "binary/exports.h"

enum {
    FEWEST_BUILTIN_BYTES = 512 << 10,
};

/* clang-format off */
static const struct pfl_v8_version versions[] = {
    {11, 3, /* Node 20 */
     .feedback_slot = 40, .closure_shared = 24, .shared_scope = 16, .shared_script = 32,
     .scope_flags = 12, .scope_variables = 32, .function_scope = 2,
     .bytecode_positions = 32, .bytecode_start = 54,
     .code_data = 16, .code_positions = 24, .code_flags = 48, .code_size = 56,
     .baseline_kind = 11, .stream_header = 16,
     .data_literals = 2, .data_shared = 6, .data_inlinings = 7, .data_exits = 8},
    {12, 4, /* Node 22 */
     .feedback_slot = 48, .closure_shared = 32, .shared_scope = 16, .shared_script = 32,
     .scope_flags = 12, .scope_variables = 32, .function_scope = 2,
     .bytecode_positions = 24, .bytecode_start = 64,
     .code_data = 8, .code_positions = 16, .code_flags = 48, .code_size = 52,
     .baseline_kind = 10, .stream_header = 32,
     .data_literals = 2, .data_shared = 6, .data_inlinings = 7, .data_exits = 8},
    {13, 6, /* Node 24 */
     .feedback_slot = 48, .closure_shared = 32, .shared_scope = 24, .shared_script = 40,
     .scope_flags = 8, .scope_start = 32, .scope_variables = 48, .function_scope = 4,
     .bytecode_positions = 24, .bytecode_start = 64,
     .code_data = 8, .code_positions = 16, .code_flags = 52, .code_size = 56,
     .baseline_kind = 10, .stream_header = 32,
     .data_literals = 3, .data_shared = 7, .data_inlinings = 8, .data_exits = 9,
     .translation_operands = "643321343331003311101111111111111111101111121"},
};
/* clang-format on */

static const struct {
    const char *symbol;
    bool is_optional;
} type_symbols[PFL_V8_TYPES] = {
    [PFL_V8_BYTECODE] = {"v8dbg_type_BytecodeArray__BYTECODE_ARRAY_TYPE", false},
    [PFL_V8_BYTES] = {"v8dbg_type_ByteArray__BYTE_ARRAY_TYPE", false},
    [PFL_V8_TRUSTED_BYTES] = {"v8dbg_type_TrustedByteArray__TRUSTED_BYTE_ARRAY_TYPE", true},
    [PFL_V8_CODE] = {"v8dbg_type_Code__CODE_TYPE", false},
    [PFL_V8_DEBUG_INFO] = {"v8dbg_type_DebugInfo__DEBUG_INFO_TYPE", false},
    [PFL_V8_INTERPRETER_DATA] = {"v8dbg_type_InterpreterData__INTERPRETER_DATA_TYPE", false},
    [PFL_V8_ODDBALL] = {"v8dbg_type_Oddball__ODDBALL_TYPE", false},
    [PFL_V8_SCOPE] = {"v8dbg_type_ScopeInfo__SCOPE_INFO_TYPE", false},
    [PFL_V8_SCRIPT] = {"v8dbg_type_Script__SCRIPT_TYPE", false},
    [PFL_V8_SHARED] = {"v8dbg_type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE", false},
    [PFL_V8_SHARED_WRAPPER] =
        {"v8dbg_type_SharedFunctionInfoWrapper__SHARED_FUNCTION_INFO_WRAPPER_TYPE", true},
};

const struct pfl_v8_version *pfl_v8_version_at(size_t index)
{
    return index < PFL_COUNT(versions) ? &versions[index] : NULL;
}

/* The initial value of an exported int. One that is 0 has no bytes in the file. */
static int32_t constant(const struct pfl_image *image, const char *name)
{
    Elf64_Sym symbol;
    if (!pfl_image_find_export(image, name, &symbol))
        return 0;
    struct pfl_cursor bytes = pfl_image_bytes(image, symbol.st_value);
    return (int32_t)pfl_cursor_u32(&bytes);
}

static bool read_types(struct pfl_v8_layout *layout, const struct pfl_image *image)
{
    for (size_t type = PFL_V8_STRING + 1; type < PFL_V8_TYPES; type++) {
        layout->instance_types[type] = (uint16_t)constant(image, type_symbols[type].symbol);
        if (!layout->instance_types[type] && !type_symbols[type].is_optional)
            return false;
    }
    return true;
}

/* The builtins are by far the longest code without unwind tables. This needs no symbols. */
static bool find_builtins(struct pfl_v8_layout *layout, const struct pfl_binary *binary)
{
    const struct pfl_frames_index *index = &binary->frames.loaded;
    int64_t widest = 0;
    uint64_t middle = 0;
    for (size_t i = 1; i < index->count; i++) {
        int64_t width = (int64_t)index->rows[i].start - index->rows[i - 1].start;
        if (width > widest) {
            widest = width;
            middle = index->base + (uint64_t)(index->rows[i].start - width / 2);
        }
    }
    struct pfl_fde gap;
    const struct pfl_segment *segment = pfl_image_segment(binary->image, middle);
    if (widest < FEWEST_BUILTIN_BYTES || !segment || pfl_frames_find(&binary->frames, middle, &gap))
        return false;
    uint64_t shift = segment->offset - segment->address;
    layout->builtins = (struct pfl_file_span){binary, gap.start + shift, gap.end + shift};
    return true;
}

static void read_bytecode_sizes(struct pfl_v8_layout *layout, const struct pfl_image *image)
{
    Elf64_Sym symbol;
    size_t scales = PFL_COUNT(layout->bytecode_sizes);
    if (!pfl_image_find_symbol(image, "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE",
                               &symbol) ||
        symbol.st_size > sizeof layout->bytecode_sizes)
        return;
    struct pfl_cursor bytes = pfl_image_bytes(image, symbol.st_value);
    for (size_t i = 0; i < scales; i++)
        pfl_cursor_copy(&bytes, layout->bytecode_sizes[i], (size_t)(symbol.st_size / scales));
}

int pfl_v8_layout_read(struct pfl_v8_layout *layout, const struct pfl_binary *binary,
                       struct perflet_error *error)
{
    const struct pfl_image *image = binary->image;
    int32_t major = constant(image, "_ZN2v88internal7Version6major_E");
    int32_t minor = constant(image, "_ZN2v88internal7Version6minor_E");
    for (size_t i = 0; i < PFL_COUNT(versions); i++)
        if (versions[i].major == major && versions[i].minor == minor)
            layout->version = versions[i];

    if (!layout->version.major || image->arch != &pfl_arch_x86_64)
        return pfl_fail(error, ENOTSUP,
                        "%s has V8 %d.%d, and perflet reads Node 20, 22 and 24 on x86-64",
                        binary->path, major, minor);
    if (constant(image, "v8dbg_TaggedSize") != PFL_V8_WORD || !read_types(layout, image) ||
        !find_builtins(layout, binary))
        return pfl_fail(error, ENOTSUP,
                        "%s was built with compressed pointers or other unusual options",
                        binary->path);
    Elf64_Sym symbol;
    layout->has_builtin_names = pfl_image_find_symbol(image, "Builtins_JSEntry", &symbol);
    read_bytecode_sizes(layout, image);
    return 0;
}
