#include "storage/table/definition.h"

#include <errno.h>

#include "base/error.h"
#include "base/memory.h"
#include "expr/verify.h"
#include "format/csv/writer.h"
#include "schema/parse.h"
#include "storage/table/meta_blob.h"
#include "value/key.h"

static bool has_sound_query(const struct schema *schema)
{
    const struct query *query = &schema->query;
    size_t highest = max(query->where, query->delete_when);

    for (size_t i = 0; i < query->item_count; i++)
        highest = query->items[i].name ? max(highest, query->items[i].root) : SIZE_MAX;
    for (size_t i = 0; i < query->expectation_count; i++)
        highest = max(highest, query->expectations[i].root);
    for (size_t i = 0; i < query->hold_count; i++)
        highest = max(highest, query->holds[i]);
    return highest < max(query->program.node_count, 1) &&
           expr_program_is_sound(&query->program,
                                 (struct expr_bounds){query->input_count, query->item_count,
                                                      query->lookup_count, schema->text.size});
}

/* Checks what unpack goes on to rely on. */
static bool is_sound(const struct schema *schema)
{
    bool is_sound = schema->key.count <= SCHEMA_KEY_COLUMNS_MAX && has_sound_query(schema) &&
                    (schema->key.count || !schema->has_occurrence);

    for (size_t i = 0; i < schema->key.count; i++)
        is_sound &= schema->key.items[i] != NULL;
    for (size_t i = 0; i < schema->column_count; i++)
        is_sound &= schema->columns[i].name != NULL;
    for (size_t i = 0; i < schema->mapping_count; i++)
        is_sound &= schema->mappings[i].source && schema->mappings[i].target;
    for (size_t i = 0; i < schema->query.input_count; i++)
        is_sound &= schema->query.inputs[i] != NULL;
    return is_sound;
}

/* A shallow copy, but for the two lists in which $occurrence becomes a column of the file. */
struct fix_definition {
    struct definition definition;
    struct schema schema;
};

static int derive_for_fixes(struct definition *definition)
{
    const struct schema *own = definition->schema;
    const size_t mappings_size = own->mapping_count * sizeof *own->mappings;
    const size_t inputs_size = own->query.input_count * sizeof *own->query.inputs;
    struct fix_definition *fix = memory_new(sizeof *fix + mappings_size + inputs_size);

    if (!fix)
        return ENOMEM;
    *fix = (struct fix_definition){
        .definition = {.schema = &fix->schema, .key_is_text = definition->key_is_text}, *own};
    memcpy(fix->definition.key_types, definition->key_types, sizeof definition->key_types);
    definition->for_fixes = fix;

    struct schema *schema = &fix->schema;
    schema->reading = (struct read_options){.header = true, .quote = '"', .has_format = true};
    schema->snapshot = schema->has_occurrence = false;
    schema->snapshot_by = schema->files = schema->fields = (struct name_list){0};
    schema->converter = schema->done_marker = schema->directory_marker = NULL;
    schema->mappings = (struct mapping *)(fix + 1);
    schema->query.inputs = (char **)(schema->mappings + own->mapping_count);
    for (size_t i = 0; i < own->mapping_count; i++) {
        schema->mappings[i] = own->mappings[i];
        if (system_column_of(own->mappings[i].source) == SYSTEM_OCCURRENCE)
            schema->mappings[i].source = own->mappings[i].target;
    }
    for (size_t i = 0; i < own->query.input_count; i++)
        schema->query.inputs[i] =
            own->has_occurrence && system_column_of(own->query.inputs[i]) == SYSTEM_OCCURRENCE
                ? own->key.items[own->key.count - 1]
                : own->query.inputs[i];
    return 0;
}

/* Takes ownership of `packed`, even on failure. */
static int unpack(const struct kv *kv, struct buffer packed, struct definition **unpacked)
{
    struct definition *definition = memory_zeroed(1, sizeof *definition + sizeof(struct schema));

    if (!definition) {
        buffer_release(&packed);
        return ENOMEM;
    }
    *definition = (struct definition){1, (struct schema *)(definition + 1), packed};

    const struct name_list *key = &definition->schema->key;
    int err = buffer_status(&packed);
    if (!err)
        err = serial_unpack(buffer_slice(&packed), SERIAL_TAGGED, &schema_type, definition->schema);
    if (!err && !is_sound(definition->schema))
        err = error_set(EUCLEAN, "the store is damaged: a definition is malformed");
    if (err) {
        definition_release(definition);
        return err;
    }
    for (size_t i = 0; i < key->count; i++)
        definition->key_types[i] = schema_column_type(definition->schema, key->items[i]);
    definition->key_is_text = key->count == 1 && definition->key_types[0].kind == TYPE_TEXT &&
                              !(kv_format(kv).incompatible & KV_FEATURE_TERMINATED_KEYS);
    err = derive_for_fixes(definition);
    if (err)
        definition_release(definition);
    else
        *unpacked = definition;
    return err;
}

/* It goes through the stored form, so that it behaves now as it will when it is loaded again. */
int definition_parse(const struct kv *kv, struct slice text, struct definition **parsed)
{
    struct buffer packed = {0};
    struct schema *schema;

    int err = schema_parse(&schema, text);
    if (err)
        return err;
    serial_pack(&packed, SERIAL_TAGGED, &schema_type, schema);
    schema_destroy(schema);
    return unpack(kv, packed, parsed);
}

int definition_store(const struct definition *definition, struct kv *kv, uint64_t table,
                     uint64_t *id)
{
    bool is_resolved = kv_encoding(kv) == SERIAL_TAGGED;

    return meta_blob_put(
        kv, table, is_resolved ? buffer_slice(&definition->packed) : definition->schema->text, id);
}

int definition_load(struct kv *kv, uint64_t table, uint64_t id, struct definition **definition)
{
    struct buffer bytes = {0};
    int err = meta_blob_get(kv, table, id, &bytes);

    *definition = NULL;
    if (!err && id && kv_encoding(kv) == SERIAL_TAGGED)
        return unpack(kv, bytes, definition);
    if (!err && id)
        err = definition_parse(kv, buffer_slice(&bytes), definition);
    buffer_release(&bytes);
    /* The checksum was right, so a parse error means that the machine lacks an encoding. */
    return err == EBADMSG
               ? error_prefix(ENOTSUP, "a stored definition cannot be used on this machine: ")
               : err;
}

struct definition *definition_retain(struct definition *definition)
{
    if (definition)
        atomic_fetch_add(&definition->references, 1);
    return definition;
}

void definition_release(struct definition *definition)
{
    if (!definition || atomic_fetch_sub(&definition->references, 1) != 1)
        return;
    serial_release(&schema_type, definition->schema);
    buffer_release(&definition->packed);
    memory_free(definition->for_fixes);
    memory_free(definition);
}

const struct schema *definition_schema(const struct definition *definition)
{
    return definition ? definition->schema : NULL;
}

const struct definition *definition_for(const struct definition *definition, bool is_fix)
{
    return definition && is_fix ? &definition->for_fixes->definition : definition;
}

const struct declared_column *definition_column(const struct definition *definition,
                                                const char *name)
{
    return schema_column(definition->schema, name);
}

static void collate(const struct definition *definition, const struct name_list *names, bool is_key,
                    struct column_set *columns)
{
    for (size_t i = 0; i < names->count; i++) {
        const struct declared_column *declared = definition_column(definition, names->items[i]);
        size_t at = name_index_find_exact(&columns->names, slice_of(names->items[i]));

        if (declared && at != NAME_UNKNOWN &&
            (is_key ? declared->collation == COLLATION_UUID
                    : collation_has_order(declared->collation)))
            columns->items[at].collation = declared->collation;
    }
}

void definition_collate(const struct definition *definition, struct column_set *columns)
{
    for (size_t i = 0; i < columns->count; i++)
        columns->items[i].collation = COLLATION_BYTES;
    collate(definition, &definition->schema->key, true, columns);
    collate(definition, &definition->schema->sequence, false, columns);
}

void definition_add_key_names(const struct definition *definition, struct buffer *out)
{
    for (size_t i = 0; definition && i < definition->schema->key.count; i++) {
        csv_add_field(out, slice_of(definition->schema->key.items[i]));
        buffer_add_char(out, ',');
    }
}

void definition_add_key(const struct definition *definition, struct slice key, struct buffer *out)
{
    char scratch[VALUE_MAX];

    for (size_t i = 0; i < definition->schema->key.count; i++) {
        csv_add_field(out, key_take_part(&key, definition->key_types[i], scratch));
        buffer_add_char(out, ',');
    }
}

static NOINLINE size_t size_by_parts(const struct definition *definition, struct slice key)
{
    char scratch[VALUE_MAX];
    size_t size = 0;

    for (size_t i = 0; i < definition->schema->key.count; i++)
        size += csv_field_size(key_take_part(&key, definition->key_types[i], scratch)) + 1;
    return size;
}

size_t definition_key_size(const struct definition *definition, struct slice key)
{
    return definition->key_is_text ? csv_field_size(key) + 1 : size_by_parts(definition, key);
}

struct slice definition_split_version_key(const struct definition *definition, struct slice key,
                                          struct slice *sequence)
{
    char scratch[VALUE_MAX];

    *sequence = key = slice_after(key, 1);
    for (size_t i = 0; i < definition->schema->key.count; i++)
        key_take_part(sequence, definition->key_types[i], scratch);
    key.size -= min(key.size, sequence->size + definition_key_suffix_size(definition));
    return key;
}
