#include "load/clean/clean.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/memory.h"
#include "format/csv/writer.h"
#include "load/clean/emit.h"
#include "load/clean/field.h"
#include "load/clean/sequence.h"
#include "value/key.h"

int cleaner_start(struct cleaner *cleaner, const struct cleaning *cleaning, struct tray *tray)
{
    const struct binding *binding = cleaning->binding;
    const struct table_state *state = version_state(cleaning->version);

    cleaner->for_file = *cleaning;
    cleaner->tray = tray;
    cleaner->sequence_kinds = state->habits.sequence_kinds;
    cleaner->ordinal = state->next_ordinal;
    cleaner->padded = memory_zeroed(binding->header->name_count, sizeof *cleaner->padded);
    cleaner->values = memory_zeroed(binding->cell_count, sizeof *cleaner->values);
    cleaner->scratch = memory_new(binding->cell_count * VALUE_MAX);
    if (!cleaner->padded || !cleaner->values || !cleaner->scratch)
        return ENOMEM;

    int err = survey_start(&cleaner->survey, binding);
    for (size_t i = 0; i < binding->cell_count && !err; i++) {
        const struct cell *cell = &binding->cells[i];

        cleaner->values[i] = cell->fixed;
        if (cell_is_given(cell) && !cell->is_as_written && !cell->is_key &&
            (!cell->is_sequence || cell->not_null))
            err = number_list_add(&cleaner->busy, i);
    }
    return err;
}

void cleaner_release(struct cleaner *cleaner)
{
    memory_free(cleaner->padded);
    memory_free(cleaner->values);
    memory_free(cleaner->scratch);
    number_list_release(&cleaner->busy);
    survey_release(&cleaner->survey);
    buffer_release(&cleaner->highest);
    buffer_release(&cleaner->message);
    buffer_release(&cleaner->head);
    buffer_release(&cleaner->spelled_key);
    finder_release(&cleaner->finder);
}

bool cleaner_can_fork(const struct cleaner *cleaner)
{
    const struct binding *binding = cleaner->for_file.binding;

    for (size_t i = 0; i < binding->cell_count; i++)
        if (binding->cells[i].system == SYSTEM_ROW_NUMBER)
            return false;
    return binding->schema->key.count && sequence_is_settled(binding, cleaner->sequence_kinds);
}

int cleaner_fork(struct cleaner *fork, const struct cleaner *parent, struct tray *tray)
{
    int err = cleaner_start(fork, &parent->for_file, tray);

    fork->sequence_kinds = parent->sequence_kinds;
    return err;
}

void cleaner_join(struct cleaner *parent, const struct cleaner *fork)
{
    cleaner_note_sequence(parent, buffer_text(&fork->highest));
    parent->highest.failed |= fork->highest.failed;
    survey_report(&fork->survey, parent->for_file.binding);
}

/* Each of the checks below returns whether the record passed, and else has called this. */
static OUT_OF_LINE bool reject(struct cleaner *cleaner, const char *error, struct text column,
                               struct text value, const char *cause)
{
    cleaner->message.size = 0;
    if (value.size) {
        buffer_add_char(&cleaner->message, '"');
        buffer_add_string(&cleaner->message, text_show(value).string);
        buffer_add_string(&cleaner->message, "\" ");
    }
    buffer_add_string(&cleaner->message, cause);
    cleaner->reject = (struct reject){cleaner->record->line, column, error,
                                      buffer_text(&cleaner->message), cleaner->record->raw};
    return false;
}

static struct text system_value(struct cleaner *cleaner, const struct cell *cell)
{
    switch (cell->system) {
    case SYSTEM_COMMIT_TIME:
        return (struct text){cleaner->for_file.commit_time.string,
                             cell->type.kind == TYPE_DATE ? CLOCK_DATE_SIZE : CLOCK_TIME_SIZE};
    case SYSTEM_EVENT_DATE:
        return (struct text){cleaner->for_file.event_time.string, CLOCK_DATE_SIZE};
    case SYSTEM_FILE_NAME:
        return cleaner->for_file.file_name;
    default:
        snprintf(cleaner->row_number_text, sizeof cleaner->row_number_text, "%" PRIu64,
                 cleaner->row_number);
        return text_of(cleaner->row_number_text);
    }
}

static inline bool clean_typed(struct cleaner *cleaner, const struct cell *cell, size_t index,
                               struct text value)
{
    const char *cause = value_clean(cell->type, &cleaner->for_file.binding->schema->values, value,
                                    cleaner->scratch + index * VALUE_MAX, &cleaner->values[index]);

    return !cause ||
           reject(cleaner, cell->is_sequence && !cell->is_key ? "bad_sequence" : "bad_value",
                  cell->name, value, cause);
}

static OUT_OF_LINE bool clean_any_cell(struct cleaner *cleaner, size_t index)
{
    const struct schema *schema = cleaner->for_file.binding->schema;
    const struct cell *cell = &cleaner->for_file.binding->cells[index];
    const struct text raw =
        cell->system ? system_value(cleaner, cell) : cleaner->fields[cell->field];
    const struct text trimmed = text_trim(raw);
    struct text *value = &cleaner->values[index];
    bool is_typed = cell->type.kind != TYPE_TEXT;

    if (is_typed || cell->is_key || cell->is_sequence ? field_is_strictly_null(schema, trimmed)
                                                      : field_is_null_word(schema, trimmed)) {
        *value = (struct text){raw.data, 0};
    } else if (!is_typed) {
        bool trims = schema->trim || cell->is_key;

        value->data = trims ? trimmed.data : raw.data;
        value->size = trims ? trimmed.size : raw.size;
    } else if (!clean_typed(cleaner, cell, index, trimmed)) {
        return false;
    }
    cleaner->is_altered |= value->size != raw.size || value->data != raw.data;
    return true;
}

/* Sets the value of a cell that the file or the system gives. */
static IN_LINE bool clean_cell(struct cleaner *cleaner, const struct cell *cell, size_t index)
{
    if (!cell->is_plainly_read || !field_is_bare(cleaner->fields[cell->field]))
        return clean_any_cell(cleaner, index);

    const struct text raw = cleaner->fields[cell->field];
    struct text *value = &cleaner->values[index];
    if (cell->type.kind == TYPE_TEXT) {
        *value = raw;
        return true;
    }
    if (!clean_typed(cleaner, cell, index, raw))
        return false;
    cleaner->is_altered |= value->size != raw.size || value->data != raw.data;
    return true;
}

static IN_LINE void add_part(struct buffer *out, struct type type, struct text clean)
{
    char *at = buffer_reserve(out, clean.size + KEY_PART_OVERHEAD);

    if (at)
        out->size += (size_t)(key_write_part(at, type, clean) - at);
}

static IN_LINE bool clean_key(struct cleaner *cleaner)
{
    const struct binding *binding = cleaner->for_file.binding;
    const struct cell *empty = NULL;
    const struct cell *cell = NULL;
    size_t size = 0;

    cleaner->head.size = 0;
    for (size_t i = 0; i < binding->schema->key.count; i++) {
        cell = &binding->cells[binding->key[i]];
        if (!clean_cell(cleaner, cell, binding->key[i]))
            return false;

        struct text value = cleaner->values[binding->key[i]];
        if (!value.size && (!empty || cell->not_null))
            empty = cell;
        size += value.size;
        if (size <= KEY_TEXT_MAX)
            add_part(&cleaner->head, cell->type, value);
        if (size > KEY_TEXT_MAX || cleaner->head.size > ENCODED_KEY_MAX)
            return reject(cleaner, "too_long", cell->name, value,
                          "makes the key longer than 480 bytes");
    }
    if (empty && (!size || empty->not_null || !binding->schema->allow_empty_key_parts))
        return reject(cleaner, "null_key", empty->name, (struct text){0},
                      size && !empty->not_null
                          ? "a part of the key is empty; empty_key_parts = 'allow' accepts that"
                          : "the key is empty; every row needs one");
    if (!cleaner->head.failed)
        cleaner->head.size -= binding->key_excess;
    cleaner->key_size = cleaner->head.size;
    if (binding->uuids.count) {
        buffer_set(&cleaner->spelled_key, buffer_text(&cleaner->head));
        uuid_key_fold(&binding->uuids, cleaner->head.data, cleaner->key_size);
    }
    return true;
}

/* An append-only table's keys count up, in eight bytes, highest first. */
static bool make_ordinal_key(struct cleaner *cleaner)
{
    uint64_t bytes = htobe64(cleaner->ordinal);

    buffer_set(&cleaner->head, (struct text){(const char *)&bytes, sizeof bytes});
    cleaner->key_size = cleaner->head.size;
    return true;
}

/* For a column that compares by what its values look like. */
static IN_LINE bool add_undeclared_part(struct cleaner *cleaner, const struct cell *cell,
                                        size_t part, struct text raw, uint64_t *kinds)
{
    enum type_kind kind = sequence_settled_kind(*kinds, part);
    char scratch[VALUE_MAX];
    struct text value = raw;

    if (kind != TYPE_TIMESTAMP || !moment_is_usual(raw)) {
        const char *cause = value_clean_sequence(&kind, raw, scratch, &value);

        if (cause)
            return reject(cleaner, "bad_sequence", cell->name, raw, cause);
        *kinds = sequence_settle(*kinds, part, kind);
    }
    add_part(&cleaner->head, (struct type){.kind = kind}, value);
    return true;
}

static OUT_OF_LINE bool add_collated_part(struct cleaner *cleaner, const struct cell *cell,
                                          struct text raw)
{
    char scratch[VALUE_MAX];
    struct text value;
    const char *cause = collation_clean(cell->collation, raw, scratch, &value);

    if (cause)
        return reject(cleaner, "bad_sequence", cell->name, raw, cause);
    add_part(&cleaner->head, collation_type(cell->collation), value);
    return true;
}

static IN_LINE bool add_sequence_part(struct cleaner *cleaner, const struct cell *cell, size_t part,
                                      struct text value, uint64_t *kinds)
{
    if (value.size && !sequence_has_own_order(cell))
        return add_undeclared_part(cleaner, cell, part, value, kinds);
    if (value.size && collation_has_order(cell->collation))
        return add_collated_part(cleaner, cell, value);
    add_part(&cleaner->head, cell->type, value);
    return true;
}

static bool clean_sequence(struct cleaner *cleaner, uint64_t *kinds)
{
    const struct binding *binding = cleaner->for_file.binding;

    for (size_t i = 0; i < binding->schema->sequence.count; i++) {
        const struct cell *cell = &binding->cells[binding->sequence[i]];
        struct text value = {0};

        if (cell_is_given(cell)) {
            if (!clean_cell(cleaner, cell, binding->sequence[i]))
                return false;
            value = text_trim(cleaner->values[binding->sequence[i]]);
        }
        if (!value.size && i == 0)
            return reject(cleaner, "bad_sequence", cell->name, value,
                          "the sequence is empty; every row needs one");
        if (!add_sequence_part(cleaner, cell, i, value, kinds))
            return false;
        if (cleaner->head.size - cleaner->key_size > STAGED_SEQUENCE_MAX)
            return reject(cleaner, "too_long", cell->name, value, "is too long for a sequence");
    }
    return true;
}

static bool read_marker(struct cleaner *cleaner, bool *is_delete)
{
    const struct binding *binding = cleaner->for_file.binding;

    return binding->marker_field == NO_FIELD ||
           field_read_marker(binding->schema, cleaner->fields[binding->marker_field], is_delete) ||
           reject(cleaner, "bad_value", text_of(binding->schema->delete_column),
                  text_trim(cleaner->fields[binding->marker_field]),
                  "is not a delete marker; write 1, true, t, yes, y or 0, false, f, no, n");
}

static bool clean_others(struct cleaner *cleaner)
{
    const struct binding *binding = cleaner->for_file.binding;

    for (size_t busy = 0; busy < cleaner->busy.count; busy++) {
        size_t i = cleaner->busy.items[busy];
        const struct cell *cell = &binding->cells[i];

        if (!cell->is_sequence && !clean_cell(cleaner, cell, i))
            return false;
        if (cell->not_null && !cleaner->values[i].size)
            return reject(cleaner, "not_null", cell->name, (struct text){0},
                          "the value is empty, and the column is NOT NULL");
    }
    return true;
}

/* A file that lacks a NOT NULL column can only update rows that have a value there. */
static OUT_OF_LINE int check_required(struct cleaner *cleaner)
{
    const struct binding *binding = cleaner->for_file.binding;
    const struct table *table = cleaner->for_file.version->table;
    struct entry stored = {0};

    if (!binding->schema->snapshot) {
        int err =
            finder_find(&cleaner->finder, table->db, table->id, cleaner->for_file.version->tree,
                        (struct text){cleaner->head.data, cleaner->key_size}, &stored);
        if (err)
            return err;
    }
    for (size_t i = 0; i < binding->cell_count; i++) {
        const struct cell *cell = &binding->cells[i];

        if (!csv_take_field(&stored.row.text).size && cell->not_null && !cleaner->values[i].size) {
            reject(cleaner, "not_null", cell->name, (struct text){0},
                   "the file lacks this column, which is NOT NULL and has no DEFAULT");
            break;
        }
    }
    return 0;
}

static const char *width_remedy(const struct csv_record *record, const struct csv_dialect *header)
{
    if (record->field_count < header->name_count)
        return "short_rows = 'pad' accepts short rows";
    if (header->spare_column)
        return "name every column that has values, and quote any value that holds the delimiter";
    if (header->name_count == 1)
        return "if that is a title, set skip_lines; else quote any value that holds the delimiter";
    return "quote any value that holds the delimiter";
}

static OUT_OF_LINE bool check_odd_form(struct cleaner *cleaner, const struct csv_dialect *header)
{
    const struct csv_record *record = cleaner->record;
    size_t wanted = header->name_count;
    size_t count = record->field_count;
    char cause[160];

    if (count < wanted) {
        memset(mempcpy(cleaner->padded, record->fields, count * sizeof *record->fields), 0,
               (wanted - count) * sizeof *record->fields);
        cleaner->fields = cleaner->padded;
        cleaner->is_altered = true;
    }
    if (record->bad_quote_field)
        return reject(cleaner, "bad_quote",
                      record->bad_quote_field <= wanted ? header->names[record->bad_quote_field - 1]
                                                        : (struct text){0},
                      (struct text){0},
                      "text follows the closing quote; double each quote inside a quoted field, "
                      "or set escape");
    if (csv_record_fits(record, header) ||
        (count < wanted && cleaner->for_file.binding->schema->pad_short_rows))
        return true;
    snprintf(cause, sizeof cause, "the row has %zu field%s and the header %zu; %s", count,
             count == 1 ? "" : "s", wanted, width_remedy(record, header));
    return reject(cleaner, "field_count", count < wanted ? header->names[count] : (struct text){0},
                  (struct text){0}, cause);
}

/* Also sets the fields, even of a record that fails. */
static bool check_form(struct cleaner *cleaner, const struct csv_dialect *header)
{
    const struct csv_record *record = cleaner->record;

    cleaner->fields = record->fields;
    cleaner->is_altered = false;
    return (record->field_count == header->name_count && !record->bad_quote_field) ||
           check_odd_form(cleaner, header);
}

/* A snapshot's rejected row still shows that its key is there, if the key can be read. */
static OUT_OF_LINE int stage_presence(struct cleaner *cleaner)
{
    struct reject cause = cleaner->reject;
    struct buffer message = cleaner->message;

    cleaner->message = (struct buffer){0};
    bool has_key = clean_key(cleaner);
    buffer_release(&cleaner->message);
    cleaner->message = message;
    cleaner->reject = cause;
    return has_key ? stage_row(cleaner, STAGED_PRESENCE) : 0;
}

int cleaner_take(struct cleaner *cleaner, const struct csv_record *record, uint64_t row_number)
{
    const struct binding *binding = cleaner->for_file.binding;
    bool has_key = binding->schema->key.count != 0;
    uint64_t kinds = cleaner->sequence_kinds;
    bool is_delete = false;

    cleaner->record = record;
    cleaner->row_number = row_number;
    cleaner->reject.error = NULL;

    bool is_good = check_form(cleaner, binding->header) &&
                   (has_key ? clean_key(cleaner) : make_ordinal_key(cleaner)) &&
                   clean_sequence(cleaner, &kinds) && read_marker(cleaner, &is_delete) &&
                   (is_delete || clean_others(cleaner));
    int err = is_good && !is_delete && binding->lacks_required ? check_required(cleaner) : 0;
    if (err)
        return err;
    if (cleaner->reject.error) {
        err = buffer_status(&cleaner->message);
        return !err && binding->schema->snapshot ? stage_presence(cleaner) : err;
    }

    cleaner->sequence_kinds = kinds;
    cleaner->ordinal += !has_key;
    if (!is_delete && cleaner->survey.open)
        survey_row(&cleaner->survey, cleaner->fields, cleaner->values);
    if (binding->schema->snapshot)
        cleaner_note_sequence(cleaner, text_after(buffer_text(&cleaner->head), cleaner->key_size));
    return stage_row(cleaner, is_delete ? STAGED_DELETE : STAGED_ROW);
}
