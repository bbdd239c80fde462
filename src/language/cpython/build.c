#include "language/cpython/build.h"

#include "binary/exports.h"
#include "unwind/cfi.h"

#define EVALUATOR "_PyEval_EvalFrameDefault"

enum {
    TYPE_SIZE_AFTER_LENGTH = 16, /* tp_basicsize follows ob_size and tp_name */
    DEBUG_OFFSETS_FREE_THREADED = 16,
    FIRST_WITH_DEBUG_OFFSETS = 13,
};

/* The address of an export, or 0. */
static uint64_t find(const struct pfl_image *image, const char *name)
{
    Elf64_Sym symbol;
    return pfl_image_find_export(image, name, &symbol) ? symbol.st_value : 0;
}

static uint64_t initial_value(const struct pfl_image *image, uint64_t address)
{
    struct pfl_cursor bytes = pfl_image_bytes(image, address);
    return pfl_cursor_u64(&bytes);
}

/* 0 for a version before 3.9. Only from 3.11 on is there a variable that holds it. */
static unsigned minor_version(const struct pfl_image *image)
{
    uint64_t version = find(image, "Py_Version");
    if (version)
        return (uint8_t)(initial_value(image, version) >> 16);
    if (find(image, "Py_NewRef"))
        return 10;
    return find(image, "PyFrame_GetCode") ? 9 : 0;
}

/* The size of a code object shows up builds whose objects have extra fields. */
static const struct pfl_python_layout *find_layout(const struct pfl_image *image,
                                                   uint64_t code_type)
{
    unsigned minor = minor_version(image);
    bool is_free_threaded =
        minor >= FIRST_WITH_DEBUG_OFFSETS &&
        initial_value(image, find(image, "_PyRuntime") + DEBUG_OFFSETS_FREE_THREADED) == 1;
    const struct pfl_python_layout *layout = pfl_python_layout_find(minor, is_free_threaded);
    bool fits = layout && initial_value(image, code_type + layout->object.length +
                                                   TYPE_SIZE_AFTER_LENGTH) == layout->code.size;
    return fits ? layout : NULL;
}

/* No compiler leaves a function by a conditional jump, other than to a piece of that function. */
static void add_moved_parts(struct pfl_python_build *build, const struct pfl_binary *binary)
{
    const struct pfl_arch *arch = binary->image->arch;
    struct pfl_code code = pfl_image_code(binary->image, build->parts[0].start);
    while (code.at < code.end && code.address < build->parts[0].end &&
           build->part_count < PFL_COUNT(build->parts)) {
        struct pfl_effect effect = arch->effect_at(code);
        struct pfl_fde fde;
        if (effect.flow == PFL_BRANCHES && effect.is_direct &&
            !pfl_python_is_evaluator(build, effect.target) &&
            pfl_frames_find(&binary->frames, effect.target, &fde))
            build->parts[build->part_count++] = (struct pfl_python_part){fde.start, fde.end};
        code = pfl_code_moved(code, PFL_MAX(effect.length, arch->alignment));
    }
}

/* One row could be of an epilogue, so it looks at several. */
static void find_saves(struct pfl_python_build *build, const struct pfl_fde *fde)
{
    for (uint64_t quarter = 1; quarter < 4; quarter++) {
        struct pfl_row row;
        if (!pfl_cfi_row(fde, fde->start + (fde->end - fde->start) / 4 * quarter, &row))
            continue;
        for (size_t i = 0; i < PFL_REGISTERS; i++) {
            if (row.registers[i].where != PFL_AT_OFFSET || i == row.return_column)
                continue;
            build->preserved |= UINT64_C(1) << i;
            build->saves[i] = -(uint32_t)row.registers[i].value;
        }
    }
}

static bool find_evaluator(struct pfl_python_build *build, const struct pfl_binary *binary)
{
    struct pfl_fde fde;
    if (!pfl_frames_find(&binary->frames, find(binary->image, EVALUATOR), &fde))
        return false;
    find_saves(build, &fde);
    build->parts[build->part_count++] = (struct pfl_python_part){fde.start, fde.end};
    add_moved_parts(build, binary);
    return true;
}

int pfl_python_build_open(struct pfl_python_build *build, const struct pfl_binary *binary,
                          struct perflet_error *error)
{
    const struct pfl_image *image = binary->image;
    const char *problem = NULL;
    *build = (struct pfl_python_build){.code_type = find(image, "PyCode_Type")};
    build->layout = find_layout(image, build->code_type);
    if (image->arch != &pfl_arch_x86_64 && image->arch != &pfl_arch_arm64)
        problem = "is not for x86-64 or ARM64";
    else if (!build->layout)
        problem = "is no usual build of CPython 3.9 to 3.15";
    else if (!find_evaluator(build, binary))
        problem = "has no unwind table";
    return problem ? pfl_fail(error, ENOTSUP, "%s %s", binary->path, problem) : 0;
}
