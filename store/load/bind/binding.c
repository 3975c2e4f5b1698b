#include "load/bind/binding.h"

#include <errno.h>

#include "base/error.h"
#include "base/memory.h"

enum {
    SAMPLE_SIZE = 400
};

/* What binding works from, and its notes on the way. */
struct binder {
    struct binding *binding;
    const struct reading *reading;
    const struct csv_dialect *header;
    size_t *term_fields; /* for each term, the field of its name, or NO_FIELD */
    size_t *term_cells;  /* and its cell, or NO_FIELD */
    size_t *field_terms; /* for each field, its term, or NAME_UNKNOWN */
};

void add_name_sample(struct buffer *out, const struct text *names, size_t count)
{
    size_t start = out->size;
    size_t shown = 0;

    for (; shown < count && out->size - start < SAMPLE_SIZE; shown++)
        buffer_printf(out, "%s\"%s\"", shown ? ", " : "", text_show(names[shown]).string);
    if (shown < count)
        buffer_printf(out, " and %zu more", count - shown);
}

static int refuse_twice(size_t first, size_t second, struct text name)
{
    return error_set(EBADMSG,
                     "the header gives the column \"%s\" twice, as fields %zu and %zu; rename or "
                     "remove one",
                     text_show(name).string, first + 1, second + 1);
}

static int check_distinct(const struct binder *binder)
{
    const struct text *names = binder->header->names;
    struct name_index seen = {0};
    int err = 0;

    for (size_t i = 0; i < binder->header->name_count && !err; i++) {
        size_t earlier = name_index_find_exact(&seen, names[i]);

        err = earlier == NAME_UNKNOWN ? name_index_add(&seen, names[i], i)
                                      : refuse_twice(earlier, i, names[i]);
    }
    name_index_release(&seen);
    return err;
}

/* Exact names first. A loose match for a term that is taken exactly is another column. */
static int match_fields(struct binder *binder)
{
    const struct reading *reading = binder->reading;
    const struct text *names = binder->header->names;

    for (size_t i = 0; i < binder->header->name_count; i++) {
        size_t term = name_index_find_exact(&reading->index, names[i]);

        binder->field_terms[i] = term;
        if (term == NAME_UNKNOWN)
            continue;
        if (binder->term_fields[term] != NO_FIELD)
            return refuse_twice(binder->term_fields[term], i, reading->terms[term].name);
        binder->term_fields[term] = i;
    }
    for (size_t i = 0; i < binder->header->name_count; i++) {
        size_t term = name_index_find(&reading->index, names[i]);

        if (binder->field_terms[i] != NAME_UNKNOWN || term >= reading->term_count)
            continue;
        size_t rival = binder->term_fields[term];
        if (rival == NO_FIELD) {
            binder->field_terms[i] = term;
            binder->term_fields[term] = i;
        } else if (name_index_find_exact(&reading->index, names[rival]) != term) {
            return refuse_twice(rival, i, reading->terms[term].name);
        }
    }
    return 0;
}

/*
 * The field that supplies a term: the one mapped to it, else the one of its own name. Where names
 * are swapped or shifted, that one means another column.
 */
static size_t supplier_of(const struct binder *binder, size_t term)
{
    const struct term *wanted = &binder->reading->terms[term];

    if (wanted->system)
        return NO_FIELD;
    if (wanted->source != NAME_UNKNOWN &&
        (wanted->is_source || binder->term_fields[wanted->source] != NO_FIELD))
        return binder->term_fields[wanted->source];
    return binder->term_fields[term];
}

static size_t add_cell(struct binder *binder, struct cell cell)
{
    binder->binding->cells[binder->binding->cell_count] = cell;
    return binder->binding->cell_count++;
}

/* The cell for a name in the definition, made now if it is not a column. */
static size_t cell_named(struct binder *binder, const char *name)
{
    enum system_column system = system_column_of(name);

    if (system)
        return add_cell(binder, (struct cell){text_of(name), NO_FIELD, .system = system});

    size_t term = reading_term(binder->reading, name);
    if (binder->term_cells[term] == NO_FIELD)
        binder->term_cells[term] =
            add_cell(binder, (struct cell){text_of(name), .field = supplier_of(binder, term)});
    return binder->term_cells[term];
}

static int add_column(struct binder *binder, struct text name, size_t field, size_t term)
{
    struct layout *layout = binder->binding->layout;

    if (layout->count == CSV_COLUMNS_MAX)
        return error_set(EBADMSG,
                         "the column \"%s\" would give the table more than %d; drop some, or set "
                         "new_columns = 'ignore'",
                         text_show(name).string, CSV_COLUMNS_MAX);
    if (term != NAME_UNKNOWN)
        binder->term_cells[term] = layout->count;
    add_cell(binder, (struct cell){name, .field = field});
    return layout_add(layout, (struct column){.name = name});
}

static bool names_term(const struct binder *binder, char *const *names, size_t count, size_t term)
{
    for (size_t i = 0; i < count; i++)
        if (names[i] && reading_term(binder->reading, names[i]) == term)
            return true;
    return false;
}

/* Whether a field whose name only the definition knows so far becomes a column. */
static bool becomes_column(const struct binder *binder, size_t term)
{
    const struct schema *schema = binder->binding->schema;

    if (binder->term_cells[term] != NO_FIELD || binder->reading->terms[term].is_only_source ||
        names_term(binder, &schema->delete_column, 1, term))
        return false;
    return schema->new_columns != NEW_COLUMNS_IGNORE ||
           names_term(binder, schema->key.items, schema->key.count, term) ||
           names_term(binder, schema->partitioning.items, schema->partitioning.count, term);
}

static bool is_shadowed(const struct binder *binder, size_t field)
{
    const struct reading *reading = binder->reading;
    size_t term = binder->field_terms[field];

    if (term == NAME_UNKNOWN || reading->terms[term].source == NAME_UNKNOWN ||
        supplier_of(binder, term) == field)
        return false;
    for (size_t i = 0; i < reading->term_count; i++)
        if (reading->terms[i].source == term)
            return false;
    return true;
}

static int add_new_columns(struct binder *binder)
{
    const struct schema *schema = binder->binding->schema;
    const struct term *terms = binder->reading->terms;
    int err = 0;

    for (size_t i = 0; i < binder->header->name_count && !err; i++) {
        struct text name = binder->header->names[i];
        size_t term = binder->field_terms[i];

        if (term != NAME_UNKNOWN) {
            if (becomes_column(binder, term))
                err = add_column(binder, terms[term].name, supplier_of(binder, term), term);
        } else if (schema->new_columns == NEW_COLUMNS_ADD) {
            err = add_column(binder, name, i, NAME_UNKNOWN);
        } else if (schema->new_columns == NEW_COLUMNS_FAIL) {
            err = error_set(EBADMSG,
                            "field %zu, \"%s\", is not a column of the table, and new_columns is "
                            "'fail'; declare or map it in schema.sql",
                            i + 1, text_show(name).string);
        }
    }
    for (size_t i = 0; i < binder->header->name_count; i++)
        if (is_shadowed(binder, i))
            binder->binding->shadowed = binder->header->names[i];
    if (!err && schema->soft_delete) {
        size_t term = reading_term(binder->reading, schema->soft_delete);

        if (binder->term_cells[term] == NO_FIELD)
            err = add_column(binder, terms[term].name, NO_FIELD, term);
        binder->binding->soft_column = binder->term_cells[term];
    }
    return err;
}

static void bind_old_columns(struct binder *binder)
{
    struct binding *binding = binder->binding;
    const struct schema *schema = binding->schema;

    for (size_t i = 0; i < binding->old_count; i++) {
        const struct column *column = &binding->layout->columns[i];

        binder->term_cells[i] = add_cell(binder, (struct cell){
                                                     .name = binder->reading->terms[i].name,
                                                     .field = supplier_of(binder, i),
                                                     .system = binder->reading->terms[i].system,
                                                     .type = column->type,
                                                     .is_declared = column->is_declared,
                                                 });
    }
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct declared_column *declared = &schema->columns[i];
        size_t at = name_index_find_exact(&binding->layout->names, text_of(declared->name));

        if (at == NAME_UNKNOWN)
            continue;
        binding->cells[at].not_null = declared->not_null;
        if (declared->default_value)
            binding->cells[at].fixed = text_of(declared->default_value);
    }
}

static int refuse_lacking(const struct binder *binder, const char *role, const struct cell *cell)
{
    struct buffer found = {0};

    if (!binder->binding->schema->csv.header)
        return error_set(EBADMSG,
                         "with header = false, schema.sql must list the %s column \"%s\" in "
                         "CREATE TABLE, at its place among the fields",
                         role, text_show(cell->name).string);
    add_name_sample(&found, binder->header->names, binder->header->name_count);
    error_format(
        "the file lacks the %s column \"%s\"; its header has %s; rename the column, or add "
        "MAP_COLUMNS_BY_NAME to schema.sql",
        role, text_show(cell->name).string, buffer_string(&found));
    buffer_release(&found);
    return EBADMSG;
}

static int bind_roles(struct binder *binder)
{
    struct binding *binding = binder->binding;
    const struct schema *schema = binding->schema;

    for (size_t i = 0; i < schema->key.count; i++) {
        struct cell *cell =
            &binding->cells[binding->key[i] = cell_named(binder, schema->key.items[i])];

        cell->is_key = true;
        if (!cell_is_given(cell))
            return refuse_lacking(binder, "key", cell);
    }
    for (size_t i = 0; i < schema->sequence.count; i++) {
        binding->sequence[i] = cell_named(binder, schema->sequence.items[i]);

        struct cell *cell = &binding->cells[binding->sequence[i]];
        cell->is_sequence = true;
        if (i == 0 && !cell_is_given(cell))
            return refuse_lacking(binder, "sequence", cell);
    }
    for (size_t i = 0; i < schema->partitioning.count; i++)
        if (system_column_of(schema->partitioning.items[i]))
            binding->unseen[binding->unseen_count++] =
                cell_named(binder, schema->partitioning.items[i]);
    if (schema->delete_column)
        binding->marker_field =
            supplier_of(binder, reading_term(binder->reading, schema->delete_column));
    return 0;
}

static void choose_treatments(struct binding *binding)
{
    const struct schema *schema = binding->schema;
    size_t count = binding->layout->count;

    for (size_t i = 0; i < count; i++) {
        struct cell *cell = &binding->cells[i];

        cell->is_plainly_read =
            cell->field != NO_FIELD && !cell->system && !schema->null_words.count;
        cell->is_as_written = cell->field != NO_FIELD && cell->type.kind == TYPE_TEXT &&
                              !cell->not_null && !cell->is_key && !cell->is_sequence &&
                              !schema->trim && !schema->null_words.count;
        if (cell->system || (cell->is_sequence && !schema->has_ignore_changes))
            binding->treatments[i] = TREATMENT_IGNORE;
        binding->lacks_required |= cell->not_null && !cell_is_given(cell) && !cell->fixed.size;
    }
    for (size_t i = 0; i < schema->ignore_changes.count; i++) {
        size_t at =
            name_index_find(&binding->layout->names, text_of(schema->ignore_changes.items[i]));

        if (at < count)
            binding->treatments[at] = TREATMENT_IGNORE;
    }
    for (size_t i = 0; i < count; i++)
        if (!cell_is_given(&binding->cells[i]) && !schema->snapshot)
            binding->treatments[i] = TREATMENT_KEEP;
    if (binding->soft_column != NO_FIELD)
        binding->treatments[binding->soft_column] = TREATMENT_COMPARE;
}

static int bind(struct binder *binder)
{
    struct binding *binding = binder->binding;

    int err = check_distinct(binder);
    if (!err)
        err = match_fields(binder);
    if (err)
        return err;
    bind_old_columns(binder);
    err = add_new_columns(binder);

    /* A missing key is the likelier mistake, and explains a strange column too. */
    if (!err || err == EBADMSG) {
        int lack = bind_roles(binder);

        err = lack ? lack : err;
    }
    if (!err && binding->layout->count == 0)
        err = error_set(EBADMSG, "the table has no columns, and new_columns = 'ignore' lets the "
                                 "file bring none; declare some in schema.sql");
    if (err)
        return err;
    if (binding->soft_column != NO_FIELD) {
        binding->cells[binding->soft_column].field = NO_FIELD;
        binding->cells[binding->soft_column].fixed = binding_soft_flag(binding, true);
    }
    choose_treatments(binding);
    return 0;
}

static void note_order(struct binding *binding)
{
    binding->is_in_order = true;
    for (size_t i = 0; i < binding->layout->count; i++)
        binding->is_in_order &= binding->cells[i].field == i;
    binding->key_leads = binding->key_excess && binding->key[0] == 0;
}

int binding_init(struct binding *binding, const struct reading *reading,
                 const struct definition *definition, const struct layout *layout)
{
    const struct csv_dialect *header = csv_reader_dialect(reading->reader);
    size_t terms = reading->term_count;
    size_t cells_max = terms + header->name_count + definition->schema->sequence.count +
                       definition->schema->partitioning.count;
    size_t *notes = memory_new((2 * terms + header->name_count) * sizeof *notes);

    *binding = (struct binding){
        .schema = definition->schema,
        .old_count = layout->count,
        .cells = memory_zeroed(cells_max, sizeof *binding->cells),
        .treatments = memory_zeroed(cells_max, sizeof *binding->treatments),
        .key_excess = definition_key_excess(definition),
        .marker_field = NO_FIELD,
        .soft_column = NO_FIELD,
        .header = header,
    };

    int err = notes && binding->cells && binding->treatments ? 0 : ENOMEM;
    if (!err)
        err = layout_copy(layout, &binding->layout);
    if (!err) {
        for (size_t i = 0; i < 2 * terms; i++)
            notes[i] = NO_FIELD;
        err = bind(
            &(struct binder){binding, reading, header, notes, notes + terms, notes + 2 * terms});
    }
    if (!err)
        note_order(binding);
    memory_free(notes);
    return err;
}

/* `places` has the new position of each cell. */
static void move_roles(struct binding *binding, const size_t *places)
{
    for (size_t i = 0; i < binding->schema->key.count; i++)
        binding->key[i] = places[binding->key[i]];
    for (size_t i = 0; i < binding->schema->sequence.count; i++)
        binding->sequence[i] = places[binding->sequence[i]];
    for (size_t i = 0; i < binding->unseen_count; i++)
        binding->unseen[i] = places[binding->unseen[i]];
    if (binding->soft_column != NO_FIELD)
        binding->soft_column = places[binding->soft_column];
}

/* `moved` has the new layout, and room for the cells. `places` is room for a number for each. */
static void move_cells(struct binding *moved, const struct binding *old, const size_t *origins,
                       size_t *places)
{
    for (size_t i = 0; i < old->cell_count; i++)
        places[i] = NO_FIELD;
    for (size_t i = 0; i < moved->layout->count; i++) {
        const struct column *column = &moved->layout->columns[i];

        moved->cells[i] = (struct cell){column->name, NO_FIELD, .type = column->type};
        moved->treatments[i] = TREATMENT_KEEP;
        if (origins[i] != NAME_UNKNOWN)
            places[origins[i]] = i;
    }
    moved->cell_count = moved->old_count = moved->layout->count;
    for (size_t i = 0; i < old->cell_count; i++) {
        if (places[i] == NO_FIELD)
            places[i] = moved->cell_count++;
        moved->cells[places[i]] = old->cells[i];
        moved->treatments[places[i]] =
            i < old->layout->count ? old->treatments[i] : TREATMENT_IGNORE;
        moved->compares_dropped |=
            places[i] >= moved->layout->count && moved->treatments[places[i]] == TREATMENT_COMPARE;
    }
    move_roles(moved, places);
    note_order(moved);
}

int binding_project(struct binding *binding, const struct layout *layout,
                    const struct projection *projection)
{
    size_t cells_max = layout->count + binding->cell_count;
    struct binding moved = *binding;

    if (projection->old_count != binding->layout->count)
        return error_set(EBADMSG, "its header no longer gives the columns that it gave then");

    size_t *places = memory_zeroed(binding->cell_count, sizeof *places);
    moved.layout = NULL;
    moved.cells = memory_zeroed(cells_max, sizeof *moved.cells);
    moved.treatments = memory_zeroed(cells_max, sizeof *moved.treatments);

    int err =
        places && moved.cells && moved.treatments ? layout_copy(layout, &moved.layout) : ENOMEM;
    if (!err)
        move_cells(&moved, binding, projection->origins, places);
    memory_free(places);
    binding_release(binding);
    *binding = moved;
    return err;
}

void binding_collate(struct binding *binding, const struct definition *definition,
                     bool has_held_rows)
{
    if (!has_held_rows)
        definition_collate(definition, binding->layout);
    for (size_t i = 0; i < binding->layout->count; i++) {
        binding->cells[i].collation = binding->layout->columns[i].collation;
        if (binding->cells[i].collation == COLLATION_UUID)
            binding->treatments[i] = TREATMENT_KEEP;
    }
    uuid_key_init(&binding->uuids, definition, binding->layout);
    binding->key_leads &= binding->uuids.count == 0;
}

void binding_release(struct binding *binding)
{
    layout_release(binding->layout);
    memory_free(binding->cells);
    memory_free(binding->treatments);
    *binding = (struct binding){0};
}

struct text binding_soft_flag(const struct binding *binding, bool is_live)
{
    if (binding->cells[binding->soft_column].type.kind == TYPE_BOOLEAN)
        return text_of(is_live ? "true" : "false");
    return text_of(is_live ? "1" : "0");
}
