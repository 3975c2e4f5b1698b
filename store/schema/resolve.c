#include "schema/resolve.h"

#include "base/memory.h"
#include "schema/column.h"
#include "schema/file_options.h"
#include "schema/layout.h"
#include "schema/merge_options.h"
#include "schema/option.h"
#include "schema/sql/resolve.h"

struct resolver {
    struct parser *parser;
    struct schema *schema;
    struct name_list names;    /* columns so far: declared, then mapping targets, then others */
    struct name_index places;  /* maps a name to its index in `names` */
    struct name_index sources; /* maps a file's column to the index of its mapping */
    struct name_index targets; /* maps a target column to the index of its mapping */
};

static void add_column(struct resolver *resolver, char *name)
{
    parser_check(resolver->parser,
                 name_index_add(&resolver->places, slice_of(name), resolver->names.count));
    parser_add_name(resolver->parser, &resolver->names, name);
}

/* Replaces `*name` with the first spelling seen for its column, or records it as a new column. */
static void resolve_name(struct resolver *resolver, char **name)
{
    struct parser *parser = resolver->parser;

    if (parser->status || parser_resolve_system(parser, *name))
        return;

    size_t place = name_index_find(&resolver->places, slice_of(*name));

    if (place == NAME_AMBIGUOUS)
        parser_refuse(parser, schema_builder_origin(*name),
                      "%s could be any of several columns; spell it exactly as the one meant",
                      name_escape(*name).string);
    else if (place < resolver->names.count)
        *name = parser_keep(parser, slice_of(resolver->names.items[place]),
                            schema_builder_origin(*name));
    else
        add_column(resolver, *name);
}

static const struct declared_column *find_declared(const struct resolver *resolver,
                                                   const char *name)
{
    size_t place = name_index_find_exact(&resolver->parser->columns, slice_of(name));

    return place == NAME_UNKNOWN ? NULL : &resolver->schema->columns[place];
}

static bool can_hold(enum type_kind kind, enum system_column system)
{
    if (kind == TYPE_TEXT || system == SYSTEM_NONE)
        return true;
    if (system == SYSTEM_ROW_NUMBER || system == SYSTEM_OCCURRENCE)
        return kind == TYPE_BIGINT || kind == TYPE_DECIMAL || kind == TYPE_DOUBLE;
    return system != SYSTEM_FILE_NAME && (kind == TYPE_DATE || kind == TYPE_TIMESTAMP);
}

static void resolve_mapping(struct resolver *resolver, size_t place)
{
    struct parser *parser = resolver->parser;
    struct mapping *mapping = &resolver->schema->mappings[place];
    bool from_system = parser_resolve_system(parser, mapping->source);

    resolve_name(resolver, &mapping->target);
    if (parser->status)
        return;

    const struct declared_column *column = find_declared(resolver, mapping->target);
    const char *origin = schema_builder_origin(mapping->target);
    struct escaped target = name_escape(mapping->target);

    if (system_column_of(mapping->target) != SYSTEM_NONE)
        parser_refuse(parser, origin, "nothing can be mapped to %s; write %s AS a column's name",
                      target.string, target.string);
    if (name_index_find_exact(&resolver->targets, slice_of(mapping->target)) != NAME_UNKNOWN)
        parser_refuse(parser, origin, "two columns are mapped to %s; keep one of them",
                      target.string);
    if (name_index_find_exact(&resolver->sources, slice_of(mapping->source)) != NAME_UNKNOWN)
        parser_refuse(parser, schema_builder_origin(mapping->source),
                      "%s is mapped twice; keep one", name_escape(mapping->source).string);
    if (column && !can_hold(column->type.kind, system_column_of(mapping->source)))
        parser_refuse(parser, origin, "the type of %s cannot hold %s; declare it as text",
                      target.string, mapping->source);
    parser_check(parser, name_index_add(&resolver->targets, slice_of(mapping->target), place));
    if (!from_system)
        parser_check(parser, name_index_add(&resolver->sources, slice_of(mapping->source), place));
}

/* Like resolve_name, for a name in a clause, which must call a mapped column by its new name. */
static void resolve_reference(struct resolver *resolver, char **name)
{
    size_t mapped = name_index_find(&resolver->sources, slice_of(*name));

    if (!resolver->parser->status && mapped < resolver->schema->mapping_count &&
        name_index_find(&resolver->places, slice_of(*name)) == NAME_UNKNOWN)
        parser_refuse(resolver->parser, schema_builder_origin(*name),
                      "%s is mapped to another name; write %s here", name_escape(*name).string,
                      name_escape(resolver->schema->mappings[mapped].target).string);
    resolve_name(resolver, name);
}

/* The item that equals `name`, among the first `count`; or NULL. */
static const char *find_in(const struct name_list *list, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(list->items[i], name) == 0)
            return list->items[i];
    }
    return NULL;
}

static void resolve_clause(struct resolver *resolver, struct name_list *list, const char *clause)
{
    for (size_t i = 0; i < list->count; i++) {
        resolve_reference(resolver, &list->items[i]);
        if (!resolver->parser->status && find_in(list, i, list->items[i]))
            parser_refuse(resolver->parser, schema_builder_origin(list->items[i]),
                          "%s names %s twice; keep one", clause,
                          name_escape(list->items[i]).string);
    }
}

static void resolve_names(struct resolver *resolver)
{
    struct schema *schema = resolver->schema;

    for (size_t i = 0; i < schema->column_count; i++)
        add_column(resolver, schema->columns[i].name);
    for (size_t i = 0; i < schema->mapping_count && !resolver->parser->status; i++)
        resolve_mapping(resolver, i);
    for (size_t i = 0; i < schema->query.item_count; i++)
        resolve_name(resolver, &schema->query.items[i].name);
    resolve_clause(resolver, &schema->key, "PRIMARY KEY");
    resolve_clause(resolver, &schema->sequence, "SEQUENCE BY");
    resolve_clause(resolver, &schema->partitioning, "PARTITIONED BY");
    resolve_clause(resolver, &schema->snapshot_by, "snapshot_by");
    if (schema->delete_column)
        resolve_reference(resolver, &schema->delete_column);
    if (schema->soft_delete)
        resolve_reference(resolver, &schema->soft_delete);
    for (size_t i = 0; i < schema->ignore_changes.count; i++)
        resolve_reference(resolver, &schema->ignore_changes.items[i]);
}

/* An earlier name must stand for one column, and for nothing else. */
static void check_renames(const struct resolver *resolver)
{
    const struct schema *schema = resolver->schema;

    for (size_t i = 0; i < schema->rename_count; i++) {
        const struct mapping *rename = &schema->renames[i];
        const size_t place = name_index_find(&resolver->places, slice_of(rename->source));
        const char *first = schema_new_name(schema, slice_of(rename->source));

        if (system_column_of(rename->source) || strcmp(first, rename->target) != 0 ||
            place == NAME_AMBIGUOUS ||
            (place < resolver->names.count &&
             strcmp(resolver->names.items[place], rename->target) != 0))
            parser_refuse(resolver->parser, schema_builder_origin(rename->source),
                          "%s cannot be an earlier name of %s, since the definition has another "
                          "use for it; call a renamed column by its new name everywhere else",
                          name_escape(rename->source).string, name_escape(rename->target).string);
    }
}

static void check_comes_from_files(const struct resolver *resolver, const char *name,
                                   const char *role)
{
    size_t mapped = name_index_find_exact(&resolver->targets, slice_of(name));
    const char *source = mapped == NAME_UNKNOWN ? name : resolver->schema->mappings[mapped].source;

    if (system_column_of(source) != SYSTEM_NONE && system_column_of(source) != SYSTEM_OCCURRENCE)
        parser_refuse(resolver->parser, schema_builder_origin(name),
                      "%s comes from the delivery and not from the row, so it cannot be %s; use "
                      "one of the files' columns",
                      source, role);
}

/* The delete column is not stored, and the soft_delete column is set by the table itself. */
static void check_has_one_role(const struct resolver *resolver, const char *name, const char *role,
                               bool may_partition)
{
    const struct schema *schema = resolver->schema;
    const char *clause = NULL;

    check_comes_from_files(resolver, name, role);
    if (find_in(&schema->key, schema->key.count, name))
        clause = "PRIMARY KEY";
    else if (find_in(&schema->sequence, schema->sequence.count, name))
        clause = "SEQUENCE BY";
    else if (find_in(&schema->snapshot_by, schema->snapshot_by.count, name))
        clause = "snapshot_by";
    else if (!may_partition && find_in(&schema->partitioning, schema->partitioning.count, name))
        clause = "PARTITIONED BY";
    if (clause)
        parser_refuse(resolver->parser, schema_builder_origin(name),
                      "%s is in %s, so it cannot also be %s; use another column for one of them",
                      name_escape(name).string, clause, role);
}

static void check_soft_delete(const struct resolver *resolver, const char *name)
{
    const struct declared_column *column = find_declared(resolver, name);
    const char *delete_column = resolver->schema->delete_column;
    char scratch[VALUE_MAX];
    struct slice clean;

    check_has_one_role(resolver, name, "the soft_delete column", true);
    if (delete_column && strcmp(delete_column, name) == 0)
        parser_refuse(resolver->parser, schema_builder_origin(name),
                      "%s is the delete column, which the table does not keep; give soft_delete "
                      "another name, like 'is_live'",
                      name_escape(name).string);
    if (column &&
        value_clean(column->type, &resolver->schema->values, slice_of("1"), scratch, &clean))
        parser_refuse(resolver->parser, schema_builder_origin(name),
                      "soft_delete sets %s to 0 or 1, which its type cannot hold; declare it as "
                      "int or boolean",
                      name_escape(name).string);
}

static void check_roles(const struct resolver *resolver)
{
    struct parser *parser = resolver->parser;
    const struct schema *schema = resolver->schema;

    for (size_t i = 0; i < schema->key.count; i++)
        check_comes_from_files(resolver, schema->key.items[i], "a key");
    for (size_t i = 0; i < schema->sequence.count; i++) {
        const char *name = schema->sequence.items[i];

        if (name_index_find_exact(&parser->untyped, slice_of(name)) != NAME_UNKNOWN)
            parser_refuse(parser, schema_builder_origin(name),
                          "%s is listed with no type, so it would compare as text and 9 would be "
                          "newer than 10; give it a type",
                          name_escape(name).string);
    }
    if (schema->delete_column)
        check_has_one_role(resolver, schema->delete_column, "the delete column", false);
    if (schema->soft_delete)
        check_soft_delete(resolver, schema->soft_delete);
}

static void refuse_without_key(struct parser *parser, const char *origin, const char *what)
{
    parser_refuse(parser, origin,
                  "%s needs a key, and a table without one only appends; add PRIMARY KEY and the "
                  "columns that identify a row",
                  what);
}

static void check_append_only(struct parser *parser)
{
    const struct schema *schema = parser->schema;

    if (schema->sequence.count)
        refuse_without_key(parser, schema_builder_origin(schema->sequence.items[0]), "SEQUENCE BY");
    if (schema->delete_column)
        refuse_without_key(parser, schema_builder_origin(schema->delete_column), "DELETE WHEN");
    if (schema->snapshot)
        refuse_without_key(parser, option_origin(parser, "load"), "load = 'snapshot'");
    if (schema->partial)
        refuse_without_key(parser, option_origin(parser, "load"), "load = 'partial'");
    if (schema->soft_delete)
        refuse_without_key(parser, schema_builder_origin(schema->soft_delete), "soft_delete");
}

void resolve_definition(struct parser *parser)
{
    struct schema *schema = parser->schema;
    struct resolver resolver = {.parser = parser, .schema = schema};

    if (!parser->status)
        layout_resolve(parser);
    for (size_t i = 0; i < schema->column_count && !parser->status; i++)
        column_clean_default(parser, &schema->columns[i]);
    if (!parser->status)
        resolve_names(&resolver);
    if (!parser->status) {
        if (schema->key.count == 0)
            check_append_only(parser);
        check_renames(&resolver);
        check_roles(&resolver);
        file_options_check(parser);
        query_resolve(parser);
    }
    if (!parser->status)
        merge_options_resolve(parser);
    memory_free(resolver.names.items);
    name_index_release(&resolver.places);
    name_index_release(&resolver.sources);
    name_index_release(&resolver.targets);
}
