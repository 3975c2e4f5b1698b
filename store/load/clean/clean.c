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

int cleaner_start(struct cleaner *cleaner, const struct cleaning *cleaning,
                  struct sort_buffer *sort_buffer)
{
    const struct binding *binding = cleaning->binding;
    const struct table_state *state = version_state(cleaning->version);

    cleaner->for_file = *cleaning;
    cleaner->sort_buffer = sort_buffer;
    cleaner->sequence_kinds = state->inferred.sequence_kinds;
    cleaner->ordinal = state->next_ordinal;
    cleaner->padded = memory_zeroed(binding->header->name_count, sizeof *cleaner->padded);
    cleaner->values = memory_zeroed(binding->bound_count, sizeof *cleaner->values);
    cleaner->scratch = memory_new(binding->bound_count * VALUE_MAX);
    if (!cleaner->padded || !cleaner->values || !cleaner->scratch)
        return ENOMEM;

    int err = infer_start(&cleaner->inference, binding);
    for (size_t i = 0; i < binding->bound_count && !err; i++) {
        const struct bound_column *column = &binding->bound[i];

        cleaner->values[i] = column->fixed;
        if (bound_column_is_given(column) && !column->is_as_written && !column->is_key &&
            (!column->is_sequence || column->not_null))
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
    infer_release(&cleaner->inference);
    buffer_release(&cleaner->highest);
    buffer_release(&cleaner->message);
    buffer_release(&cleaner->head);
    buffer_release(&cleaner->spelled_key);
    finder_release(&cleaner->finder);
}

bool cleaner_can_fork(const struct cleaner *cleaner)
{
    const struct binding *binding = cleaner->for_file.binding;

    for (size_t i = 0; i < binding->bound_count; i++)
        if (binding->bound[i].system == SYSTEM_ROW_NUMBER)
            return false;
    return binding->schema->key.count && sequence_is_settled(binding, cleaner->sequence_kinds);
}

int cleaner_fork(struct cleaner *fork, const struct cleaner *parent,
                 struct sort_buffer *sort_buffer)
{
    int err = cleaner_start(fork, &parent->for_file, sort_buffer);

    fork->sequence_kinds = parent->sequence_kinds;
    return err;
}

void cleaner_join(struct cleaner *parent, const struct cleaner *fork)
{
    cleaner_note_sequence(parent, buffer_slice(&fork->highest));
    parent->highest.failed |= fork->highest.failed;
    infer_report(&fork->inference, parent->for_file.binding);
}

/* Rejects the record and returns false. The checks below return true, or else call this. */
static NOINLINE bool reject(struct cleaner *cleaner, const char *error, struct slice column,
                            struct slice value, const char *cause)
{
    cleaner->message.size = 0;
    if (value.size) {
        buffer_add_char(&cleaner->message, '"');
        buffer_add_string(&cleaner->message, slice_escape(value).string);
        buffer_add_string(&cleaner->message, "\" ");
    }
    buffer_add_string(&cleaner->message, cause);
    cleaner->reject = (struct reject){cleaner->record->line, column, error,
                                      buffer_slice(&cleaner->message), cleaner->record->raw};
    return false;
}

static struct slice system_value(struct cleaner *cleaner, const struct bound_column *column)
{
    switch (column->system) {
    case SYSTEM_COMMIT_TIME:
        return (struct slice){cleaner->for_file.commit_time.string,
                              column->type.kind == TYPE_DATE ? CLOCK_DATE_SIZE : CLOCK_TIME_SIZE};
    case SYSTEM_EVENT_DATE:
        return (struct slice){cleaner->for_file.event_time.string, CLOCK_DATE_SIZE};
    case SYSTEM_FILE_NAME:
        return cleaner->for_file.file_name;
    default:
        snprintf(cleaner->row_number_text, sizeof cleaner->row_number_text, "%" PRIu64,
                 cleaner->row_number);
        return slice_of(cleaner->row_number_text);
    }
}

static inline bool clean_typed(struct cleaner *cleaner, const struct bound_column *column,
                               size_t index, struct slice value)
{
    const char *cause = value_clean(column->type, &cleaner->for_file.binding->schema->values, value,
                                    cleaner->scratch + index * VALUE_MAX, &cleaner->values[index]);

    return !cause ||
           reject(cleaner, column->is_sequence && !column->is_key ? "bad_sequence" : "bad_value",
                  column->name, value, cause);
}

static NOINLINE bool clean_any_column(struct cleaner *cleaner, size_t index)
{
    const struct schema *schema = cleaner->for_file.binding->schema;
    const struct bound_column *column = &cleaner->for_file.binding->bound[index];
    const struct slice raw =
        column->system ? system_value(cleaner, column) : cleaner->fields[column->field];
    const struct slice trimmed = slice_trim(raw);
    struct slice *value = &cleaner->values[index];
    bool is_typed = column->type.kind != TYPE_TEXT;

    if (is_typed || column->is_key || column->is_sequence ? field_is_strictly_null(schema, trimmed)
                                                          : field_is_null_word(schema, trimmed)) {
        *value = (struct slice){raw.data, 0};
    } else if (!is_typed) {
        bool trims = schema->trim || column->is_key;

        value->data = trims ? trimmed.data : raw.data;
        value->size = trims ? trimmed.size : raw.size;
    } else if (!clean_typed(cleaner, column, index, trimmed)) {
        return false;
    }
    cleaner->is_altered |= value->size != raw.size || value->data != raw.data;
    return true;
}

/* Sets the value of a bound column that the file or the system gives. */
static ALWAYS_INLINE bool clean_column(struct cleaner *cleaner, const struct bound_column *column,
                                       size_t index)
{
    if (!column->is_plainly_read || !field_is_trimmed(cleaner->fields[column->field]))
        return clean_any_column(cleaner, index);

    const struct slice raw = cleaner->fields[column->field];
    struct slice *value = &cleaner->values[index];
    if (column->type.kind == TYPE_TEXT) {
        *value = raw;
        return true;
    }
    if (!clean_typed(cleaner, column, index, raw))
        return false;
    cleaner->is_altered |= value->size != raw.size || value->data != raw.data;
    return true;
}

static ALWAYS_INLINE void add_part(struct buffer *out, struct type type, struct slice clean)
{
    char *at = buffer_reserve(out, clean.size + KEY_PART_OVERHEAD);

    if (at)
        out->size += (size_t)(key_write_part(at, type, clean) - at);
}

static ALWAYS_INLINE bool clean_key(struct cleaner *cleaner)
{
    const struct binding *binding = cleaner->for_file.binding;
    const struct bound_column *empty = NULL;
    const struct bound_column *column = NULL;
    size_t size = 0;

    cleaner->head.size = 0;
    for (size_t i = 0; i < binding->schema->key.count; i++) {
        column = &binding->bound[binding->key[i]];
        if (!clean_column(cleaner, column, binding->key[i]))
            return false;

        struct slice value = cleaner->values[binding->key[i]];
        if (!value.size && (!empty || column->not_null))
            empty = column;
        size += value.size;
        if (size <= KEY_TEXT_MAX)
            add_part(&cleaner->head, column->type, value);
        if (size > KEY_TEXT_MAX || cleaner->head.size > ENCODED_KEY_MAX)
            return reject(cleaner, "too_long", column->name, value,
                          "makes the key longer than 480 bytes");
    }
    if (empty && (!size || empty->not_null || !binding->schema->allow_empty_key_parts))
        return reject(cleaner, "null_key", empty->name, (struct slice){0},
                      size && !empty->not_null
                          ? "a part of the key is empty; empty_key_parts = 'allow' accepts that"
                          : "the key is empty; every row needs one");
    if (!cleaner->head.failed)
        cleaner->head.size -= binding->key_suffix_size;
    cleaner->key_size = cleaner->head.size;
    if (binding->uuids.count) {
        buffer_set(&cleaner->spelled_key, buffer_slice(&cleaner->head));
        uuid_key_fold(&binding->uuids, cleaner->head.data, cleaner->key_size);
    }
    return true;
}

/* An append-only table's key is a counter, in eight big-endian bytes so that it sorts in order. */
static bool make_ordinal_key(struct cleaner *cleaner)
{
    uint64_t bytes = htobe64(cleaner->ordinal);

    buffer_set(&cleaner->head, (struct slice){(const char *)&bytes, sizeof bytes});
    cleaner->key_size = cleaner->head.size;
    return true;
}

/* Encodes a sequence column with no declared type, which compares as a number or a timestamp. */
static ALWAYS_INLINE bool add_undeclared_part(struct cleaner *cleaner,
                                              const struct bound_column *column, size_t part,
                                              struct slice raw, uint64_t *kinds)
{
    enum type_kind kind = sequence_settled_kind(*kinds, part);
    char scratch[VALUE_MAX];
    struct slice value = raw;

    if (kind != TYPE_TIMESTAMP || !datetime_is_usual(raw)) {
        const char *cause = value_clean_sequence(&kind, raw, scratch, &value);

        if (cause)
            return reject(cleaner, "bad_sequence", column->name, raw, cause);
        *kinds = sequence_settle(*kinds, part, kind);
    }
    add_part(&cleaner->head, (struct type){.kind = kind}, value);
    return true;
}

static NOINLINE bool add_collated_part(struct cleaner *cleaner, const struct bound_column *column,
                                       struct slice raw)
{
    char scratch[VALUE_MAX];
    struct slice value;
    const char *cause = collation_clean(column->collation, raw, scratch, &value);

    if (cause)
        return reject(cleaner, "bad_sequence", column->name, raw, cause);
    add_part(&cleaner->head, collation_type(column->collation), value);
    return true;
}

static ALWAYS_INLINE bool add_sequence_part(struct cleaner *cleaner,
                                            const struct bound_column *column, size_t part,
                                            struct slice value, uint64_t *kinds)
{
    if (value.size && !sequence_has_own_order(column))
        return add_undeclared_part(cleaner, column, part, value, kinds);
    if (value.size && collation_has_order(column->collation))
        return add_collated_part(cleaner, column, value);
    add_part(&cleaner->head, column->type, value);
    return true;
}

static bool clean_sequence(struct cleaner *cleaner, uint64_t *kinds)
{
    const struct binding *binding = cleaner->for_file.binding;

    for (size_t i = 0; i < binding->schema->sequence.count; i++) {
        const struct bound_column *column = &binding->bound[binding->sequence[i]];
        struct slice value = {0};

        if (bound_column_is_given(column)) {
            if (!clean_column(cleaner, column, binding->sequence[i]))
                return false;
            value = slice_trim(cleaner->values[binding->sequence[i]]);
        }
        if (!value.size && i == 0)
            return reject(cleaner, "bad_sequence", column->name, value,
                          "the sequence is empty; every row needs one");
        if (!add_sequence_part(cleaner, column, i, value, kinds))
            return false;
        if (cleaner->head.size - cleaner->key_size > SORT_ROW_SEQUENCE_MAX)
            return reject(cleaner, "too_long", column->name, value, "is too long for a sequence");
    }
    return true;
}

static bool read_marker(struct cleaner *cleaner, bool *is_delete)
{
    const struct binding *binding = cleaner->for_file.binding;

    return binding->marker_field == NO_FIELD ||
           field_read_marker(binding->schema, cleaner->fields[binding->marker_field], is_delete) ||
           reject(cleaner, "bad_value", slice_of(binding->schema->delete_column),
                  slice_trim(cleaner->fields[binding->marker_field]),
                  "is not a delete marker; write 1, true, t, yes, y or 0, false, f, no, n");
}

static bool clean_others(struct cleaner *cleaner)
{
    const struct binding *binding = cleaner->for_file.binding;

    for (size_t busy = 0; busy < cleaner->busy.count; busy++) {
        size_t i = cleaner->busy.items[busy];
        const struct bound_column *column = &binding->bound[i];

        if (!column->is_sequence && !clean_column(cleaner, column, i))
            return false;
        if (column->not_null && !cleaner->values[i].size)
            return reject(cleaner, "not_null", column->name, (struct slice){0},
                          "the value is empty, and the column is NOT NULL");
    }
    return true;
}

/* A file that lacks a NOT NULL column can only update rows that have a value there. */
static NOINLINE int check_required(struct cleaner *cleaner)
{
    const struct binding *binding = cleaner->for_file.binding;
    const struct table *table = cleaner->for_file.version->table;
    struct entry stored = {0};

    if (!binding->schema->snapshot) {
        int err = finder_find(&cleaner->finder, cleaner->for_file.kv, table->id,
                              cleaner->for_file.version->blocks,
                              (struct slice){cleaner->head.data, cleaner->key_size}, &stored);
        if (err)
            return err;
    }
    for (size_t i = 0; i < binding->bound_count; i++) {
        const struct bound_column *column = &binding->bound[i];

        if (!csv_take_field(&stored.row.text).size && column->not_null &&
            !cleaner->values[i].size) {
            reject(cleaner, "not_null", column->name, (struct slice){0},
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

static NOINLINE bool check_irregular_record(struct cleaner *cleaner,
                                            const struct csv_dialect *header)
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
                                                        : (struct slice){0},
                      (struct slice){0},
                      "text follows the closing quote; double each quote inside a quoted field, "
                      "or set escape");
    if (csv_record_fits(record, header) ||
        (count < wanted && cleaner->for_file.binding->schema->pad_short_rows))
        return true;
    snprintf(cause, sizeof cause, "the row has %zu field%s and the header %zu; %s", count,
             count == 1 ? "" : "s", wanted, width_remedy(record, header));
    return reject(cleaner, "field_count", count < wanted ? header->names[count] : (struct slice){0},
                  (struct slice){0}, cause);
}

/* Checks the field count and the quoting. Sets `cleaner->fields` even if the record fails. */
static bool check_record_shape(struct cleaner *cleaner, const struct csv_dialect *header)
{
    const struct csv_record *record = cleaner->record;

    cleaner->fields = record->fields;
    cleaner->is_altered = false;
    return (record->field_count == header->name_count && !record->bad_quote_field) ||
           check_irregular_record(cleaner, header);
}

/* Emits the key of a snapshot's rejected row, if readable, so that the row is not deleted. */
static NOINLINE int emit_presence(struct cleaner *cleaner)
{
    struct reject cause = cleaner->reject;
    struct buffer message = cleaner->message;

    cleaner->message = (struct buffer){0};
    bool has_key = clean_key(cleaner);
    buffer_release(&cleaner->message);
    cleaner->message = message;
    cleaner->reject = cause;
    return has_key ? emit_row(cleaner, SORT_ROW_PRESENCE) : 0;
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

    bool is_good = check_record_shape(cleaner, binding->header) &&
                   (has_key ? clean_key(cleaner) : make_ordinal_key(cleaner)) &&
                   clean_sequence(cleaner, &kinds) && read_marker(cleaner, &is_delete) &&
                   (is_delete || clean_others(cleaner));
    int err = is_good && !is_delete && binding->lacks_required ? check_required(cleaner) : 0;
    if (err)
        return err;
    if (cleaner->reject.error) {
        err = buffer_status(&cleaner->message);
        return !err && binding->schema->snapshot ? emit_presence(cleaner) : err;
    }

    cleaner->sequence_kinds = kinds;
    cleaner->ordinal += !has_key;
    if (!is_delete && cleaner->inference.open)
        infer_row(&cleaner->inference, cleaner->fields, cleaner->values);
    if (binding->schema->snapshot)
        cleaner_note_sequence(cleaner,
                              slice_after(buffer_slice(&cleaner->head), cleaner->key_size));
    return emit_row(cleaner, is_delete ? SORT_ROW_DELETE : SORT_ROW_LIVE);
}
