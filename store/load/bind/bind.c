#include "load/bind/bind.h"

#include <errno.h>

#include "base/error.h"
#include "base/memory.h"
#include "load/bind/lacking.h"
#include "load/bind/query.h"
#include "storage/table/hidden_order.h"

static int add_column(struct binder *binder, struct slice name, size_t field, size_t known)
{
    struct column_set *columns = binder->binding->columns;

    if (columns->count == COLUMNS_MAX)
        return error_set(EBADMSG,
                         "the column \"%s\" would give the table more than %d; drop some, or set "
                         "new_columns = 'ignore'",
                         slice_escape(name).string, COLUMNS_MAX);
    if (known != NAME_UNKNOWN)
        binder->name_columns[known] = columns->count;
    binder_add(binder, (struct bound_column){name, .field = field});
    return column_set_add(columns, (struct column){.name = name});
}

static bool names_known(const struct binder *binder, char *const *names, size_t count, size_t known)
{
    for (size_t i = 0; i < count; i++)
        if (names[i] && header_resolver_find(binder->resolver, names[i]) == known)
            return true;
    return false;
}

/* Whether a field whose name only the definition knows so far becomes a column. */
static bool becomes_column(const struct binder *binder, size_t known)
{
    const struct schema *schema = binder->binding->schema;

    if (binder->name_columns[known] != NO_FIELD ||
        binder->resolver->known_names[known].is_only_source ||
        names_known(binder, &schema->delete_column, 1, known) || schema->query.omits_others)
        return false;
    return schema->new_columns != NEW_COLUMNS_IGNORE ||
           names_known(binder, schema->key.items, schema->key.count, known) ||
           names_known(binder, schema->snapshot_by.items, schema->snapshot_by.count, known) ||
           names_known(binder, schema->partitioning.items, schema->partitioning.count, known);
}

/* Whether a field goes unloaded because another field is mapped to its name. */
static bool is_shadowed(const struct binder *binder, size_t field)
{
    const struct header_resolver *resolver = binder->resolver;
    size_t known = binder->field_names[field];

    if (known == NAME_UNKNOWN || resolver->known_names[known].source == NAME_UNKNOWN ||
        binder_find_supplier(binder, known) == field)
        return false;
    for (size_t i = 0; i < resolver->known_count; i++)
        if (resolver->known_names[i].source == known)
            return false;
    return true;
}

static int add_new_columns(struct binder *binder)
{
    const struct schema *schema = binder->binding->schema;
    const struct known_name *known_names = binder->resolver->known_names;
    int err = 0;

    for (size_t i = 0; i < binder->header->name_count && !err; i++) {
        struct slice name = binder->header->names[i];
        size_t known = binder->field_names[i];

        if (known != NAME_UNKNOWN) {
            if (becomes_column(binder, known))
                err = add_column(binder, known_names[known].name,
                                 binder_find_supplier(binder, known), known);
        } else if (schema->new_columns == NEW_COLUMNS_ADD) {
            err = add_column(binder, name, i, NAME_UNKNOWN);
        } else if (schema->new_columns == NEW_COLUMNS_FAIL) {
            err = error_set(EBADMSG,
                            "field %zu, \"%s\", is not a column of the table, and new_columns is "
                            "'fail'; declare or map it in schema.sql",
                            i + 1, slice_escape(name).string);
        }
    }
    for (size_t i = 0; i < binder->header->name_count; i++)
        if (is_shadowed(binder, i))
            binder->binding->shadowed = binder->header->names[i];
    if (!err && schema->soft_delete) {
        size_t known = header_resolver_find(binder->resolver, schema->soft_delete);

        if (binder->name_columns[known] == NO_FIELD)
            err = add_column(binder, known_names[known].name, NO_FIELD, known);
        binder->binding->soft_column = binder->name_columns[known];
    }
    return err;
}

static void bind_old_columns(struct binder *binder)
{
    struct binding *binding = binder->binding;
    const struct schema *schema = binding->schema;

    for (size_t i = 0; i < binding->old_count; i++) {
        const struct column *column = &binding->columns->items[i];

        binder->name_columns[i] =
            binder_add(binder, (struct bound_column){
                                   .name = binder->resolver->known_names[i].name,
                                   .field = binder_find_supplier(binder, i),
                                   .system = binder->resolver->known_names[i].system,
                                   .type = column->type,
                                   .is_declared = column->is_declared,
                               });
    }
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct declared_column *declared = &schema->columns[i];
        size_t at = name_index_find_exact(&binding->columns->names, slice_of(declared->name));

        if (at == NAME_UNKNOWN || declared->is_only_input)
            continue;
        bound_column_declare(&binding->bound[at], declared);
        binding->bound[at].not_null = declared->not_null;
    }
}

/* What a file must have to give a column that it does not. */
static struct slice name_lacking(const struct binding *binding, const struct bound_column *column)
{
    const struct select_item *item = query_item(&binding->schema->query, column->name.data);
    const struct bound_column *input =
        item ? binding_find_lacking(binding, item->root, true) : NULL;

    return input ? input->name : column->name;
}

static void bind_marker(struct binder *binder)
{
    struct binding *binding = binder->binding;
    const char *name = binding->schema->delete_column;
    const struct declared_column *declared = schema_column(binding->schema, name);
    struct bound_column *marker = &binding->bound[binding->marker = binder_add_input(binder, name)];

    if (query_item(&binding->schema->query, name)) {
        *marker = binding->bound[binder_bind_name(binder, name)];
        marker->is_input = true;
    }
    marker->null_words = declared ? declared->null_words : NULL;
}

static int bind_roles(struct binder *binder)
{
    struct binding *binding = binder->binding;
    const struct schema *schema = binding->schema;

    for (size_t i = 0; i < schema->key.count; i++) {
        struct bound_column *column =
            &binding->bound[binding->key[i] = binder_bind_name(binder, schema->key.items[i])];

        column->is_key = true;
        if (!bound_column_is_given(column))
            return refuse_lacking(binder->resolver, "key", name_lacking(binding, column));
    }
    for (size_t i = 0; i < schema->sequence.count; i++) {
        binding->sequence[i] = binder_bind_name(binder, schema->sequence.items[i]);

        struct bound_column *column = &binding->bound[binding->sequence[i]];
        column->is_sequence = true;
        if (i == 0 && !bound_column_is_given(column))
            return refuse_lacking(binder->resolver, "sequence", name_lacking(binding, column));
    }
    for (size_t i = 0; i < schema->snapshot_by.count; i++) {
        binding->scope[i] = binder_bind_name(binder, schema->snapshot_by.items[i]);

        const struct bound_column *column = &binding->bound[binding->scope[i]];
        if (!bound_column_is_given(column))
            return refuse_lacking(binder->resolver, "snapshot_by", name_lacking(binding, column));
    }
    for (uint64_t rest = hidden_order_of(binding->columns, schema); rest;)
        binding->hidden[binding->hidden_count++] =
            binder_bind_name(binder, system_column_name(hidden_order_take(&rest)));
    if (schema->delete_column)
        bind_marker(binder);
    return 0;
}

static void choose_policies(struct binding *binding)
{
    const struct schema *schema = binding->schema;
    size_t count = binding->columns->count;

    for (size_t i = 0; i < count; i++) {
        struct bound_column *column = &binding->bound[i];

        column->is_as_written = column->field != NO_FIELD && column->type.kind == TYPE_TEXT &&
                                !column->not_null && !column->is_key && !column->is_sequence &&
                                !column->null_words && !schema->trim && !schema->null_words.count;
        if (column->system || column->is_of_delivery ||
            (column->is_sequence && !schema->has_ignore_changes && !schema->partial))
            binding->policies[i] = POLICY_IGNORE;
        binding->lacks_required |=
            column->not_null && !bound_column_is_given(column) && !column->fixed.size;
    }
    for (size_t i = 0; i < schema->ignore_changes.count; i++) {
        size_t at =
            name_index_find(&binding->columns->names, slice_of(schema->ignore_changes.items[i]));

        if (at < count)
            binding->policies[at] = POLICY_IGNORE;
    }
    for (size_t i = 0; i < count; i++)
        if (!bound_column_is_given(&binding->bound[i]) && !schema->snapshot && !schema->partial)
            binding->policies[i] = POLICY_KEEP;
    for (size_t i = 0; i < schema->snapshot_by.count; i++)
        binding->policies[binding->scope[i]] = POLICY_COMPARE;
    if (binding->soft_column != NO_FIELD)
        binding->policies[binding->soft_column] = POLICY_COMPARE;
}

static int bind(struct binder *binder)
{
    struct binding *binding = binder->binding;

    int err = binder_match(binder);
    if (err)
        return err;
    bind_old_columns(binder);
    err = add_new_columns(binder);

    /* A missing key is the likelier mistake, and explains a strange column too. */
    if (!err || err == EBADMSG) {
        int lack = bind_query(binder);

        lack = lack ? lack : bind_roles(binder);
        err = lack ? lack : err;
    }
    if (!err && binding->columns->count == 0)
        err = error_set(EBADMSG, "the table has no columns, and new_columns = 'ignore' lets the "
                                 "file bring none; declare some in schema.sql");
    if (err)
        return err;
    if (binding->soft_column != NO_FIELD) {
        binding->bound[binding->soft_column].field = NO_FIELD;
        binding->bound[binding->soft_column].fixed = binding_soft_flag(binding, true);
    }
    choose_policies(binding);
    return 0;
}

static void note_order(struct binding *binding)
{
    binding->is_in_order = true;
    for (size_t i = 0; i < binding->columns->count; i++)
        binding->is_in_order &= binding->bound[i].field == i;
    binding->key_is_prefix =
        binding->key_suffix_size && binding->key[0] == 0 && !binding->bound[0].expression;
}

int binding_init(struct binding *binding, const struct header_resolver *resolver,
                 const struct definition *definition, const struct column_set *columns)
{
    const struct dialect *header = resolver->file.reader->dialect;
    size_t known_names = resolver->known_count;
    const struct schema *schema = definition->schema;
    size_t bound_max = known_names + header->name_count + schema->sequence.count +
                       SYSTEM_OCCURRENCE + schema->query.input_count + 1;
    size_t *notes = memory_new((2 * known_names + header->name_count) * sizeof *notes);

    *binding = (struct binding){
        .schema = schema,
        .old_count = columns->count,
        .bound = memory_zeroed(bound_max, sizeof *binding->bound),
        .policies = memory_zeroed(bound_max, sizeof *binding->policies),
        .key_suffix_size = definition_key_suffix_size(definition),
        .marker = NO_FIELD,
        .soft_column = NO_FIELD,
        .header = header,
    };

    int err = notes && binding->bound && binding->policies ? 0 : ENOMEM;
    if (!err)
        err = column_set_copy(columns, &binding->columns);
    if (!err) {
        for (size_t i = 0; i < 2 * known_names; i++)
            notes[i] = NO_FIELD;
        err = bind(&(struct binder){binding, resolver, header, notes, notes + known_names,
                                    notes + 2 * known_names});
    }
    if (!err)
        note_order(binding);
    memory_free(notes);
    return err;
}

/* `places` has the new position of each bound column. */
static void move_roles(struct binding *binding, const size_t *places)
{
    for (size_t i = 0; i < binding->schema->key.count; i++)
        binding->key[i] = places[binding->key[i]];
    for (size_t i = 0; i < binding->schema->sequence.count; i++)
        binding->sequence[i] = places[binding->sequence[i]];
    for (size_t i = 0; i < binding->schema->snapshot_by.count; i++)
        binding->scope[i] = places[binding->scope[i]];
    for (size_t i = 0; i < binding->hidden_count; i++)
        binding->hidden[i] = places[binding->hidden[i]];
    if (binding->soft_column != NO_FIELD)
        binding->soft_column = places[binding->soft_column];
    if (binding->marker != NO_FIELD)
        binding->marker = places[binding->marker];
    if (binding->schema->query.input_count)
        binding->first_input = places[binding->first_input];
}

/* `moved` has the new columns and empty arrays. `places` is scratch: a slot per old column. */
static void move_bound(struct binding *moved, const struct binding *old, const size_t *origins,
                       size_t *places)
{
    for (size_t i = 0; i < old->bound_count; i++)
        places[i] = NO_FIELD;
    for (size_t i = 0; i < moved->columns->count; i++) {
        const struct column *column = &moved->columns->items[i];

        moved->bound[i] = (struct bound_column){column->name, NO_FIELD, .type = column->type};
        moved->policies[i] = POLICY_KEEP;
        if (origins[i] < old->columns->count)
            places[origins[i]] = i;
    }
    moved->bound_count = moved->old_count = moved->columns->count;
    for (size_t i = 0; i < old->bound_count; i++) {
        if (places[i] == NO_FIELD)
            places[i] = moved->bound_count++;
        moved->bound[places[i]] = old->bound[i];
        moved->policies[places[i]] = i < old->columns->count ? old->policies[i] : POLICY_IGNORE;
        if (places[i] < moved->columns->count &&
            !type_equal(old->bound[i].type, moved->columns->items[places[i]].type)) {
            moved->has_retyped = moved->bound[places[i]].is_retyped = true;
            moved->bound[places[i]].is_as_written = false;
        }
        moved->compares_dropped |=
            places[i] >= moved->columns->count && moved->policies[places[i]] == POLICY_COMPARE;
    }
    move_roles(moved, places);
    note_order(moved);
}

int binding_project(struct binding *binding, const struct column_set *columns,
                    const struct projection *projection, bool is_part)
{
    size_t bound_max = columns->count + binding->bound_count;
    struct binding moved = *binding;

    if (is_part ? projection->old_count < binding->columns->count
                : projection->old_count != binding->columns->count)
        return error_set(EBADMSG, "its header no longer gives the columns that it gave then");

    size_t *places = memory_zeroed(binding->bound_count, sizeof *places);
    moved.columns = NULL;
    moved.bound = memory_zeroed(bound_max, sizeof *moved.bound);
    moved.policies = memory_zeroed(bound_max, sizeof *moved.policies);

    int err =
        places && moved.bound && moved.policies ? column_set_copy(columns, &moved.columns) : ENOMEM;
    if (!err)
        move_bound(&moved, binding, projection->origins, places);
    memory_free(places);
    binding_release(binding);
    *binding = moved;
    return err;
}

void binding_collate(struct binding *binding, const struct definition *definition,
                     bool has_held_rows)
{
    if (!has_held_rows)
        definition_collate(definition, binding->columns);
    for (size_t i = 0; i < binding->columns->count; i++) {
        binding->bound[i].collation = binding->columns->items[i].collation;
        if (binding->bound[i].collation == COLLATION_UUID)
            binding->policies[i] = POLICY_KEEP;
    }
    uuid_key_init(&binding->uuids, definition, binding->columns);
    binding->key_is_prefix &= binding->uuids.count == 0;
}

void binding_release(struct binding *binding)
{
    column_set_release(binding->columns);
    memory_free(binding->bound);
    memory_free(binding->policies);
    *binding = (struct binding){0};
}
