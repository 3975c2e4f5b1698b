#include "load/clean/vector_cleaner.h"

#include <errno.h>

#include "base/memory.h"
#include "load/clean/field.h"
#include "load/clean/sequence.h"
#include "value/key.h"

enum {
    HEAD_MAX = 125,
    /* If a try takes fewer rows than this, back off: the next is likely to do no better. */
    ROWS_WORTH_A_TRY = 8,
    BACKOFF_MAX = 1024,
};

_Static_assert(HEAD_MAX <= (int)ENCODED_KEY_MAX, "a head that fits has no key that is too long");

/* A row's key, and then its sequence. */
struct head {
    uint8_t size;
    uint8_t key_size;
    char bytes[HEAD_MAX];
};

static inline struct slice head_text(const struct head *head)
{
    return (struct slice){head->bytes, head->size};
}

struct vector_cleaner {
    struct cleaner *cleaner;
    const struct binding *binding;
    size_t backoff;      /* how many records to leave to the cleaner before the next try */
    size_t next_backoff; /* the last backoff, which doubles with each poor try */

    struct record_batch records;
    bool is_delete[RECORD_BATCH_ROWS];
    struct head heads[RECORD_BATCH_ROWS];
};

static bool can_vectorize(const struct binding *binding)
{
    for (size_t i = 0; i < binding->bound_count; i++)
        if (binding->bound[i].system || binding->bound[i].collation)
            return false;
    return !binding->lacks_required && !binding->schema->null_words.count;
}

int vector_cleaner_new(struct vector_cleaner **vector, struct cleaner *cleaner)
{
    *vector = NULL;
    if (!can_vectorize(cleaner->for_file.binding))
        return 0;
    *vector = memory_zeroed(1, sizeof **vector);
    if (!*vector)
        return ENOMEM;
    (*vector)->cleaner = cleaner;
    (*vector)->binding = cleaner->for_file.binding;
    return 0;
}

void vector_cleaner_destroy(struct vector_cleaner *vector)
{
    memory_free(vector);
}

/* Each step below truncates the record batch at the first row that needs the full cleaner. */

static void read_markers(struct vector_cleaner *vector)
{
    const struct binding *binding = vector->binding;
    const size_t rows = vector->records.rows;
    size_t row = 0;

    if (binding->marker_field == NO_FIELD)
        return;

    const struct record_column markers =
        record_batch_column(&vector->records, binding->marker_field);
    while (row < rows && field_read_marker(binding->schema, record_column_at(markers, row),
                                           &vector->is_delete[row]))
        row++;
    vector->records.rows = row;
}

static ALWAYS_INLINE bool is_stored_spelling(const struct vector_cleaner *vector, struct type type,
                                             struct slice field)
{
    char scratch[VALUE_MAX];
    struct slice clean;

    if (type.kind == TYPE_BIGINT && number_is_natural(field))
        return true;
    if (!field_is_trimmed(field))
        return false;
    return type.kind == TYPE_TEXT ||
           (!value_clean(type, &vector->binding->schema->values, field, scratch, &clean) &&
            (clean.data == field.data ? clean.size == field.size : slice_equal(clean, field)));
}

static void check_values(struct vector_cleaner *vector, const struct bound_column *column)
{
    const struct record_column values = record_batch_column(&vector->records, column->field);
    const bool accepts_any_value =
        column->type.kind == TYPE_TEXT && !vector->binding->schema->trim && !column->is_sequence;
    const size_t rows = vector->records.rows;
    size_t row = 0;

    for (; row < rows; row++) {
        struct slice value = record_column_at(values, row);

        if (value.size ? !accepts_any_value && !is_stored_spelling(vector, column->type, value)
                       : column->not_null && !vector->is_delete[row])
            break;
    }
    vector->records.rows = row;
}

static ALWAYS_INLINE bool add_part(struct head *head, struct type type, struct slice value)
{
    if (head->size + value.size + KEY_PART_OVERHEAD > HEAD_MAX)
        return false;
    head->size = (uint8_t)(key_write_part(head->bytes + head->size, type, value) - head->bytes);
    return true;
}

/* For a bound column that compares by its own type. */
static ALWAYS_INLINE void add_parts_as(struct vector_cleaner *vector,
                                       const struct bound_column *column, struct type type,
                                       bool is_needed)
{
    const struct record_column values = record_batch_column(&vector->records, column->field);
    const size_t parts = vector->binding->schema->key.count;
    const size_t rows = vector->records.rows;
    size_t row = 0;

    for (; row < rows; row++) {
        struct slice value = record_column_at(values, row);

        if ((value.size ? !is_stored_spelling(vector, type, value) : is_needed) ||
            value.size * parts > KEY_TEXT_MAX || !add_part(&vector->heads[row], type, value))
            break;
    }
    vector->records.rows = row;
}

static void add_parts(struct vector_cleaner *vector, const struct bound_column *column,
                      bool is_needed)
{
    if (column->type.kind == TYPE_TEXT)
        add_parts_as(vector, column, (struct type){.kind = TYPE_TEXT}, is_needed);
    else
        add_parts_as(vector, column, column->type, is_needed);
}

/* For an undeclared sequence column, which compares by the type that its first value fixed. */
static void add_undeclared_parts(struct vector_cleaner *vector, const struct bound_column *column,
                                 size_t part)
{
    const struct record_column values = record_batch_column(&vector->records, column->field);
    const struct type type = {.kind = sequence_settled_kind(vector->cleaner->sequence_kinds, part)};
    const size_t rows = vector->records.rows;
    char scratch[VALUE_MAX];
    size_t row = 0;

    for (; row < rows; row++) {
        struct slice value = record_column_at(values, row);

        if (type.kind != TYPE_TIMESTAMP || !datetime_is_usual(value)) {
            enum type_kind kind = type.kind;
            struct slice clean = {0};

            if (value.size ? !field_is_trimmed(value) ||
                                 value_clean_sequence(&kind, value, scratch, &clean)
                           : part == 0)
                break;
            value = clean;
        }
        if (!add_part(&vector->heads[row], type, value))
            break;
    }
    vector->records.rows = row;
}

static void add_absent_parts(struct vector_cleaner *vector)
{
    size_t row = 0;

    while (row < vector->records.rows &&
           add_part(&vector->heads[row], (struct type){0}, (struct slice){0}))
        row++;
    vector->records.rows = row;
}

static void make_heads(struct vector_cleaner *vector)
{
    const struct binding *binding = vector->binding;
    const size_t rows = vector->records.rows;

    for (size_t row = 0; row < rows; row++)
        vector->heads[row].size = 0;
    for (size_t i = 0; i < binding->schema->key.count; i++)
        add_parts(vector, &binding->bound[binding->key[i]], true);
    for (size_t row = 0; row < vector->records.rows; row++) {
        vector->heads[row].size -= (uint8_t)binding->key_suffix_size;
        vector->heads[row].key_size = vector->heads[row].size;
    }

    for (size_t i = 0; i < binding->schema->sequence.count; i++) {
        const struct bound_column *column = &binding->bound[binding->sequence[i]];

        if (column->field == NO_FIELD)
            add_absent_parts(vector);
        else if (sequence_has_own_order(column))
            add_parts(vector, column, i == 0);
        else
            add_undeclared_parts(vector, column, i);
    }
}

static ALWAYS_INLINE struct slice field_at(const struct vector_cleaner *vector, size_t row,
                                           size_t field)
{
    return record_column_at(record_batch_column(&vector->records, field), row);
}

/* These two are for a file that lacks columns, or has another order or delimiter. */
static size_t joined_size(const struct vector_cleaner *vector, size_t row)
{
    const struct binding *binding = vector->binding;
    size_t size = binding->columns->count - 1;

    for (size_t i = 0; i < binding->columns->count; i++) {
        const struct bound_column *column = &binding->bound[i];

        size += column->field == NO_FIELD ? csv_field_size(column->fixed)
                                          : field_at(vector, row, column->field).size;
    }
    return size;
}

static void join_values(const struct vector_cleaner *vector, size_t row, char *at)
{
    const struct binding *binding = vector->binding;

    for (size_t i = 0; i < binding->columns->count; i++) {
        const struct bound_column *column = &binding->bound[i];

        if (i)
            *at++ = ',';
        at = column->field == NO_FIELD ? csv_write_field(at, column->fixed)
                                       : slice_put(at, field_at(vector, row, column->field));
    }
}

static ALWAYS_INLINE int emit_rows(struct vector_cleaner *vector, bool is_verbatim)
{
    const struct record_batch *records = &vector->records;
    const struct record_column lines =
        record_batch_columns(records, 0, is_verbatim ? vector->binding->columns->count : 1);
    struct sort_buffer *sort_buffer = vector->cleaner->sort_buffer;
    const size_t rows = records->rows;
    struct bucket *buckets[RECORD_BATCH_ROWS];

    /* Look up the buckets in a separate loop, so that the CPU can overlap the searches. */
    for (size_t row = 0; row < rows; row++)
        buckets[row] = sort_buffer_bucket_for(
            sort_buffer, (struct slice){vector->heads[row].bytes, vector->heads[row].key_size});
    for (size_t row = 0; row < rows; row++) {
        const struct head *head = &vector->heads[row];
        const bool is_delete = vector->is_delete[row];
        /* No field in a record batch needs quotes. */
        const bool key_is_prefix = vector->binding->key_is_prefix && !is_delete;
        const size_t key_size = head->key_size;
        const struct slice stored_head = slice_after(head_text(head), key_is_prefix ? key_size : 0);
        size_t size = is_verbatim ? record_column_at(lines, row).size : joined_size(vector, row);
        struct sort_row *emitted;

        size = is_delete ? 0 : size;
        int err = sort_buffer_reserve(sort_buffer, buckets[row], stored_head.size + size, &emitted);
        if (err)
            return err;
        *emitted = (struct sort_row){
            .line = records->first_line + row,
            .key_is_prefix = key_is_prefix,
            .kind = is_delete ? SORT_ROW_DELETE : SORT_ROW_LIVE,
            .text_size = (uint32_t)size,
            .key_size = (uint16_t)key_size,
            .sequence_size = (uint16_t)(head->size - key_size),
        };
        sort_buffer_add(sort_buffer, stored_head.size + size);

        char *text = slice_put(emitted->bytes, stored_head);
        if (is_verbatim)
            memcpy(text, record_column_at(lines, row).data, size);
        else if (!is_delete)
            join_values(vector, row, text);
    }
    return 0;
}

static int take_record_batch(struct vector_cleaner *vector)
{
    const struct binding *binding = vector->binding;
    struct cleaner *cleaner = vector->cleaner;

    read_markers(vector);
    for (size_t i = 0; i < cleaner->busy.count; i++)
        check_values(vector, &binding->bound[cleaner->busy.items[i]]);
    make_heads(vector);

    infer_record_batch(&cleaner->inference, binding, &vector->records, vector->is_delete);
    for (size_t row = 0; binding->schema->snapshot && row < vector->records.rows; row++) {
        const struct head *head = &vector->heads[row];

        cleaner_note_sequence(cleaner, slice_after(head_text(head), head->key_size));
    }
    return binding->is_in_order && binding->header->delimiter == ',' ? emit_rows(vector, true)
                                                                     : emit_rows(vector, false);
}

int vector_cleaner_run(struct vector_cleaner *vector, struct csv_reader *reader,
                       struct row_count *count)
{
    struct record_batch *records = &vector->records;
    size_t taken = 0;
    size_t offered;

    if (vector->backoff) {
        vector->backoff--;
        return 0;
    }
    do {
        csv_reader_peek_record_batch(reader, records);
        offered = records->rows;

        int err = offered ? take_record_batch(vector) : 0;
        if (err)
            return err;
        row_count_add_record_batch(count, records);
        csv_reader_pass_record_batch(reader, records);
        taken += records->rows;
    } while (offered && records->rows == offered);

    vector->next_backoff =
        taken >= ROWS_WORTH_A_TRY ? 0 : min(2 * vector->next_backoff + 1, BACKOFF_MAX);
    vector->backoff = vector->next_backoff;
    return 0;
}
