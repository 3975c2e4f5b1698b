#include "load/clean/emit.h"

#include <assert.h>
#include <errno.h>

#include "base/error.h"
#include "format/csv/writer.h"

static inline struct slice value_of(const struct cleaner *cleaner,
                                    const struct bound_column *column, size_t index)
{
    return column->is_as_written ? cleaner->fields[column->field] : cleaner->values[index];
}

/* The most that write_text can write. */
static NOINLINE size_t text_bound(const struct cleaner *cleaner)
{
    const struct binding *binding = cleaner->for_file.binding;
    size_t size = 0;

    for (size_t i = 0; i < binding->columns->count; i++)
        size += 2 * value_of(cleaner, &binding->bound[i], i).size + 3;
    return size;
}

static NOINLINE size_t write_text(const struct cleaner *cleaner, char *start)
{
    const struct binding *binding = cleaner->for_file.binding;
    const size_t count = binding->columns->count;
    const bool needs_no_quotes = cleaner->record->needs_no_quotes;
    char *at = start;

    for (size_t i = 0; i < count; i++) {
        const struct bound_column *column = &binding->bound[i];
        struct slice value = value_of(cleaner, column, i);

        if (i)
            *at++ = ',';
        if ((needs_no_quotes && column->field != NO_FIELD) || column->type.kind != TYPE_TEXT)
            at = slice_put(at, value);
        else
            at = csv_write_field(at, value);
    }
    return (size_t)(at - start);
}

static NOINLINE void add_hidden(struct cleaner *cleaner)
{
    const struct binding *binding = cleaner->for_file.binding;

    for (size_t i = 0; i < binding->hidden_count; i++) {
        csv_add_field(&cleaner->head, cleaner->values[binding->hidden[i]]);
        buffer_add_char(&cleaner->head, ',');
    }
}

static NOINLINE void write_spelling(const struct cleaner *cleaner, char *at)
{
    uint64_t line = htobe64(cleaner->record->line);

    slice_put(mempcpy(at, &line, sizeof line), buffer_slice(&cleaner->spelled_key));
}

/* The size of the first `fields` fields of a record whose raw text is already in view format. */
static size_t leading_size(const struct csv_record *record, size_t fields)
{
    size_t size = record->raw.size;

    for (size_t i = fields; i < record->field_count; i++)
        size -=
            (record->needs_no_quotes ? record->fields[i].size : csv_field_size(record->fields[i])) +
            1;
    return size;
}

int emit_row(struct cleaner *cleaner, enum sort_row_kind kind)
{
    const struct binding *binding = cleaner->for_file.binding;
    const struct csv_record *record = cleaner->record;
    const size_t key_size = cleaner->key_size;
    const size_t sequence_size = cleaner->head.size - key_size;
    bool is_verbatim = kind != SORT_ROW_LIVE || (record->rendered_size == record->raw.size &&
                                                 binding->is_in_order && !cleaner->is_altered);
    size_t text_size = 0;
    struct sort_row *row;

    if (kind == SORT_ROW_LIVE)
        text_size =
            is_verbatim ? leading_size(record, binding->columns->count) : text_bound(cleaner);
    if (kind == SORT_ROW_LIVE && binding->hidden_count)
        add_hidden(cleaner);
    if (cleaner->head.failed || cleaner->spelled_key.failed)
        return error_plain(ENOMEM);

    const struct slice key = {cleaner->head.data, key_size};
    const bool key_is_prefix = kind == SORT_ROW_LIVE && binding->key_is_prefix &&
                               (record->needs_no_quotes || csv_field_size(key) == key_size);
    const struct slice head =
        slice_after(buffer_slice(&cleaner->head), key_is_prefix ? key_size : 0);
    const size_t spelling_size = binding->uuids.count ? sizeof(uint64_t) + key_size : 0;
    int err =
        sort_buffer_reserve(cleaner->sort_buffer, sort_buffer_bucket_for(cleaner->sort_buffer, key),
                            head.size + text_size + spelling_size, &row);
    if (err)
        return err;

    char *text = slice_put(row->bytes, head);
    if (is_verbatim)
        memcpy(text, record->raw.data, text_size);
    else
        text_size = write_text(cleaner, text);
    if (spelling_size)
        write_spelling(cleaner, text + text_size);
    *row = (struct sort_row){
        .line = record->line,
        .has_spelling = spelling_size != 0,
        .key_is_prefix = key_is_prefix,
        .kind = kind,
        .hidden_size = cleaner->head.size - key_size - sequence_size,
        .text_size = (uint32_t)text_size,
        .key_size = (uint16_t)key_size,
        .sequence_size = (uint16_t)sequence_size,
    };
    assert(slice_equal(sort_row_key(row), key));
    sort_buffer_add(cleaner->sort_buffer, head.size + text_size + spelling_size);
    return 0;
}
