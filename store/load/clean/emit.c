#include "load/clean/emit.h"

#include <assert.h>
#include <errno.h>

#include "base/error.h"
#include "format/csv/writer.h"

static inline struct text value_of(const struct cleaner *cleaner, const struct cell *cell,
                                   size_t index)
{
    return cell->is_as_written ? cleaner->fields[cell->field] : cleaner->values[index];
}

/* The most that write_text can write. */
static OUT_OF_LINE size_t text_bound(const struct cleaner *cleaner)
{
    const struct binding *binding = cleaner->for_file.binding;
    size_t bound = 0;

    for (size_t i = 0; i < binding->layout->count; i++)
        bound += 2 * value_of(cleaner, &binding->cells[i], i).size + 3;
    return bound;
}

static OUT_OF_LINE size_t write_text(const struct cleaner *cleaner, char *start)
{
    const struct binding *binding = cleaner->for_file.binding;
    const size_t count = binding->layout->count;
    const bool is_tame = cleaner->record->is_tame;
    char *at = start;

    for (size_t i = 0; i < count; i++) {
        const struct cell *cell = &binding->cells[i];
        struct text value = value_of(cleaner, cell, i);

        if (i)
            *at++ = ',';
        if ((is_tame && cell->field != NO_FIELD) || cell->type.kind != TYPE_TEXT)
            at = text_put(at, value);
        else
            at = csv_write_field(at, value);
    }
    return (size_t)(at - start);
}

static OUT_OF_LINE void add_unseen(struct cleaner *cleaner)
{
    const struct binding *binding = cleaner->for_file.binding;

    for (size_t i = 0; i < binding->unseen_count; i++) {
        csv_add_field(&cleaner->head, cleaner->values[binding->unseen[i]]);
        buffer_add_char(&cleaner->head, ',');
    }
}

static OUT_OF_LINE void write_spelling(const struct cleaner *cleaner, char *at)
{
    uint64_t line = htobe64(cleaner->record->line);

    text_put(mempcpy(at, &line, sizeof line), buffer_text(&cleaner->spelled_key));
}

/* How much its first fields take of a record that is as a view would show it. */
static size_t leading_size(const struct csv_record *record, size_t fields)
{
    size_t size = record->raw.size;

    for (size_t i = fields; i < record->field_count; i++)
        size -= (record->is_tame ? record->fields[i].size : csv_field_size(record->fields[i])) + 1;
    return size;
}

int stage_row(struct cleaner *cleaner, enum staged_kind kind)
{
    const struct binding *binding = cleaner->for_file.binding;
    const struct csv_record *record = cleaner->record;
    const size_t key_size = cleaner->key_size;
    const size_t sequence_size = cleaner->head.size - key_size;
    bool is_verbatim = kind != STAGED_ROW || (record->shown_size == record->raw.size &&
                                              binding->is_in_order && !cleaner->is_altered);
    size_t text_size = 0;
    struct staged_row *row;

    if (kind == STAGED_ROW)
        text_size =
            is_verbatim ? leading_size(record, binding->layout->count) : text_bound(cleaner);
    if (kind == STAGED_ROW && binding->unseen_count)
        add_unseen(cleaner);
    if (cleaner->head.failed || cleaner->spelled_key.failed)
        return error_plain(ENOMEM);

    const struct text key = {cleaner->head.data, key_size};
    const bool key_leads = kind == STAGED_ROW && binding->key_leads &&
                           (record->is_tame || csv_field_size(key) == key_size);
    const struct text head = text_after(buffer_text(&cleaner->head), key_leads ? key_size : 0);
    const size_t spelling_size = binding->uuids.count ? sizeof(uint64_t) + key_size : 0;
    int err = tray_reserve(cleaner->tray, tray_pile_for(cleaner->tray, key),
                           head.size + text_size + spelling_size, &row);
    if (err)
        return err;

    char *text = text_put(row->bytes, head);
    if (is_verbatim)
        memcpy(text, record->raw.data, text_size);
    else
        text_size = write_text(cleaner, text);
    if (spelling_size)
        write_spelling(cleaner, text + text_size);
    *row = (struct staged_row){
        .line = record->line,
        .has_spelling = spelling_size != 0,
        .key_leads = key_leads,
        .kind = kind,
        .unseen_size = cleaner->head.size - key_size - sequence_size,
        .text_size = (uint32_t)text_size,
        .key_size = (uint16_t)key_size,
        .sequence_size = (uint16_t)sequence_size,
    };
    assert(text_equal(staged_key(row), key));
    tray_add(cleaner->tray, head.size + text_size + spelling_size);
    return 0;
}
