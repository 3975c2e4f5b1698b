#include "schema/schema.h"

#include <fnmatch.h>

#include "base/memory.h"
#include "base/name.h"
#include "format/file_name.h"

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
    {MEMBER(declared_column, date_format), SERIAL_STRING},
    {MEMBER(declared_column, null_words), SERIAL_STRING},
    {MEMBER(declared_column, is_only_input), SERIAL_FLAG},
};
static const struct serial_type declared_column_type = {
    FIELDS(declared_column, declared_column_fields)};

static const struct serial_field mapping_fields[] = {
    {MEMBER(mapping, source), SERIAL_STRING},
    {MEMBER(mapping, target), SERIAL_STRING},
};
static const struct serial_type mapping_type = {FIELDS(mapping, mapping_fields)};

static const struct serial_field fixed_field_fields[] = {
    {MEMBER(fixed_field, name), SERIAL_STRING},
    {MEMBER(fixed_field, offset)},
    {MEMBER(fixed_field, size)},
    {MEMBER(fixed_field, usage)},
    {MEMBER(fixed_field, digits)},
    {MEMBER(fixed_field, scale)},
    {MEMBER(fixed_field, is_signed), SERIAL_FLAG},
    {MEMBER(fixed_field, sign_leads), SERIAL_FLAG},
    {MEMBER(fixed_field, sign_is_separate), SERIAL_FLAG},
    {MEMBER(fixed_field, keeps_zeros), SERIAL_FLAG},
    {MEMBER(fixed_field, picture), SERIAL_STRING},
};
static const struct serial_type fixed_field_type = {FIELDS(fixed_field, fixed_field_fields)};

static const struct serial_field read_options_fields[] = {
    {MEMBER(read_options, header), SERIAL_FLAG},
    {MEMBER(read_options, delimiter)},
    {MEMBER(read_options, quote)},
    {MEMBER(read_options, escape)},
    {MEMBER(read_options, encoding), SERIAL_CHARS},
    {MEMBER(read_options, skip_lines)},
    {MEMBER(read_options, skip_footer)},
    {MEMBER(read_options, trailer), SERIAL_STRING},
    {MEMBER(read_options, delimiter_rest), SERIAL_CHARS},
    {MEMBER(read_options, insists_on_header), SERIAL_FLAG},
    {MEMBER(read_options, pads_short_rows), SERIAL_FLAG},
    {MEMBER(read_options, has_format), SERIAL_FLAG},
    {MEMBER(read_options, format)},
    {MEMBER(read_options, sheet), SERIAL_STRING},
    {MEMBER(read_options, copybook_size)},
    {MEMBER(read_options, record_length)},
    {MEMBER(read_options, has_descriptor_words), SERIAL_FLAG},
};
static const struct serial_type read_options_type = {FIELDS(read_options, read_options_fields)};

static const struct serial_field expr_node_fields[] = {
    {MEMBER(expr_node, op)},
    {MEMBER(expr_node, type.kind)},
    {MEMBER(expr_node, type.precision)},
    {MEMBER(expr_node, type.scale)},
    {MEMBER(expr_node, first)},
    {MEMBER(expr_node, arguments)},
    {MEMBER(expr_node, argument_count)},
    {MEMBER(expr_node, index)},
    {MEMBER(expr_node, text), SERIAL_STRING},
    {MEMBER(expr_node, empty_is_null), SERIAL_FLAG},
    {MEMBER(expr_node, is_optional), SERIAL_FLAG},
    {MEMBER(expr_node, heeds_null_text), SERIAL_FLAG},
    {MEMBER(expr_node, takes_decimal_mark), SERIAL_FLAG},
    {MEMBER(expr_node, source_offset)},
    {MEMBER(expr_node, source_size)},
};
static const struct serial_type expr_node_type = {FIELDS(expr_node, expr_node_fields)};

static const struct serial_field argument_fields[] = {{0, sizeof(uint32_t)}};
static const struct serial_type argument_type = {sizeof(uint32_t), argument_fields,
                                                 COUNT_OF(argument_fields)};

static const struct serial_field lookup_fields[] = {
    {MEMBER(lookup, table), SERIAL_STRING},
    {MEMBER(lookup, columns), SERIAL_STRING},
    {MEMBER(lookup, width)},
};
static const struct serial_type lookup_type = {FIELDS(lookup, lookup_fields)};

static const struct serial_field select_item_fields[] = {
    {MEMBER(select_item, name), SERIAL_STRING},
    {MEMBER(select_item, root)},
};
static const struct serial_type select_item_type = {FIELDS(select_item, select_item_fields)};

static const struct serial_field expectation_fields[] = {
    {MEMBER(expectation, root)},
    {MEMBER(expectation, action)},
};
static const struct serial_type expectation_type = {FIELDS(expectation, expectation_fields)};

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
    {MEMBER(schema, converter), SERIAL_STRING},
    {MEMBER(schema, trim), SERIAL_FLAG},
    {MEMBER(schema, null_words.items), SERIAL_LIST, &name_type},
    {MEMBER(schema, expires), SERIAL_FLAG},
    {MEMBER(schema, retain_days)},
    {MEMBER(schema, reading), SERIAL_STRUCT, &read_options_type},
    {MEMBER(schema, values.date_order)},
    {MEMBER(schema, values.decimal_mark)},
    {MEMBER(schema, unenforced), SERIAL_STRING},
    {MEMBER(schema, values.century_from)},
    {MEMBER(schema, fields.items), SERIAL_LIST, &name_type},
    {MEMBER(schema, reading.layout), SERIAL_LIST, &fixed_field_type},
    {MEMBER(schema, query.program.nodes), SERIAL_LIST, &expr_node_type},
    {MEMBER(schema, query.program.arguments), SERIAL_LIST, &argument_type},
    {MEMBER(schema, query.inputs), SERIAL_LIST, &name_type},
    {MEMBER(schema, query.lookups), SERIAL_LIST, &lookup_type},
    {MEMBER(schema, query.items), SERIAL_LIST, &select_item_type},
    {MEMBER(schema, query.omits_others), SERIAL_FLAG},
    {MEMBER(schema, query.where)},
    {MEMBER(schema, query.delete_when)},
    {MEMBER(schema, query.expectations), SERIAL_LIST, &expectation_type},
    {MEMBER(schema, snapshot_by.items), SERIAL_LIST, &name_type},
    {MEMBER(schema, partial), SERIAL_FLAG},
    {MEMBER(schema, keep), SERIAL_STRING},
    {MEMBER(schema, versions), SERIAL_FLAG},
    {MEMBER(schema, has_occurrence), SERIAL_FLAG},
    {MEMBER(schema, directory_marker), SERIAL_STRING},
    {MEMBER(schema, query.holds), SERIAL_LIST, &argument_type},
    {MEMBER(schema, renames), SERIAL_LIST, &mapping_type},
    {MEMBER(schema, is_from_as_read), SERIAL_FLAG},
    {MEMBER(schema, settle), SERIAL_NUMBER},
    {MEMBER(schema, expect_every), SERIAL_NUMBER},
};
const struct serial_type schema_type = {FIELDS(schema, schema_fields)};

static bool matches_any(const struct name_list *globs, const char *name)
{
    for (size_t i = 0; i < globs->count; i++) {
        if (fnmatch(globs->items[i], name, FNM_CASEFOLD) == 0)
            return true;
    }
    return false;
}

static bool has_unusual_compression(struct slice name)
{
    return slice_ends_with_any_case(name, ".bz2") || slice_ends_with_any_case(name, ".xz");
}

bool schema_is_default_name(const struct schema *schema, const char *name)
{
    return file_name_fits(slice_of(name), schema ? schema->reading.format : FORMAT_CSV) &&
           !has_unusual_compression(slice_of(name));
}

/* Hidden and temporary files, markers, and what Office keeps beside a file that is open. */
static bool is_never_data(const struct schema *schema, const char *name)
{
    return name[0] == '.' || name[0] == '_' || slice_starts_with(slice_of(name), "~$") ||
           (schema && schema->done_marker && slice_ends_with(slice_of(name), schema->done_marker));
}

bool schema_is_data_name(const struct schema *schema, const char *name)
{
    if (is_never_data(schema, name))
        return false;
    return schema && schema->files.count ? matches_any(&schema->files, name)
                                         : schema_is_default_name(schema, name);
}

const char *schema_advise_on_name(const struct schema *schema, const char *name)
{
    const struct slice whole = slice_of(name);
    const bool has_files = schema && schema->files.count;
    const bool is_workbook = file_name_fits(whole, FORMAT_XLSX);
    const bool is_json = file_name_fits(whole, FORMAT_JSONL);

    if (is_never_data(schema, name))
        return NULL;
    if (slice_ends_with_any_case(whole, ".xls"))
        return "save it as .xlsx, and set format = 'xlsx'";
    if (file_name_is_archive(whole) || has_unusual_compression(whole))
        return "name it in the option files, like files = '*.zip,*.tar.gz,*.csv.xz'";
    if (is_workbook)
        return has_files ? "add *.xlsx to the option files"
                         : "set format = 'xlsx', or name it in the option files";
    if (is_json)
        return has_files ? "add its suffix to the option files"
                         : "set format = 'jsonl', or name it in the option files";
    return NULL;
}

const struct declared_column *schema_column(const struct schema *schema, const char *name)
{
    for (size_t i = 0; i < schema->column_count; i++)
        if (strcmp(schema->columns[i].name, name) == 0)
            return &schema->columns[i];
    return NULL;
}

static const char *const system_names[] = {
    [SYSTEM_COMMIT_TIME] = "$commit_time", [SYSTEM_EVENT_DATE] = "$event_date",
    [SYSTEM_FILE_NAME] = "$file_name",     [SYSTEM_ROW_NUMBER] = "$row_number",
    [SYSTEM_OCCURRENCE] = "$occurrence",
};

const char *system_column_name(enum system_column system)
{
    return system_names[system];
}

enum system_column system_column_of(const char *name)
{
    for (size_t i = SYSTEM_NONE + 1; name[0] == '$' && i < COUNT_OF(system_names); i++) {
        if (slice_equal_any_case(slice_of(name), slice_of(system_names[i])))
            return (enum system_column)i;
    }
    return SYSTEM_NONE;
}

void schema_add_expression(const struct schema *schema, uint32_t root, struct buffer *out)
{
    enum {
        SHOWN_MAX = 600
    };
    struct slice rest = schema_source_of(schema, &schema->query.program.nodes[root]);

    for (const size_t start = out->size; rest.size && out->size - start < SHOWN_MAX;) {
        char spelled[8] = " ";

        if (rest.data[0] == '\n' || rest.data[0] == '\r')
            while (rest.size && (unsigned char)rest.data[0] <= ' ')
                rest = slice_after(rest, 1);
        else
            rest = slice_after(rest, slice_escape_character(rest, spelled));
        buffer_add_string(out, spelled);
    }
    buffer_add_string(out, rest.size ? "..." : "");
}

enum system_column schema_system_column(const struct schema *schema, const char *name)
{
    const struct query *query = &schema->query;
    const struct select_item *item = query_item(query, name);

    if (item && query->program.nodes[item->root].op == OP_INPUT)
        return system_column_of(query->inputs[query->program.nodes[item->root].index]);
    for (size_t i = 0; i < schema->mapping_count; i++)
        if (strcmp(schema->mappings[i].target, name) == 0)
            return system_column_of(schema->mappings[i].source);
    return system_column_of(name);
}

struct type schema_column_type(const struct schema *schema, const char *name)
{
    const struct declared_column *column = schema_column(schema, name);

    if (schema->has_occurrence && strcmp(name, schema->key.items[schema->key.count - 1]) == 0)
        return (struct type){TYPE_BIGINT};
    return column ? column->type : (struct type){TYPE_TEXT};
}

bool name_list_has(const struct name_list *list, struct slice name)
{
    for (size_t i = 0; i < list->count; i++)
        if (name_matches_loosely(slice_of(list->items[i]), name))
            return true;
    return false;
}

static bool reads_only_system_columns(const struct query *query, uint32_t root)
{
    const struct expr_node *input = query_next_input(query, root, NULL);
    bool reads_only_those = input != NULL;

    for (; input; input = query_next_input(query, root, input))
        reads_only_those &= system_column_of(query->inputs[input->index]) != SYSTEM_NONE;
    return reads_only_those;
}

bool schema_ignores_changes(const struct schema *schema, struct slice column)
{
    bool ignores = name_list_has(
        schema->has_ignore_changes ? &schema->ignore_changes : &schema->sequence, column);

    for (size_t i = 0; i < schema->mapping_count; i++)
        ignores |= system_column_of(schema->mappings[i].source) &&
                   slice_equal(slice_of(schema->mappings[i].target), column);
    for (size_t i = 0; i < schema->query.item_count; i++)
        ignores |= slice_equal(slice_of(schema->query.items[i].name), column) &&
                   reads_only_system_columns(&schema->query, schema->query.items[i].root);
    return ignores;
}

const char *schema_new_name(const struct schema *schema, struct slice former)
{
    for (size_t i = 0; i < schema->rename_count; i++)
        if (name_matches_loosely(slice_of(schema->renames[i].source), former))
            return schema->renames[i].target;
    return NULL;
}

struct read_options schema_options_under(const struct schema *follower, const struct schema *leader)
{
    return follower->is_from_as_read ? leader->reading
                                     : read_options_inherit(&follower->reading, &leader->reading);
}
