#include "load/clean/vector_cleaner.h"

#include <errno.h>

#include "base/memory.h"
#include "load/clean/field.h"
#include "load/clean/sequence.h"
#include "value/key.h"

enum {
    HEAD_MAX = 125,
    /* A sheet that loses most of its rows was not worth filling, and the next may be no better. */
    ROWS_WORTH_A_TRY = 8,
    REST_MAX = 1024,
};

_Static_assert(HEAD_MAX <= (int)ENCODED_KEY_MAX, "a head that fits has no key that is too long");

/* A row's key, and then its sequence. */
struct head {
    uint8_t size;
    uint8_t key_size;
    char bytes[HEAD_MAX];
};

static inline struct text head_text(const struct head *head)
{
    return (struct text){head->bytes, head->size};
}

struct express {
    struct cleaner *cleaner;
    const struct binding *binding;
    size_t rest;      /* how many records to leave to the cleaner before the next try */
    size_t next_rest; /* after the next bad one */

    struct csv_sheet sheet;
    bool is_delete[CSV_SHEET_ROWS];
    struct head heads[CSV_SHEET_ROWS];
};

static bool is_fit(const struct binding *binding)
{
    for (size_t i = 0; i < binding->cell_count; i++)
        if (binding->cells[i].system || binding->cells[i].collation)
            return false;
    return !binding->lacks_required && !binding->schema->null_words.count;
}

int express_new(struct express **express, struct cleaner *cleaner)
{
    *express = NULL;
    if (!is_fit(cleaner->for_file.binding))
        return 0;
    *express = memory_zeroed(1, sizeof **express);
    if (!*express)
        return ENOMEM;
    (*express)->cleaner = cleaner;
    (*express)->binding = cleaner->for_file.binding;
    return 0;
}

void express_destroy(struct express *express)
{
    memory_free(express);
}

/* Each of the steps below cuts the sheet short at the first row that it cannot vouch for. */

static void read_markers(struct express *express)
{
    const struct binding *binding = express->binding;
    const size_t rows = express->sheet.rows;
    size_t row = 0;

    if (binding->marker_field == NO_FIELD)
        return;

    const struct csv_column markers = csv_sheet_column(&express->sheet, binding->marker_field);
    while (row < rows && field_read_marker(binding->schema, csv_column_at(markers, row),
                                           &express->is_delete[row]))
        row++;
    express->sheet.rows = row;
}

static IN_LINE bool is_stored_spelling(const struct express *express, struct type type,
                                       struct text field)
{
    char scratch[VALUE_MAX];
    struct text clean;

    if (type.kind == TYPE_BIGINT && number_is_natural(field))
        return true;
    if (!field_is_bare(field))
        return false;
    return type.kind == TYPE_TEXT ||
           (!value_clean(type, &express->binding->schema->values, field, scratch, &clean) &&
            (clean.data == field.data ? clean.size == field.size : text_equal(clean, field)));
}

static void check_values(struct express *express, const struct cell *cell)
{
    const struct csv_column values = csv_sheet_column(&express->sheet, cell->field);
    const bool is_free =
        cell->type.kind == TYPE_TEXT && !express->binding->schema->trim && !cell->is_sequence;
    const size_t rows = express->sheet.rows;
    size_t row = 0;

    for (; row < rows; row++) {
        struct text value = csv_column_at(values, row);

        if (value.size ? !is_free && !is_stored_spelling(express, cell->type, value)
                       : cell->not_null && !express->is_delete[row])
            break;
    }
    express->sheet.rows = row;
}

static IN_LINE bool add_part(struct head *head, struct type type, struct text value)
{
    if (head->size + value.size + KEY_PART_OVERHEAD > HEAD_MAX)
        return false;
    head->size = (uint8_t)(key_write_part(head->bytes + head->size, type, value) - head->bytes);
    return true;
}

/* For a cell that compares by its own type. */
static IN_LINE void add_parts_as(struct express *express, const struct cell *cell, struct type type,
                                 bool is_needed)
{
    const struct csv_column values = csv_sheet_column(&express->sheet, cell->field);
    const size_t parts = express->binding->schema->key.count;
    const size_t rows = express->sheet.rows;
    size_t row = 0;

    for (; row < rows; row++) {
        struct text value = csv_column_at(values, row);

        if ((value.size ? !is_stored_spelling(express, type, value) : is_needed) ||
            value.size * parts > KEY_TEXT_MAX || !add_part(&express->heads[row], type, value))
            break;
    }
    express->sheet.rows = row;
}

static void add_parts(struct express *express, const struct cell *cell, bool is_needed)
{
    if (cell->type.kind == TYPE_TEXT)
        add_parts_as(express, cell, (struct type){.kind = TYPE_TEXT}, is_needed);
    else
        add_parts_as(express, cell, cell->type, is_needed);
}

/* For a sequence column that compares as its first value settled. */
static void add_undeclared_parts(struct express *express, const struct cell *cell, size_t part)
{
    const struct csv_column values = csv_sheet_column(&express->sheet, cell->field);
    const struct type type = {.kind =
                                  sequence_settled_kind(express->cleaner->sequence_kinds, part)};
    const size_t rows = express->sheet.rows;
    char scratch[VALUE_MAX];
    size_t row = 0;

    for (; row < rows; row++) {
        struct text value = csv_column_at(values, row);

        if (type.kind != TYPE_TIMESTAMP || !moment_is_usual(value)) {
            enum type_kind kind = type.kind;
            struct text clean = {0};

            if (value.size
                    ? !field_is_bare(value) || value_clean_sequence(&kind, value, scratch, &clean)
                    : part == 0)
                break;
            value = clean;
        }
        if (!add_part(&express->heads[row], type, value))
            break;
    }
    express->sheet.rows = row;
}

static void add_absent_parts(struct express *express)
{
    size_t row = 0;

    while (row < express->sheet.rows &&
           add_part(&express->heads[row], (struct type){0}, (struct text){0}))
        row++;
    express->sheet.rows = row;
}

static void make_heads(struct express *express)
{
    const struct binding *binding = express->binding;
    const size_t rows = express->sheet.rows;

    for (size_t row = 0; row < rows; row++)
        express->heads[row].size = 0;
    for (size_t i = 0; i < binding->schema->key.count; i++)
        add_parts(express, &binding->cells[binding->key[i]], true);
    for (size_t row = 0; row < express->sheet.rows; row++) {
        express->heads[row].size -= (uint8_t)binding->key_excess;
        express->heads[row].key_size = express->heads[row].size;
    }

    for (size_t i = 0; i < binding->schema->sequence.count; i++) {
        const struct cell *cell = &binding->cells[binding->sequence[i]];

        if (cell->field == NO_FIELD)
            add_absent_parts(express);
        else if (sequence_has_own_order(cell))
            add_parts(express, cell, i == 0);
        else
            add_undeclared_parts(express, cell, i);
    }
}

static IN_LINE struct text field_at(const struct express *express, size_t row, size_t field)
{
    return csv_column_at(csv_sheet_column(&express->sheet, field), row);
}

/* These two are for a file that lacks columns, or has another order or delimiter. */
static size_t joined_size(const struct express *express, size_t row)
{
    const struct binding *binding = express->binding;
    size_t size = binding->layout->count - 1;

    for (size_t i = 0; i < binding->layout->count; i++) {
        const struct cell *cell = &binding->cells[i];

        size += cell->field == NO_FIELD ? csv_field_size(cell->fixed)
                                        : field_at(express, row, cell->field).size;
    }
    return size;
}

static void join_values(const struct express *express, size_t row, char *at)
{
    const struct binding *binding = express->binding;

    for (size_t i = 0; i < binding->layout->count; i++) {
        const struct cell *cell = &binding->cells[i];

        if (i)
            *at++ = ',';
        at = cell->field == NO_FIELD ? csv_write_field(at, cell->fixed)
                                     : text_put(at, field_at(express, row, cell->field));
    }
}

static IN_LINE int stage_rows(struct express *express, bool is_verbatim)
{
    const struct csv_sheet *sheet = &express->sheet;
    const struct csv_column lines =
        csv_sheet_columns(sheet, 0, is_verbatim ? express->binding->layout->count : 1);
    struct tray *tray = express->cleaner->tray;
    const size_t rows = sheet->rows;
    struct pile *piles[CSV_SHEET_ROWS];

    /* In a loop of their own, the searches overlap. */
    for (size_t row = 0; row < rows; row++)
        piles[row] = tray_pile_for(
            tray, (struct text){express->heads[row].bytes, express->heads[row].key_size});
    for (size_t row = 0; row < rows; row++) {
        const struct head *head = &express->heads[row];
        const bool is_delete = express->is_delete[row];
        /* Nothing on a sheet needs quotes. */
        const bool key_leads = express->binding->key_leads && !is_delete;
        const size_t key_size = head->key_size;
        const struct text held = text_after(head_text(head), key_leads ? key_size : 0);
        size_t size = is_verbatim ? csv_column_at(lines, row).size : joined_size(express, row);
        struct staged_row *staged;

        size = is_delete ? 0 : size;
        int err = tray_reserve(tray, piles[row], held.size + size, &staged);
        if (err)
            return err;
        *staged = (struct staged_row){
            .line = sheet->first_line + row,
            .key_leads = key_leads,
            .kind = is_delete ? STAGED_DELETE : STAGED_ROW,
            .text_size = (uint32_t)size,
            .key_size = (uint16_t)key_size,
            .sequence_size = (uint16_t)(head->size - key_size),
        };
        tray_add(tray, held.size + size);

        char *text = text_put(staged->bytes, held);
        if (is_verbatim)
            memcpy(text, csv_column_at(lines, row).data, size);
        else if (!is_delete)
            join_values(express, row, text);
    }
    return 0;
}

static int take_sheet(struct express *express)
{
    const struct binding *binding = express->binding;
    struct cleaner *cleaner = express->cleaner;

    read_markers(express);
    for (size_t i = 0; i < cleaner->busy.count; i++)
        check_values(express, &binding->cells[cleaner->busy.items[i]]);
    make_heads(express);

    survey_sheet(&cleaner->survey, binding, &express->sheet, express->is_delete);
    for (size_t row = 0; binding->schema->snapshot && row < express->sheet.rows; row++) {
        const struct head *head = &express->heads[row];

        cleaner_note_sequence(cleaner, text_after(head_text(head), head->key_size));
    }
    return binding->is_in_order && binding->header->delimiter == ',' ? stage_rows(express, true)
                                                                     : stage_rows(express, false);
}

int express_run(struct express *express, struct csv_reader *reader, struct row_count *count)
{
    struct csv_sheet *sheet = &express->sheet;
    size_t taken = 0;
    size_t offered;

    if (express->rest) {
        express->rest--;
        return 0;
    }
    do {
        csv_reader_peek_sheet(reader, sheet);
        offered = sheet->rows;

        int err = offered ? take_sheet(express) : 0;
        if (err)
            return err;
        row_count_add_sheet(count, sheet);
        csv_reader_pass_sheet(reader, sheet);
        taken += sheet->rows;
    } while (offered && sheet->rows == offered);

    express->next_rest =
        taken >= ROWS_WORTH_A_TRY ? 0 : smaller(2 * express->next_rest + 1, REST_MAX);
    express->rest = express->next_rest;
    return 0;
}
