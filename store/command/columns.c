#include "command/columns.h"

#include <errno.h>

#include "base/memory.h"
#include "command/rewrite.h"
#include "storage/table/hidden_order.h"

#define USE_FROM                                                                                   \
    " cannot change once the table has held rows; make a new table with FROM this one AS READ, "   \
    "and swap it in with mv"

static int refuse_type(struct slice name, struct type old)
{
    struct buffer type = {0};

    type_add_name(&type, old);
    error_format("the type of \"%s\", %s," USE_FROM, slice_escape(name).string,
                 buffer_string(&type));
    buffer_release(&type);
    return EBADMSG;
}

static bool is_same_column(const char *old, const struct schema *schema, const char *name)
{
    const char *new_name = schema_new_name(schema, slice_of(old));

    return name_matches_loosely(slice_of(new_name ? new_name : old), slice_of(name));
}

/* Keys and sequences are stored in a form that depends on their types. */
static int check_fixed_list(const struct definition *old, const struct name_list *old_list,
                            const struct definition *new, const struct name_list *new_list,
                            const char *clause)
{
    for (size_t i = 0; i < max(old_list->count, new_list->count); i++) {
        if (old_list->count != new_list->count ||
            !is_same_column(old_list->items[i], new->schema, new_list->items[i]))
            return error_set(EBADMSG, "%s" USE_FROM, clause);

        const struct declared_column *before = definition_column(old, old_list->items[i]);
        const struct declared_column *after = definition_column(new, new_list->items[i]);
        struct type old_type = schema_column_type(old->schema, old_list->items[i]);
        if (!type_equal(old_type, schema_column_type(new->schema, new_list->items[i])) ||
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
    bool *replaced;  /* for each old column, and one more: whether a renamed one takes its name */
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

    if (declared || !arrangement->base->blocks)
        column.type = schema_column_type(arrangement->definition->schema, name.data);
    column.name = name;
    column.is_declared = declared != NULL;
    return column_set_add(arrangement->columns, column);
}

static bool is_listed(const struct arrangement *arrangement, size_t old_place)
{
    for (size_t i = 0; i < arrangement->count; i++)
        if (arrangement->origins[i] == old_place)
            return true;
    return false;
}

/* Not if a definition brought the column, and no block has been written since. */
static bool may_have_values(const struct version *base, const struct column *column)
{
    struct batch_meta meta;

    return base->blocks &&
           (batch_load_meta(&meta, base->table->db, base->table->id, column->first_batch) ||
            meta.kind != BATCH_DEFINITION ||
            meta.state.next_block != version_state(base)->next_block);
}

/* Gives each stored column that has an earlier name to the column that FORMERLY declares. */
static int follow_renames(struct arrangement *arrangement)
{
    const struct column_set *old = arrangement->base->columns;

    for (size_t place = 0; place < old->count; place++) {
        const char *name = schema_new_name(arrangement->definition->schema, old->items[place].name);

        for (size_t i = 0; name && i < arrangement->count && !is_listed(arrangement, place); i++) {
            if (!slice_equal(arrangement->names[i], slice_of(name)))
                continue;
            if (arrangement->origins[i] < old->count &&
                may_have_values(arrangement->base, &old->items[arrangement->origins[i]]))
                return error_set(EBADMSG,
                                 "the table has both the column \"%s\" and the column \"%s\", so "
                                 "FORMERLY cannot make them one; drop one of them first",
                                 slice_escape(old->items[arrangement->origins[i]].name).string,
                                 slice_escape(old->items[place].name).string);
            arrangement->replaced[arrangement->origins[i] < old->count ? arrangement->origins[i]
                                                                       : old->count] = true;
            arrangement->origins[i] = place;
        }
    }
    return 0;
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
    if (!err)
        err = follow_renames(arrangement);
    for (size_t i = 0; i < arrangement->count && !err; i++)
        err = add_listed(arrangement, i, old);

    /* Keep the columns that are no longer listed, unless the table has never held rows. */
    for (size_t i = 0; i < old->count && arrangement->base->blocks && !err; i++) {
        struct column column = old->items[i];
        column.is_declared = false;
        if (!is_listed(arrangement, i) && !arrangement->replaced[i])
            err = column_set_add(arrangement->columns, column);
    }
    if (!err && arrangement->columns->count > COLUMNS_MAX)
        err = error_set(EBADMSG, "the table would have more than %d columns", COLUMNS_MAX);
    return err;
}

static bool is_newly_declared(const struct column *column, const struct column_set *old)
{
    return column->is_declared && column_set_find_id(old, column->id) == NAME_UNKNOWN;
}

static void hint_at_rename(struct table_txn *txn, const struct column_set *old)
{
    const struct column *gone = NULL;
    const struct column *come = NULL;

    for (size_t i = txn->columns->count; i--;) {
        const struct column *column = &txn->columns->items[i];
        const size_t before = column_set_find_id(old, column->id);

        if (is_newly_declared(column, old))
            come = column;
        else if (!column->is_declared && before < old->count && old->items[before].is_declared)
            gone = column;
    }
    if (gone && come)
        txn_note(txn,
                 "the column \"%s\" is no longer declared, and keeps its values; the column \"%s\" "
                 "is new, and empty; if that was a rename, declare the new one with FORMERLY "
                 "before any file comes",
                 slice_escape(gone->name).string, slice_escape(come->name).string);
}

/* The order must be stored once it is no longer that of the definition. */
static void keep_hidden_order(struct table_txn *txn, struct column_set *columns)
{
    const struct schema *schema = txn->definition->schema;
    const uint64_t before = hidden_order_of(txn->base->columns, version_schema(txn->base));
    const uint64_t after = hidden_order_extend(before, schema);

    columns->hidden_order = after == hidden_order_extend(0, schema) ? 0 : after;
    if (after != before && version_state(txn->base)->rows.rows)
        txn_note(txn,
                 "the rows that are here have no value for the new partitions, until they change");
}

/* Formats 1 and 2 have no room to record either change. */
static int check_store_allows(const struct table_txn *txn)
{
    if (kv_encoding(txn->kv) == SERIAL_TAGGED ||
        (!txn->columns->hidden_order && !txn->batch.meta.state.retyped))
        return 0;
    return error_set(EBADMSG,
                     "this change of %s needs a store of the newest format; unmount it, and run "
                     "upsertfs upgrade",
                     txn->columns->hidden_order ? "PARTITIONED BY" : "a column's type");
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
        .replaced = memory_zeroed(txn->columns->count + 1, sizeof(bool)),
    };

    int err = arrangement.names && arrangement.origins && arrangement.replaced
                  ? column_set_new(txn->columns, &arrangement.columns)
                  : ENOMEM;
    if (!err)
        err = arrange(&arrangement);
    if (!err && txn->base->blocks)
        keep_hidden_order(txn, arrangement.columns);
    else if (!err)
        definition_collate(txn->definition, arrangement.columns);
    if (!err)
        err = table_reshape(txn, arrangement.columns);
    if (!err)
        err = check_store_allows(txn);
    if (!err && txn->base->blocks)
        hint_at_rename(txn, txn->base->columns);
    column_set_release(arrangement.columns);
    memory_free(arrangement.names);
    memory_free(arrangement.origins);
    memory_free(arrangement.replaced);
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
