#include "language/hotspot/layout.h"

#include "base/text.h"
#include "binary/exports.h"

#include <stdio.h>

enum {
    LONGEST_NAME = 80,
    MOST_ENTRIES = 4096, /* of a table; they have about 800 */
    LARGEST_ENTRY = 128,
};

enum table_variable {
    FIELDS,
    FIELD_STRIDE,
    FIELD_OWNER,
    FIELD_NAME,
    FIELD_TYPE,
    FIELD_IS_STATIC,
    FIELD_OFFSET,
    FIELD_ADDRESS,
    TYPES,
    TYPE_STRIDE,
    TYPE_NAME,
    TYPE_SIZE,
    CONSTANTS,
    CONSTANT_STRIDE,
    CONSTANT_VALUE,
    VARIABLES
};

static const char *const variable_names[VARIABLES] = {
    [FIELDS] = "gHotSpotVMStructs",
    [FIELD_STRIDE] = "gHotSpotVMStructEntryArrayStride",
    [FIELD_OWNER] = "gHotSpotVMStructEntryTypeNameOffset",
    [FIELD_NAME] = "gHotSpotVMStructEntryFieldNameOffset",
    [FIELD_TYPE] = "gHotSpotVMStructEntryTypeStringOffset",
    [FIELD_IS_STATIC] = "gHotSpotVMStructEntryIsStaticOffset",
    [FIELD_OFFSET] = "gHotSpotVMStructEntryOffsetOffset",
    [FIELD_ADDRESS] = "gHotSpotVMStructEntryAddressOffset",
    [TYPES] = "gHotSpotVMTypes",
    [TYPE_STRIDE] = "gHotSpotVMTypeEntryArrayStride",
    [TYPE_NAME] = "gHotSpotVMTypeEntryTypeNameOffset",
    [TYPE_SIZE] = "gHotSpotVMTypeEntrySizeOffset",
    [CONSTANTS] = "gHotSpotVMIntConstants",
    [CONSTANT_STRIDE] = "gHotSpotVMIntConstantEntryArrayStride",
    [CONSTANT_VALUE] = "gHotSpotVMIntConstantEntryValueOffset",
};

#define AT(member) offsetof(struct pfl_hotspot_layout, member)

/* A fact has a row for each name that it has had. One that only some versions have is optional. */
static const struct wanted_fact {
    const char *name;
    size_t member;
    bool is_optional;
} wanted_facts[] = {
    {"Abstract_VM_Version::_vm_major_version", AT(statics.version), false},
    {"CodeCache::_heaps", AT(statics.heaps), false},
    {"AbstractInterpreter::_code", AT(statics.interpreter), false},
    {"StubRoutines::_call_stub_return_address", AT(statics.call_stub_return), false},
    {"GrowableArrayBase::_len", AT(array.length), false},
    {"GenericGrowableArray::_len", AT(array.length), false},
    {"GrowableArray<int>::_data", AT(array.data), false},
    {"CodeHeap::_memory", AT(heap.memory), false},
    {"CodeHeap::_segmap", AT(heap.segment_map), false},
    {"CodeHeap::_log2_segment_size", AT(heap.segment_shift), false},
    {"VirtualSpace::_low", AT(heap.low), false},
    {"VirtualSpace::_high_boundary", AT(heap.limit), false},
    {"HeapBlock", AT(block.type_size), false},
    {"HeapBlock::Header::_length", AT(block.length), false},
    {"HeapBlock::Header::_used", AT(block.is_used), false},
    {"CodeBlob::_name", AT(blob.name), false},
    {"CodeBlob::_size", AT(blob.size), false},
    {"CodeBlob::_frame_complete_offset", AT(blob.frame_complete), false},
    {"CodeBlob::_frame_size", AT(blob.frame_size), false},
    {"CodeBlob::_data_offset", AT(blob.data_offset), false},
    {"CodeBlob::_code_begin", AT(blob.code_begin), true},
    {"CodeBlob::_code_offset", AT(blob.code_offset), true},
    {"CodeBlob::_mutable_data", AT(blob.mutable_data), true},
    {"CodeBlob::_mutable_data_size", AT(blob.mutable_size), true},
    {"CodeBlob::_relocation_size", AT(blob.relocation_size), true},
    {"nmethod::_method", AT(nmethod.method), false},
    {"CompiledMethod::_method", AT(nmethod.method), false},
    {"nmethod::_compile_id", AT(nmethod.compile_id), false},
    {"nmethod::_orig_pc_offset", AT(nmethod.original_pc), false},
    {"nmethod::_stub_offset", AT(nmethod.stubs_offset), false},
    {"nmethod::_exception_offset", AT(nmethod.handler_offset), false},
    {"nmethod::_scopes_pcs_offset", AT(nmethod.places_offset), false},
    {"nmethod::_verified_entry_point", AT(nmethod.entry), true},
    {"nmethod::_verified_entry_offset", AT(nmethod.entry_offset), true},
    {"CompiledMethod::_deopt_handler_begin", AT(nmethod.deopt), true},
    {"nmethod::_deopt_handler_offset", AT(nmethod.deopt_offset), true},
    {"CompiledMethod::_deopt_mh_handler_begin", AT(nmethod.handle_deopt), true},
    {"nmethod::_deopt_mh_handler_offset", AT(nmethod.handle_deopt_offset), true},
    {"nmethod::_metadata_offset", AT(nmethod.metadata_offset), true},
    {"CompiledMethod::_scopes_data_begin", AT(nmethod.scopes), true},
    {"nmethod::_scopes_data_offset", AT(nmethod.scopes_offset), true},
    {"nmethod::_dependencies_offset", AT(nmethod.places_end), true},
    {"nmethod::_immutable_data", AT(nmethod.immutable_data), true},
    {"nmethod::_immutable_data_size", AT(nmethod.immutable_size), true},
    {"PcDesc", AT(place.type_size), false},
    {"PcDesc::_pc_offset", AT(place.pc_offset), false},
    {"PcDesc::_scope_decode_offset", AT(place.scope), false},
    {"StubQueue::_stub_buffer", AT(codelets.buffer), false},
    {"StubQueue::_queue_end", AT(codelets.end), false},
    {"InterpreterCodelet", AT(codelets.type_size), false},
    {"InterpreterCodelet::_size", AT(codelets.size), false},
    {"InterpreterCodelet::_description", AT(codelets.description), false},
    {"Method::_constMethod", AT(method.constant_part), false},
    {"ConstMethod", AT(method.type_size), false},
    {"ConstMethod::_constants", AT(method.pool), false},
    {"ConstMethod::_constMethod_size", AT(method.words), false},
    {"ConstMethod::_flags", AT(method.flags), false},
    {"ConstMethod::_flags._flags", AT(method.flags), false},
    {"ConstMethod::_has_linenumber_table", AT(method.has_lines), false},
    {"ConstMethodFlags::_misc_has_linenumber_table", AT(method.has_lines), false},
    {"ConstMethod::_code_size", AT(method.code_size), false},
    {"ConstMethod::_name_index", AT(method.name), false},
    {"ConstMethod::_signature_index", AT(method.signature), false},
    {"ConstantPool", AT(pool.type_size), false},
    {"ConstantPool::_pool_holder", AT(pool.holder), false},
    {"ConstantPool::_source_file_name_index", AT(pool.source), true},
    {"InstanceKlass::_source_file_name_index", AT(klass.source), true},
    {"Klass::_name", AT(klass.name), false},
    {"Symbol::_length", AT(symbol.length), false},
    {"Symbol::_body", AT(symbol.body), false},
};

/* Fields of all other types are as large as an address. */
static const struct {
    const char *name;
    uint8_t size;
    bool is_signed;
} narrow_types[] = {
    {"bool", 1, false},   {"u2", 2, false}, {"unsigned short", 2, false}, {"uint16_t", 2, false},
    {"int16_t", 2, true}, {"u4", 4, false}, {"uint32_t", 4, false},       {"int", 4, true},
};

uint64_t pfl_hotspot_field(struct pfl_cursor structure, struct pfl_hotspot_fact field)
{
    uint64_t value = 0; /* both processors that are read are little-endian */
    structure = pfl_cursor_from(structure, field.value);
    pfl_cursor_copy(&structure, &value, field.size);
    return field.is_signed ? (uint64_t)pfl_sign_extend(value, 8U * field.size) : value;
}

uint64_t pfl_hotspot_read_field(const struct pfl_language_process *process, uint64_t structure,
                                struct pfl_hotspot_fact field)
{
    uint8_t bytes[sizeof(uint64_t)];
    if (!pfl_language_read(process, structure + field.value, field.size, bytes))
        return 0;
    field.value = 0;
    return pfl_hotspot_field(pfl_cursor_over(bytes, sizeof bytes), field);
}

const char *pfl_hotspot_read_text(const struct pfl_language_process *process, uint64_t address,
                                  char *text, size_t capacity)
{
    struct pfl_cursor stored = pfl_image_bytes(process->binary->image, address - process->bias);
    if (!pfl_cursor_left(&stored) && address)
        stored = pfl_language_read_up_to(process, address, capacity - 1, text);
    size_t size = PFL_MIN(pfl_cursor_left(&stored), capacity - 1);
    if (size)
        memmove(text, stored.at, size);
    text[size] = '\0';
    return text;
}

bool pfl_hotspot_tables_find(const struct pfl_image *image, struct pfl_hotspot_tables *tables)
{
    _Static_assert(PFL_COUNT(tables->variables) == VARIABLES, "one address for each");
    for (size_t i = 0; i < VARIABLES; i++) {
        Elf64_Sym symbol;
        if (!pfl_image_find_export(image, variable_names[i], &symbol))
            return false;
        tables->variables[i] = symbol.st_value;
    }
    return true;
}

struct layout_reading {
    const struct pfl_language_process *process;
    uint64_t values[VARIABLES];
    struct pfl_hotspot_layout *layout;
};

static struct pfl_hotspot_fact *member_of(struct pfl_hotspot_layout *layout,
                                          const struct wanted_fact *wanted)
{
    return (void *)((char *)layout + wanted->member);
}

static void learn(struct layout_reading *reading, const char *name, struct pfl_hotspot_fact fact)
{
    for (size_t i = 0; i < PFL_COUNT(wanted_facts); i++)
        if (*name == *wanted_facts[i].name && strcmp(name, wanted_facts[i].name) == 0)
            *member_of(reading->layout, &wanted_facts[i]) = fact;
}

static uint64_t column(const struct layout_reading *reading, struct pfl_cursor entry,
                       enum table_variable offset, uint8_t size)
{
    return pfl_hotspot_field(entry,
                             (struct pfl_hotspot_fact){reading->values[offset], size, false});
}

static const char *text_column(const struct layout_reading *reading, struct pfl_cursor entry,
                               enum table_variable offset, char text[static LONGEST_NAME])
{
    return pfl_hotspot_read_text(reading->process, column(reading, entry, offset, 8), text,
                                 LONGEST_NAME);
}

static void learn_field(struct layout_reading *reading, struct pfl_cursor entry)
{
    char texts[2][LONGEST_NAME];
    bool is_static = column(reading, entry, FIELD_IS_STATIC, 4);
    struct pfl_hotspot_fact fact = {
        column(reading, entry, is_static ? FIELD_ADDRESS : FIELD_OFFSET, 8), 8, false};
    const char *type = text_column(reading, entry, FIELD_TYPE, texts[0]);
    type += pfl_text_starts_with(type, "const ") ? strlen("const ") : 0;
    for (size_t i = 0; i < PFL_COUNT(narrow_types); i++)
        if (strcmp(type, narrow_types[i].name) == 0)
            fact = (struct pfl_hotspot_fact){fact.value, narrow_types[i].size,
                                             narrow_types[i].is_signed};

    char name[2 * LONGEST_NAME + 2];
    snprintf(name, sizeof name, "%s::%s", text_column(reading, entry, FIELD_OWNER, texts[0]),
             text_column(reading, entry, FIELD_NAME, texts[1]));
    learn(reading, name, fact);
}

static void learn_type(struct layout_reading *reading, struct pfl_cursor entry)
{
    char name[LONGEST_NAME];
    learn(reading, text_column(reading, entry, TYPE_NAME, name),
          (struct pfl_hotspot_fact){column(reading, entry, TYPE_SIZE, 8), 8, false});
}

static void learn_constant(struct layout_reading *reading, struct pfl_cursor entry)
{
    char name[LONGEST_NAME];
    uint64_t value = column(reading, entry, CONSTANT_VALUE, 4);
    learn(reading,
          pfl_hotspot_read_text(reading->process, pfl_cursor_u64(&entry), name, sizeof name),
          (struct pfl_hotspot_fact){value, 4, false});
}

/* Each entry begins with a name, and the last has none. */
static int read_table(struct layout_reading *reading, enum table_variable table,
                      enum table_variable stride_variable,
                      void (*learn_entry)(struct layout_reading *, struct pfl_cursor))
{
    size_t stride = (size_t)PFL_MIN(reading->values[stride_variable], LARGEST_ENTRY);
    void *bytes = malloc(MOST_ENTRIES * stride + 1);
    if (!bytes)
        return -ENOMEM;
    struct pfl_read_range range = {reading->values[table], MOST_ENTRIES * stride};
    ssize_t size = pfl_language_read_ranges(reading->process, &range, 1, bytes);
    struct pfl_cursor entries = pfl_cursor_over(bytes, (size_t)PFL_MAX(size, 0));
    for (;;) {
        struct pfl_cursor entry = pfl_cursor_split(&entries, stride);
        if (!pfl_cursor_u64(&(struct pfl_cursor){entry.at, entry.end, false}))
            break;
        learn_entry(reading, entry);
    }
    free(bytes);
    return size < 0 ? (int)size : 0;
}

int pfl_hotspot_layout_read(const struct pfl_language_process *process,
                            const struct pfl_hotspot_tables *tables,
                            struct pfl_hotspot_layout *layout, const char **missing)
{
    struct layout_reading reading = {.process = process, .layout = layout};
    struct pfl_read_range ranges[VARIABLES];
    for (size_t i = 0; i < VARIABLES; i++)
        ranges[i] = (struct pfl_read_range){process->bias + tables->variables[i], 8};
    ssize_t size = pfl_language_read_ranges(process, ranges, VARIABLES, reading.values);
    if (size != (ssize_t)sizeof reading.values)
        return size < 0 ? (int)size : -EFAULT;

    *layout = (struct pfl_hotspot_layout){0};
    int result = read_table(&reading, FIELDS, FIELD_STRIDE, learn_field)
                     ?: read_table(&reading, TYPES, TYPE_STRIDE, learn_type)
                     ?: read_table(&reading, CONSTANTS, CONSTANT_STRIDE, learn_constant);
    for (size_t i = 0; result == 0 && i < PFL_COUNT(wanted_facts); i++) {
        *missing = wanted_facts[i].name;
        if (!wanted_facts[i].is_optional && !member_of(layout, &wanted_facts[i])->size)
            result = -ENOTSUP;
    }
    return result;
}
