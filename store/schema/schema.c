#include "schema/schema.h"

#include <fnmatch.h>

#include "base/memory.h"

static const struct serial_field name_fields[] = {{0, sizeof(char *), SERIAL_STRING}};
static const struct serial_type name_type = {sizeof(char *), name_fields, COUNT_OF(name_fields)};

static const struct serial_field declared_column_fields[] = {
    {MEMBER(declared_column, name), SERIAL_STRING},
    {MEMBER(declared_column, type.kind)},
    {MEMBER(declared_column, type.precision)},
    {MEMBER(declared_column, type.scale)},
    {MEMBER(declared_column, collation)},
    {MEMBER(declared_column, not_null), SERIAL_FLAG},
    {MEMBER(declared_column, default_value), SERIAL_STRING},
};
static const struct serial_type declared_column_type = {
    FIELDS(declared_column, declared_column_fields)};

static const struct serial_field mapping_fields[] = {
    {MEMBER(mapping, source), SERIAL_STRING},
    {MEMBER(mapping, target), SERIAL_STRING},
};
static const struct serial_type mapping_type = {FIELDS(mapping, mapping_fields)};

static const struct serial_field read_options_fields[] = {
    {MEMBER(read_options, header), SERIAL_FLAG},
    {MEMBER(read_options, delimiter)},
    {MEMBER(read_options, quote)},
    {MEMBER(read_options, escape)},
    {MEMBER(read_options, encoding), SERIAL_CHARS},
    {MEMBER(read_options, skip_lines)},
    {MEMBER(read_options, skip_footer)},
    {MEMBER(read_options, trailer), SERIAL_STRING},
};
static const struct serial_type read_options_type = {FIELDS(read_options, read_options_fields)};

static const struct serial_field schema_fields[] = {
    {MEMBER(schema, text), SERIAL_SLICE},
    {MEMBER(schema, columns), SERIAL_LIST, &declared_column_type},
    {MEMBER(schema, mappings), SERIAL_LIST, &mapping_type},
    {MEMBER(schema, key.items), SERIAL_LIST, &name_type},
    {MEMBER(schema, sequence.items), SERIAL_LIST, &name_type},
    {MEMBER(schema, partitioning.items), SERIAL_LIST, &name_type},
    {MEMBER(schema, from), SERIAL_STRING},
    {MEMBER(schema, delete_test)},
    {MEMBER(schema, delete_column), SERIAL_STRING},
    {MEMBER(schema, delete_values.items), SERIAL_LIST, &name_type},
    {MEMBER(schema, snapshot), SERIAL_FLAG},
    {MEMBER(schema, max_delete.percent)},
    {MEMBER(schema, max_delete.is_set), SERIAL_FLAG},
    {MEMBER(schema, max_reject.percent)},
    {MEMBER(schema, max_reject.is_set), SERIAL_FLAG},
    {MEMBER(schema, final_newline)},
    {MEMBER(schema, new_columns)},
    {MEMBER(schema, has_ignore_changes), SERIAL_FLAG},
    {MEMBER(schema, ignore_changes.items), SERIAL_LIST, &name_type},
    {MEMBER(schema, soft_delete), SERIAL_STRING},
    {MEMBER(schema, allow_empty_key_parts), SERIAL_FLAG},
    {MEMBER(schema, files.items), SERIAL_LIST, &name_type},
    {MEMBER(schema, done_marker), SERIAL_STRING},
    {MEMBER(schema, pad_short_rows), SERIAL_FLAG},
    {MEMBER(schema, trim), SERIAL_FLAG},
    {MEMBER(schema, null_words.items), SERIAL_LIST, &name_type},
    {MEMBER(schema, expires), SERIAL_FLAG},
    {MEMBER(schema, retain_days)},
    {MEMBER(schema, reading), SERIAL_STRUCT, &read_options_type},
    {MEMBER(schema, values.date_order)},
    {MEMBER(schema, values.decimal_mark)},
    {MEMBER(schema, unenforced), SERIAL_STRING},
};
const struct serial_type schema_type = {FIELDS(schema, schema_fields)};

static bool matches_any(const char *const *globs, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++) {
        if (fnmatch(globs[i], name, FNM_CASEFOLD) == 0)
            return true;
    }
    return false;
}

bool data_name_by_default(const char *name)
{
    static const char *const globs[] = {"*.[ct]sv", "*.[ct]sv.gz", "*.[ct]sv.zst"};

    return matches_any(globs, COUNT_OF(globs), name);
}

bool schema_is_data_name(const struct schema *schema, const char *name)
{
    if (name[0] == '.' || name[0] == '_')
        return false;
    if (schema && schema->done_marker && slice_ends_with(slice_of(name), schema->done_marker))
        return false;
    if (schema && schema->files.count)
        return matches_any((const char *const *)schema->files.items, schema->files.count, name);
    return data_name_by_default(name);
}

enum system_column system_column_of(const char *name)
{
    static const char *const names[] = {
        [SYSTEM_COMMIT_TIME] = "$commit_time",
        [SYSTEM_EVENT_DATE] = "$event_date",
        [SYSTEM_FILE_NAME] = "$file_name",
        [SYSTEM_ROW_NUMBER] = "$row_number",
    };

    for (size_t i = SYSTEM_NONE + 1; name[0] == '$' && i < COUNT_OF(names); i++) {
        if (slice_equal_any_case(slice_of(name), slice_of(names[i])))
            return (enum system_column)i;
    }
    return SYSTEM_NONE;
}
