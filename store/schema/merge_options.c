#include "schema/merge_options.h"

#include "base/memory.h"
#include "schema/option.h"

static void check_snapshot_by(struct parser *parser)
{
    const struct schema *schema = parser->schema;
    const char *origin = option_origin(parser, "snapshot_by");
    bool has_whole_key = true;

    if (!schema->snapshot)
        parser_refuse(parser, origin, "snapshot_by is for load = 'snapshot'; set that too");
    if (schema->snapshot_by.count > SCHEMA_KEY_COLUMNS_MAX)
        parser_refuse(parser, origin, "snapshot_by can have at most %d columns",
                      SCHEMA_KEY_COLUMNS_MAX);
    for (size_t i = 0; i < schema->snapshot_by.count; i++) {
        const char *name = schema->snapshot_by.items[i];
        const enum system_column system = schema_system_column(schema, name);

        if (system_column_of(name))
            parser_refuse(parser, origin,
                          "snapshot_by needs a column of the table; map %s to one, and name that",
                          name);
        if (system && system != SYSTEM_FILE_NAME && system != SYSTEM_EVENT_DATE)
            parser_refuse(parser, origin,
                          "%s differs from row to row or from load to load, so it cannot say which "
                          "rows a snapshot replaces",
                          name_escape(name).string);
    }
    for (size_t i = 0; i < schema->key.count; i++)
        has_whole_key &= name_list_has(&schema->snapshot_by, slice_of(schema->key.items[i]));
    if (has_whole_key)
        parser_refuse(parser, origin,
                      "snapshot_by has the whole key, so no file could delete a row; name the "
                      "columns that a file's rows share, or use load = 'upsert'");
}

static void check_partial(struct parser *parser)
{
    struct schema *schema = parser->schema;

    if (schema->soft_delete)
        parser_refuse(parser, schema_builder_origin(schema->soft_delete),
                      "with load = 'partial' a delete removes values, so there is no row for "
                      "soft_delete to keep; remove one of the two");
    if (schema->ignore_changes.count)
        parser_refuse(parser, option_origin(parser, "ignore_changes"),
                      "with load = 'partial' every change counts, or the table would depend on the "
                      "order of its files; remove ignore_changes");
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct declared_column *column = &schema->columns[i];

        if (column->not_null && !name_list_has(&schema->key, slice_of(column->name)) &&
            !name_list_has(&schema->sequence, slice_of(column->name)))
            parser_refuse(parser, schema_builder_origin(column->name),
                          "with load = 'partial' a row may lack any column, so %s cannot be NOT "
                          "NULL; remove that",
                          name_escape(column->name).string);
    }
    if (schema->keep)
        parser_add_name(parser, &schema->null_words, schema->keep);
}

static void check_versions(struct parser *parser)
{
    const char *origin = option_origin(parser, "versions");

    if (!parser->schema->sequence.count)
        parser_refuse(parser, origin,
                      "versions are ordered by the sequence; add SEQUENCE BY, or read history.csv "
                      "for the versions by time of loading");
    if (parser->schema->snapshot)
        parser_refuse(parser, origin,
                      "a snapshot's deletes have no sequence, so a snapshot table cannot have "
                      "versions; read its history.csv instead");
}

static void refuse_occurrence(struct parser *parser, const char *origin)
{
    parser_refuse(parser, origin,
                  "$occurrence numbers the rows that agree in the rest of the key, and can only be "
                  "the last column of a key of several: PRIMARY KEY day, amount, nth "
                  "MAP_COLUMNS_BY_NAME $occurrence AS nth");
}

/* Its value is not known until the rows have been sorted, so nothing else can read it. */
static void check_occurrence_is_not_read(struct parser *parser, const char *name)
{
    const struct schema *schema = parser->schema;
    const struct query *query = &schema->query;
    const struct select_item *own = query_item(query, name);
    const struct name_list *lists[] = {&schema->sequence, &schema->partitioning, &schema->key};

    for (size_t i = 0; i < schema->mapping_count; i++)
        if (system_column_of(schema->mappings[i].source) == SYSTEM_OCCURRENCE &&
            (!name || strcmp(schema->mappings[i].target, name) != 0))
            refuse_occurrence(parser, schema_builder_origin(schema->mappings[i].source));
    for (size_t i = 0; i < query->program.node_count; i++) {
        const struct expr_node *node = &query->program.nodes[i];
        const char *input = node->op == OP_INPUT ? query->inputs[node->index] : "";

        if (own && i == own->root)
            continue;
        if (system_column_of(input) == SYSTEM_OCCURRENCE ||
            (name && !own && name_matches_loosely(slice_of(input), slice_of(name))) ||
            (node->op == OP_OUTPUT && &query->items[node->index] == own))
            refuse_occurrence(parser, schema_source_of(schema, node).data);
    }
    for (size_t list = 0; list < COUNT_OF(lists); list++) {
        for (size_t i = 0; i < lists[list]->count; i++) {
            const char *listed = lists[list]->items[i];

            if (listed != name && schema_system_column(schema, listed) == SYSTEM_OCCURRENCE)
                refuse_occurrence(parser, schema_builder_origin(listed));
        }
    }
}

static void resolve_occurrence(struct parser *parser)
{
    struct schema *schema = parser->schema;
    const char *last = schema->key.count > 1 ? schema->key.items[schema->key.count - 1] : NULL;

    schema->has_occurrence =
        last && !system_column_of(last) && schema_system_column(schema, last) == SYSTEM_OCCURRENCE;
    check_occurrence_is_not_read(parser, schema->has_occurrence ? last : NULL);

    const struct declared_column *column =
        schema->has_occurrence ? schema_column(schema, last) : NULL;
    if (column && column->type.kind != TYPE_BIGINT)
        parser_refuse(parser, schema_builder_origin(column->name),
                      "$occurrence is a bigint; declare %s as one, or not at all",
                      name_escape(last).string);
}

static void check_directory_marker(struct parser *parser)
{
    const struct schema *schema = parser->schema;
    const char *origin = option_origin(parser, "directory_marker");

    if (schema_is_data_name(schema, schema->directory_marker) && !schema->files.count)
        parser_refuse(parser, origin, "%s would be a data file; use a name like '_SUCCESS'",
                      name_escape(schema->directory_marker).string);
}

void merge_options_resolve(struct parser *parser)
{
    const struct schema *schema = parser->schema;

    if (schema->snapshot_by.count)
        check_snapshot_by(parser);
    if (schema->partial)
        check_partial(parser);
    else if (schema->keep)
        parser_refuse(parser, option_origin(parser, "keep"),
                      "keep is for load = 'partial'; set that too");
    if (schema->versions)
        check_versions(parser);
    if (schema->directory_marker)
        check_directory_marker(parser);
    resolve_occurrence(parser);
}
