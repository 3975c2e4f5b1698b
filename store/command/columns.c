#include "command/columns.h"

#include <errno.h>

#include "base/memory.h"
#include "command/rewrite.h"

#define USE_FROM                                                                                   \
    " cannot change once the table has held rows; make a new table with FROM this one, and swap "  \
    "it in with mv"

static bool is_same_type(struct type a, struct type b)
{
    return a.kind == b.kind && a.precision == b.precision && a.scale == b.scale;
}

static int refuse_type(struct slice name, struct type old)
{
    struct buffer type = {0};

    type_add_name(&type, old);
    error_format("the type of \"%s\", %s," USE_FROM, slice_escape(name).string,
                 buffer_string(&type));
    buffer_release(&type);
    return EBADMSG;
}

/* Keys and sequences are stored in a form that depends on their types. */
static int check_fixed_list(const struct definition *old, const struct name_list *old_list,
                            const struct definition *new, const struct name_list *new_list,
                            const char *clause)
{
    for (size_t i = 0; i < max(old_list->count, new_list->count); i++) {
        if (old_list->count != new_list->count ||
            !name_matches_loosely(slice_of(old_list->items[i]), slice_of(new_list->items[i])))
            return error_set(EBADMSG, "%s" USE_FROM, clause);

        const struct declared_column *before = definition_column(old, old_list->items[i]);
        const struct declared_column *after = definition_column(new, new_list->items[i]);
        struct type old_type = schema_column_type(old->schema, old_list->items[i]);
        if (!is_same_type(old_type, schema_column_type(new->schema, new_list->items[i])) ||
            (old_list == &old->schema->sequence && !before != !after))
            return refuse_type(slice_of(old_list->items[i]), old_type);
    }
    return 0;
}

static int check_fixed(const struct definition *old, const struct definition *new)
{
    const struct schema *a = old->schema;
    const struct schema *b = new->schema;

    int err = check_fixed_list(old, &a->key, new, &b->key, "the primary key (PRIMARY KEY)");
    if (!err)
        err = check_fixed_list(old, &a->sequence, new, &b->sequence, "the sequence (SEQUENCE BY)");
    if (!err)
        err = check_fixed_list(old, &a->partitioning, new, &b->partitioning,
                               "the partitioning (PARTITIONED BY)");
    if (!err && a->versions != b->versions)
        err = error_set(EBADMSG, "the option versions" USE_FROM);
    return err;
}

/* Builds the new column order: first those that the definition lists, then the table's others. */
struct arrangement {
    const struct version *base;
    const struct definition *definition;
    struct column_set *columns;
    struct slice *names;
    size_t count;
    size_t *origins; /* for each name, its place among the old columns, or past them */
};

static void list_column(struct arrangement *arrangement, const char *name)
{
    const struct schema *schema = arrangement->definition->schema;
    const struct column_set *old = arrangement->base->columns;

    /* The delete column is not a table column, unless rows may already have values in it. */
    if (!schema->delete_column || strcmp(name, schema->delete_column) != 0 ||
        (arrangement->base->blocks && name_index_find(&old->names, slice_of(name)) < old->count))
        arrangement->names[arrangement->count++] = slice_of(name);
}

static void list_columns(struct arrangement *arrangement)
{
    const struct schema *schema = arrangement->definition->schema;

    for (size_t i = 0; i < schema->column_count; i++)
        if (!schema->columns[i].is_only_input)
            list_column(arrangement, schema->columns[i].name);
    for (size_t i = 0; i < schema->mapping_count; i++)
        if (!schema_column(schema, schema->mappings[i].target))
            list_column(arrangement, schema->mappings[i].target);
    for (size_t i = 0; i < schema->query.item_count; i++)
        if (!schema_column(schema, schema->query.items[i].name))
            list_column(arrangement, schema->query.items[i].name);
}

static int add_listed(struct arrangement *arrangement, size_t index, const struct column_set *old)
{
    struct slice name = arrangement->names[index];
    const struct declared_column *declared = definition_column(arrangement->definition, name.data);
    struct column column = {0};

    if (arrangement->origins[index] < old->count)
        column = old->items[arrangement->origins[index]];
    if (arrangement->base->blocks && column.id && declared &&
        !is_same_type(column.type, declared->type))
        return refuse_type(column.name, column.type);
    if (declared || !arrangement->base->blocks)
        column.type = schema_column_type(arrangement->definition->schema, name.data);
    column.name = name;
    column.is_declared = declared != NULL;
    return column_set_add(arrangement->columns, column);
}

static int arrange(struct arrangement *arrangement)
{
    const struct column_set *old = arrangement->base->columns;
    struct column_set *matching = NULL;

    list_columns(arrangement);
    int err = column_set_copy(old, &matching);
    if (!err)
        err = column_set_merge(matching, arrangement->names, arrangement->count,
                               arrangement->origins);
    column_set_release(matching);
    for (size_t i = 0; i < arrangement->count && !err; i++)
        err = add_listed(arrangement, i, old);

    /* Keep the columns that are no longer listed, unless the table has never held rows. */
    for (size_t i = 0; i < old->count && arrangement->base->blocks && !err; i++) {
        struct column column = old->items[i];
        size_t listed = 0;

        while (listed < arrangement->count && arrangement->origins[listed] != i)
            listed++;
        column.is_declared = false;
        if (listed == arrangement->count)
            err = column_set_add(arrangement->columns, column);
    }
    if (!err && arrangement->columns->count > COLUMNS_MAX)
        err = error_set(EBADMSG, "the table would have more than %d columns", COLUMNS_MAX);
    return err;
}

static int change_columns(struct table_txn *txn)
{
    const struct schema *schema = txn->definition->schema;
    size_t most = schema->column_count + schema->mapping_count + schema->query.item_count;
    struct arrangement arrangement = {
        .base = txn->base,
        .definition = txn->definition,
        .names = memory_zeroed(most, sizeof *arrangement.names),
        .origins = memory_zeroed(most, sizeof *arrangement.origins),
    };

    int err = arrangement.names && arrangement.origins
                  ? column_set_new(txn->columns, &arrangement.columns)
                  : ENOMEM;
    if (!err)
        err = arrange(&arrangement);
    if (!err && !txn->base->blocks)
        definition_collate(txn->definition, arrangement.columns);
    if (!err)
        err = table_reshape(txn, arrangement.columns);
    column_set_release(arrangement.columns);
    memory_free(arrangement.names);
    memory_free(arrangement.origins);
    return err;
}

int columns_redefine(struct table_txn *txn)
{
    int err = 0;

    if (txn->base->blocks)
        err = check_fixed(txn->base->definition, txn->definition);
    else
        txn_state(txn)->inferred = (struct inferred_state){0};
    return err ? err : change_columns(txn);
}
