/* The last kernel: writes rows to the sort buffer, with their text as current.csv would show it. */
#include "base/error.h"
#include "format/csv/writer.h"
#include "load/clean/cells.h"
#include "load/clean/cleaner.h"
#include "storage/table/remembered.h"

/* The most that write_text can write. */
static size_t text_bound(const struct cleaner *cleaner, size_t row)
{
    size_t size = 0;

    for (size_t i = 0; i < cleaner->file.binding->columns->count; i++)
        size += 2 * cleaner->columns[i][row].size + 3;
    return size;
}

static size_t write_text(const struct cleaner *cleaner, size_t row, char *start)
{
    const struct binding *binding = cleaner->file.binding;
    const size_t count = binding->columns->count;
    const bool needs_no_quotes = cleaner->batch->records[row].needs_no_quotes;
    char *at = start;

    for (size_t i = 0; i < count; i++) {
        const struct bound_column *column = &binding->bound[i];
        struct slice value = cleaner->columns[i][row];

        if (i)
            *at++ = ',';
        if ((needs_no_quotes && column->field != NO_FIELD) || column->type.kind != TYPE_TEXT)
            at = slice_put(at, value);
        else
            at = csv_write_field(at, value);
    }
    return (size_t)(at - start);
}

/* The size of a rendered record without its last fields, which are not columns of the table. */
static ALWAYS_INLINE size_t leading_size(const struct record_batch *batch, size_t row,
                                         size_t fields)
{
    const struct record *record = &batch->records[row];
    size_t size = record->rendered_size;

    for (size_t i = fields; i < batch->width; i++) {
        struct slice field = record_batch_column(batch, i)[row];

        size -= (record->needs_no_quotes ? field.size : csv_field_size(field)) + 1;
    }
    return size;
}

static NOINLINE void add_hidden(struct cleaner *cleaner, size_t row)
{
    const struct binding *binding = cleaner->file.binding;

    for (size_t i = 0; i < binding->hidden_count; i++) {
        csv_add_field(&cleaner->rows[row].sort_key, cleaner->columns[binding->hidden[i]][row]);
        buffer_add_char(&cleaner->rows[row].sort_key, ',');
    }
}

static NOINLINE int write_spelling(const struct cleaner *cleaner, size_t row, char *at)
{
    const struct buffer *spelled_key = &cleaner->extras[row].spelled_key;
    uint64_t line = htobe64(cleaner_place(cleaner, row));

    if (!spelled_key->failed)
        slice_put(mempcpy(at, &line, sizeof line), buffer_slice(spelled_key));
    return buffer_status(spelled_key);
}

static ALWAYS_INLINE int emit_row(struct cleaner *cleaner, size_t row, enum sort_row_kind kind,
                                  struct bucket *bucket, bool as_cells)
{
    const struct binding *binding = cleaner->file.binding;
    const struct record *record = &cleaner->batch->records[row];
    const struct clean_row *state = &cleaner->rows[row];
    const size_t key_size = state->key_size;
    const size_t sequence_size = kind == SORT_ROW_PRESENCE ? 0 : state->sort_key.size - key_size;
    const bool is_live = kind == SORT_ROW_LIVE;
    const bool is_verbatim =
        !is_live || (record->rendered && binding->is_in_order && !state->is_altered && !as_cells);
    size_t text_size = 0;
    struct sort_row *emitted;

    if (is_live)
        text_size = is_verbatim ? leading_size(cleaner->batch, row, binding->columns->count)
                                : text_bound(cleaner, row);
    if (is_live && binding->hidden_count)
        add_hidden(cleaner, row);
    if (state->sort_key.failed)
        return error_plain(ENOMEM);

    const struct slice whole = {state->sort_key.data,
                                is_live ? state->sort_key.size : key_size + sequence_size};
    const struct slice key = {whole.data, key_size};
    const bool key_is_prefix = is_live && binding->key_is_prefix &&
                               (record->needs_no_quotes || csv_field_size(key) == key_size);
    const struct slice head = slice_after(whole, key_is_prefix ? key_size : 0);
    const size_t spelling_size = binding->uuids.count ? sizeof(uint64_t) + key_size : 0;
    int err = sort_buffer_reserve(cleaner->output.sort_buffer, bucket,
                                  head.size + text_size + spelling_size, &emitted);
    if (err)
        return err;

    char *text = slice_put(emitted->bytes, head);
    if (is_verbatim && is_live)
        memcpy(text, record->rendered, text_size);
    else if (is_live)
        text_size = (as_cells ? cells_write : write_text)(cleaner, row, text);
    /* All the bit-fields are set together, so that the compiler need not read cold memory. */
    emitted->line = cleaner_place(cleaner, row);
    emitted->has_spelling = spelling_size != 0;
    emitted->key_is_prefix = key_is_prefix;
    emitted->kind = kind;
    emitted->hidden_size = whole.size - key_size - sequence_size;
    emitted->text_size = (uint32_t)text_size;
    emitted->key_size = (uint16_t)key_size;
    emitted->sequence_size = (uint16_t)sequence_size;
    sort_buffer_add(cleaner->output.sort_buffer, head.size + text_size + spelling_size);
    if (binding->schema->snapshot)
        cleaner_note_sequence(cleaner, (struct slice){whole.data + key_size, sequence_size});
    return spelling_size ? write_spelling(cleaner, row, text + text_size) : 0;
}

/* A row that has a second place among the versions. A rejected one only takes its occurrence. */
static NOINLINE int emit_version(struct cleaner *cleaner, size_t row, enum sort_row_kind kind)
{
    const struct binding *binding = cleaner->file.binding;
    const struct clean_row *state = &cleaner->rows[row];
    struct sort_buffer *sort_buffer = cleaner->output.sort_buffer;
    char bytes[ENCODED_KEY_MAX + 2] = {REMEMBERED_MARK};
    struct sort_row *emitted;

    char *end = mempcpy(bytes + 1, state->sort_key.data, state->key_size);
    end += binding->key_suffix_size;
    if (kind != SORT_ROW_PRESENCE)
        end = slice_put(end, slice_after(buffer_slice(&state->sort_key), state->key_size));

    const struct slice key = {bytes, (size_t)(end - bytes)};
    int err = sort_buffer_reserve(sort_buffer, sort_buffer_bucket_for(sort_buffer, key),
                                  key.size + (kind == SORT_ROW_LIVE ? text_bound(cleaner, row) : 0),
                                  &emitted);
    if (err)
        return err;
    *emitted = (struct sort_row){
        .line = cleaner_place(cleaner, row), .kind = kind, .key_size = (uint16_t)key.size};

    char *text = slice_put(emitted->bytes, key);
    emitted->text_size = kind == SORT_ROW_LIVE ? (uint32_t)cells_write(cleaner, row, text) : 0;
    sort_buffer_add(sort_buffer, key.size + emitted->text_size);
    return 0;
}

/* For the tables that merge rows in other ways than the usual. */
static NOINLINE int emit_unusual(struct cleaner *cleaner, size_t row, struct bucket *bucket)
{
    const struct schema *schema = cleaner->file.binding->schema;
    const struct clean_row *state = &cleaner->rows[row];
    const enum sort_row_kind kind = state->is_rejected ? SORT_ROW_PRESENCE
                                    : state->is_delete ? SORT_ROW_DELETE
                                                       : SORT_ROW_LIVE;

    if (state->is_rejected && !schema->has_occurrence)
        return 0;

    int err = schema->versions ? emit_version(cleaner, row, kind) : 0;
    return err ? err : emit_row(cleaner, row, kind, bucket, schema->partial);
}

int emit_rows(struct cleaner *cleaner, const struct selection *selection)
{
    const struct schema *schema = cleaner->file.binding->schema;
    const bool is_snapshot = schema->snapshot;
    const bool is_unusual = schema->partial || schema->versions || schema->has_occurrence;
    struct bucket *buckets[RECORD_BATCH_ROWS];
    int err = 0;

    /* Look up the buckets in a separate loop, so that the processor can overlap the searches. */
    for (size_t i = 0; i < selection->count; i++) {
        const struct clean_row *state = &cleaner->rows[selection->rows[i]];

        if (state->sort_key.failed)
            return error_plain(ENOMEM);
        buckets[i] = sort_buffer_bucket_for(cleaner->output.sort_buffer,
                                            (struct slice){state->sort_key.data, state->key_size});
        __builtin_prefetch(buckets[i]->free, 1);
    }
    for (size_t i = 0; i < selection->count && !err; i++) {
        const size_t row = selection->rows[i];
        const struct clean_row *state = &cleaner->rows[row];

        if (is_unusual)
            err = emit_unusual(cleaner, row, buckets[i]);
        else if (!state->is_rejected && !state->is_delete)
            err = emit_row(cleaner, row, SORT_ROW_LIVE, buckets[i], false);
        else if (!state->is_rejected || is_snapshot)
            err = emit_row(cleaner, row, state->is_rejected ? SORT_ROW_PRESENCE : SORT_ROW_DELETE,
                           buckets[i], false);
    }
    return err;
}
