#include "load/clean.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/memory.h"
#include "csv/writer.h"
#include "schema/detect.h"
#include "schema/key.h"

/* What the two bits for an undeclared sequence column stand for. */
static const enum type_kind settled_kinds[] = {TYPE_TEXT, TYPE_DECIMAL, TYPE_TIMESTAMP, TYPE_TEXT};

int cleaner_start(struct cleaner *cleaner)
{
    const struct binding *binding = cleaner->binding;
    const struct table_state *state = version_state(cleaner->version);

    cleaner->sequence_kinds = state->habits.sequence_kinds;
    cleaner->ordinal = state->next_ordinal;
    cleaner->values = memory_zeroed(binding->cell_count, sizeof *cleaner->values);
    cleaner->scratch = memory_new(binding->cell_count * VALUE_MAX);
    if (!cleaner->values || !cleaner->scratch)
        return ENOMEM;

    int err = 0;
    for (size_t i = 0; i < binding->cell_count && !err; i++) {
        const struct cell *cell = &binding->cells[i];

        cleaner->values[i] = cell->fixed;
        if (cell_is_given(cell) && !cell->is_as_written)
            err = number_list_add(&cleaner->busy, i);
        if (!err && i < binding->layout->count && cell->type.kind == TYPE_TEXT &&
            !(binding->layout->columns[i].findings & DETECTED_TEXT))
            err = number_list_add(&cleaner->undetected, i);
    }
    return err;
}

void cleaner_release(struct cleaner *cleaner)
{
    memory_free(cleaner->values);
    memory_free(cleaner->scratch);
    number_list_release(&cleaner->busy);
    number_list_release(&cleaner->undetected);
    buffer_release(&cleaner->highest);
    buffer_release(&cleaner->message);
    buffer_release(&cleaner->key);
    buffer_release(&cleaner->sequence);
    buffer_release(&cleaner->unseen);
    finder_release(&cleaner->finder);
}

/* Each of the checks below returns whether the record passed, and else has called this. */
static bool reject(struct cleaner *cleaner, const char *error, struct text column,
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
        return (struct text){cleaner->commit_time.string,
                             cell->type.kind == TYPE_DATE ? CLOCK_DATE_SIZE : CLOCK_TIME_SIZE};
    case SYSTEM_EVENT_DATE:
        return (struct text){cleaner->event_time.string, CLOCK_DATE_SIZE};
    case SYSTEM_FILE_NAME:
        return cleaner->file_name;
    default:
        snprintf(cleaner->row_number_text, sizeof cleaner->row_number_text, "%" PRIu64,
                 cleaner->row_number);
        return text_of(cleaner->row_number_text);
    }
}

/* A field that a short record lacks is empty. */
static struct text field_of(const struct csv_record *record, size_t field)
{
    return field < record->field_count ? record->fields[field] : (struct text){0};
}

static inline struct text value_of(const struct cleaner *cleaner, size_t index)
{
    const struct cell *cell = &cleaner->binding->cells[index];

    return cell->is_as_written ? field_of(cleaner->record, cell->field) : cleaner->values[index];
}

static inline bool is_null_word(const struct schema *schema, struct text trimmed)
{
    for (size_t i = 0; i < schema->null_words.count; i++)
        if (text_equal(trimmed, text_of(schema->null_words.items[i])))
            return true;
    return false;
}

/* Outside plain text, NULL and \N mean empty too. */
static inline bool is_strictly_null(const struct schema *schema, struct text trimmed)
{
    return trimmed.size == 0 || (trimmed.size == 4 && memcmp(trimmed.data, "NULL", 4) == 0) ||
           (trimmed.size == 2 && memcmp(trimmed.data, "\\N", 2) == 0) ||
           is_null_word(schema, trimmed);
}

static bool clean_typed(struct cleaner *cleaner, size_t index, struct text value)
{
    const struct cell *cell = &cleaner->binding->cells[index];
    const char *cause = value_clean(cell->type, &cleaner->binding->schema->values, value,
                                    cleaner->scratch + index * VALUE_MAX, &cleaner->values[index]);

    return !cause ||
           reject(cleaner, cell->is_sequence && !cell->is_key ? "bad_sequence" : "bad_value",
                  cell->name, value, cause);
}

/* Sets the value of a cell that the file or the system gives. */
static inline bool clean_cell(struct cleaner *cleaner, size_t index)
{
    const struct schema *schema = cleaner->binding->schema;
    const struct cell *cell = &cleaner->binding->cells[index];
    const struct text raw =
        cell->system ? system_value(cleaner, cell) : field_of(cleaner->record, cell->field);
    const struct text trimmed = text_trim(raw);
    struct text *value = &cleaner->values[index];
    bool is_typed = cell->type.kind != TYPE_TEXT;

    if (is_typed || cell->is_key || cell->is_sequence ? is_strictly_null(schema, trimmed)
                                                      : is_null_word(schema, trimmed)) {
        *value = (struct text){raw.data, 0};
    } else if (!is_typed) {
        bool trims = schema->trim || cell->is_key;

        value->data = trims ? trimmed.data : raw.data;
        value->size = trims ? trimmed.size : raw.size;
    } else if (!clean_typed(cleaner, index, trimmed)) {
        return false;
    }
    cleaner->is_altered |= value->size != raw.size || value->data != raw.data;
    return true;
}

static inline void add_part(struct buffer *out, struct type type, struct text clean)
{
    char *at = buffer_reserve(out, clean.size + KEY_PART_OVERHEAD);

    if (at)
        out->size += (size_t)(key_write_part(at, type, clean) - at);
}

static bool clean_key(struct cleaner *cleaner)
{
    const struct binding *binding = cleaner->binding;
    const struct cell *empty = NULL;
    const struct cell *cell = NULL;
    size_t size = 0;

    cleaner->key.size = 0;
    for (size_t i = 0; i < binding->schema->key.count; i++) {
        cell = &binding->cells[binding->key[i]];
        if (!clean_cell(cleaner, binding->key[i]))
            return false;

        struct text value = cleaner->values[binding->key[i]];
        if (!value.size && (!empty || cell->not_null))
            empty = cell;
        size += value.size;
        if (size <= KEY_TEXT_MAX)
            add_part(&cleaner->key, cell->type, value);
        if (size > KEY_TEXT_MAX || cleaner->key.size > ENCODED_KEY_MAX)
            return reject(cleaner, "too_long", cell->name, value,
                          "makes the key longer than 480 bytes");
    }
    if (empty && (!size || empty->not_null || !binding->schema->allow_empty_key_parts))
        return reject(cleaner, "null_key", empty->name, (struct text){0},
                      size && !empty->not_null
                          ? "a part of the key is empty; empty_key_parts = 'allow' accepts that"
                          : "the key is empty; every row needs one");
    return true;
}

/* An append-only table's keys count up, in eight bytes, highest first. */
static void make_ordinal_key(struct cleaner *cleaner)
{
    cleaner->key.size = 0;
    for (int shift = 56; shift >= 0; shift -= 8)
        buffer_add_char(&cleaner->key, (char)(cleaner->ordinal >> shift));
}

/* Whether a sequence column compares by its own type, and not by what its values look like. */
static bool has_own_order(const struct cell *cell)
{
    return cell->is_declared || cell->system == SYSTEM_FILE_NAME;
}

static enum type_kind settled_kind(uint64_t kinds, size_t part)
{
    return settled_kinds[kinds >> 2 * part & 3];
}

static const struct type *sequence_type(const struct cell *cell, enum type_kind settled)
{
    static const struct type plain_types[] = {
        [TYPE_TEXT] = {.kind = TYPE_TEXT},
        [TYPE_DECIMAL] = {.kind = TYPE_DECIMAL},
        [TYPE_TIMESTAMP] = {.kind = TYPE_TIMESTAMP},
    };

    return has_own_order(cell) ? &cell->type : &plain_types[settled];
}

static bool clean_sequence(struct cleaner *cleaner, uint64_t *kinds)
{
    const struct binding *binding = cleaner->binding;
    char scratch[VALUE_MAX];

    cleaner->sequence.size = 0;
    for (size_t i = 0; i < binding->schema->sequence.count; i++) {
        const struct cell *cell = &binding->cells[binding->sequence[i]];
        enum type_kind kind = settled_kind(*kinds, i);
        struct text value = {0};

        if (cell_is_given(cell)) {
            if (!clean_cell(cleaner, binding->sequence[i]))
                return false;
            value = text_trim(cleaner->values[binding->sequence[i]]);
        }
        if (!value.size && i == 0)
            return reject(cleaner, "bad_sequence", cell->name, value,
                          "the sequence is empty; every row needs one");
        if (value.size && !has_own_order(cell)) {
            struct text raw = value;
            const char *cause = value_clean_sequence(&kind, raw, scratch, &value);

            if (cause)
                return reject(cleaner, "bad_sequence", cell->name, raw, cause);
            *kinds |= (uint64_t)(kind == TYPE_DECIMAL ? 1 : 2) << 2 * i;
        }
        add_part(&cleaner->sequence, *sequence_type(cell, kind), value);
        if (cleaner->sequence.size > STAGED_SEQUENCE_MAX)
            return reject(cleaner, "too_long", cell->name, value, "is too long for a sequence");
    }
    return true;
}

void sequence_describe(const struct binding *binding, uint64_t kinds, struct text sequence,
                       struct buffer *out)
{
    char scratch[VALUE_MAX];

    for (size_t i = 0; i < binding->schema->sequence.count; i++) {
        struct type type =
            *sequence_type(&binding->cells[binding->sequence[i]], settled_kind(kinds, i));
        struct text value = key_take_part(&sequence, type, scratch);

        buffer_add_string(out, i ? ", " : "");
        buffer_add_text(out, value.size ? value : text_of("(empty)"));
    }
}

static bool read_marker(struct cleaner *cleaner, bool *is_delete)
{
    const struct schema *schema = cleaner->binding->schema;
    struct text value = text_trim(field_of(cleaner->record, cleaner->binding->marker_field));
    bool flag;

    *is_delete = false;
    if (is_strictly_null(schema, value))
        return true;
    if (schema->delete_test == DELETE_IF_NOT_NULL) {
        *is_delete = true;
    } else if (schema->delete_test == DELETE_IF_ONE_OF) {
        for (size_t i = 0; i < schema->delete_values.count; i++)
            *is_delete |= text_equal_any_case(value, text_of(schema->delete_values.items[i]));
    } else if (value_read_flag(value, &flag)) {
        *is_delete = flag == (schema->delete_test == DELETE_IF_TRUE);
    } else {
        return reject(cleaner, "bad_value", text_of(schema->delete_column), value,
                      "is not a delete marker; write 1, true, t, yes, y or 0, false, f, no, n");
    }
    return true;
}

static bool clean_others(struct cleaner *cleaner)
{
    const struct binding *binding = cleaner->binding;

    for (size_t busy = 0; busy < cleaner->busy.count; busy++) {
        size_t i = cleaner->busy.items[busy];
        const struct cell *cell = &binding->cells[i];

        if (!cell->is_key && !cell->is_sequence && !clean_cell(cleaner, i))
            return false;
        if (cell->not_null && !cleaner->values[i].size)
            return reject(cleaner, "not_null", cell->name, (struct text){0},
                          "the value is empty, and the column is NOT NULL");
    }
    return true;
}

/* A file that lacks a NOT NULL column can only update rows that have a value there. */
static int check_required(struct cleaner *cleaner)
{
    const struct binding *binding = cleaner->binding;
    const struct table *table = cleaner->version->table;
    struct entry stored = {0};

    if (!binding->schema->snapshot) {
        int err = finder_find(&cleaner->finder, table->db, table->id, cleaner->version->tree,
                              buffer_text(&cleaner->key), &stored);
        if (err)
            return err;
    }
    for (size_t i = 0; i < binding->layout->count; i++) {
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

static bool check_form(struct cleaner *cleaner, const struct csv_dialect *header)
{
    const struct csv_record *record = cleaner->record;
    size_t wanted = header->name_count;
    size_t count = record->field_count;
    char cause[160];

    if (record->bad_quote_field)
        return reject(cleaner, "bad_quote",
                      record->bad_quote_field <= wanted ? header->names[record->bad_quote_field - 1]
                                                        : (struct text){0},
                      (struct text){0},
                      "text follows the closing quote; double each quote inside a quoted field, "
                      "or set escape");
    cleaner->is_altered = count < wanted;
    if (header->spare_column && csv_record_width(record, wanted) == wanted)
        return true;
    if (count == wanted || (count < wanted && cleaner->binding->schema->pad_short_rows))
        return true;
    snprintf(cause, sizeof cause, "the row has %zu field%s and the header %zu; %s", count,
             count == 1 ? "" : "s", wanted, width_remedy(record, header));
    return reject(cleaner, "field_count", count < wanted ? header->names[count] : (struct text){0},
                  (struct text){0}, cause);
}

static inline char *put(char *at, struct text text)
{
    if (text.size)
        memcpy(at, text.data, text.size);
    return at + text.size;
}

static char *write_text(const struct cleaner *cleaner, char *at)
{
    const struct binding *binding = cleaner->binding;

    for (size_t i = 0; i < binding->layout->count; i++) {
        if (i)
            *at++ = ',';
        if (cleaner->record->plain && binding->cells[i].field != NO_FIELD)
            at = put(at, value_of(cleaner, i));
        else
            at = csv_write_field(at, value_of(cleaner, i));
    }
    return at;
}

static int stage(struct cleaner *cleaner, enum staged_kind kind)
{
    const struct binding *binding = cleaner->binding;
    const struct csv_record *record = cleaner->record;
    bool is_verbatim = record->plain && binding->is_in_order && !cleaner->is_altered;
    size_t bound = is_verbatim ? record->raw.size : 0;
    struct staged_row *row;

    for (size_t i = binding->layout->count; is_verbatim && i < record->field_count; i++)
        bound -= record->fields[i].size + 1;
    cleaner->unseen.size = 0;
    for (size_t i = 0; kind == STAGED_ROW && i < binding->unseen_count; i++) {
        csv_add_field(&cleaner->unseen, cleaner->values[binding->unseen[i]]);
        buffer_add_char(&cleaner->unseen, ',');
    }
    for (size_t i = 0; kind == STAGED_ROW && !is_verbatim && i < binding->layout->count; i++)
        bound += 2 * value_of(cleaner, i).size + 3;
    if (cleaner->key.failed || cleaner->sequence.failed || cleaner->unseen.failed)
        return error_plain(ENOMEM);

    int err = dedupe_reserve(
        cleaner->dedupe, buffer_text(&cleaner->key),
        cleaner->key.size + cleaner->sequence.size + cleaner->unseen.size + bound, &row);
    if (err)
        return err;
    char *text = put(row->bytes, buffer_text(&cleaner->key));
    text = put(put(text, buffer_text(&cleaner->sequence)), buffer_text(&cleaner->unseen));
    char *end = text;
    if (kind == STAGED_ROW)
        end = is_verbatim ? put(text, (struct text){record->raw.data, bound})
                          : write_text(cleaner, text);

    *row = (struct staged_row){
        .line = record->line,
        .kind = kind,
        .unseen_size = cleaner->unseen.size,
        .text_size = (uint32_t)(end - text),
        .key_size = (uint16_t)cleaner->key.size,
        .sequence_size = (uint16_t)cleaner->sequence.size,
    };
    dedupe_add(cleaner->dedupe);
    return 0;
}

/* A snapshot's rejected row still shows that its key is there, if the key can be read. */
static int stage_presence(struct cleaner *cleaner)
{
    struct reject cause = cleaner->reject;
    struct buffer message = cleaner->message;

    cleaner->message = (struct buffer){0};
    bool has_key = clean_key(cleaner);
    buffer_release(&cleaner->message);
    cleaner->message = message;
    cleaner->reject = cause;
    cleaner->sequence.size = 0;
    return has_key ? stage(cleaner, STAGED_PRESENCE) : 0;
}

static void note_findings(struct cleaner *cleaner)
{
    struct number_list *undetected = &cleaner->undetected;

    for (size_t i = undetected->count; i--;) {
        struct column *column = &cleaner->binding->layout->columns[undetected->items[i]];
        struct text value = value_of(cleaner, undetected->items[i]);

        column->findings |= value.size ? detect_value(value) : DETECTED_NOTHING;
        if (column->findings & DETECTED_TEXT)
            undetected->items[i] = undetected->items[--undetected->count];
    }
}

int cleaner_take(struct cleaner *cleaner, const struct csv_record *record, uint64_t row_number)
{
    const struct binding *binding = cleaner->binding;
    uint64_t kinds = cleaner->sequence_kinds;
    bool is_delete = false;

    cleaner->record = record;
    cleaner->row_number = row_number;
    cleaner->reject.error = NULL;

    bool is_good = check_form(cleaner, binding->header) && clean_key(cleaner) &&
                   clean_sequence(cleaner, &kinds) && read_marker(cleaner, &is_delete) &&
                   (is_delete || clean_others(cleaner));
    if (!binding->schema->key.count)
        make_ordinal_key(cleaner);

    int err = is_good && !is_delete && binding->lacks_required ? check_required(cleaner) : 0;
    if (err)
        return err;
    if (cleaner->reject.error) {
        err = buffer_status(&cleaner->message);
        return !err && binding->schema->snapshot ? stage_presence(cleaner) : err;
    }

    cleaner->sequence_kinds = kinds;
    cleaner->ordinal += !binding->schema->key.count;
    if (!is_delete)
        note_findings(cleaner);
    if (binding->schema->snapshot &&
        text_compare(buffer_text(&cleaner->sequence), buffer_text(&cleaner->highest)) > 0)
        buffer_set(&cleaner->highest, buffer_text(&cleaner->sequence));
    return stage(cleaner, is_delete ? STAGED_DELETE : STAGED_ROW);
}
