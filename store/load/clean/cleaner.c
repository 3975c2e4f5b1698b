#include "load/clean/cleaner.h"

bool cleaner_reject(struct cleaner *cleaner, size_t row, const char *error, struct slice column,
                    struct slice value, const char *cause)
{
    const struct record *record = &cleaner->batch->records[row];
    struct buffer *message = &cleaner->extras[row].message;
    struct buffer *text = &cleaner->extras[row].record;

    if (cleaner->rows[row].is_rejected)
        return false;
    message->size = 0;
    if (value.size)
        buffer_printf(message, "\"%s\" ", slice_escape(value).string);
    buffer_add_string(message, cause);
    text->size = 0;
    record_batch_add_raw(cleaner->batch, record->raw, text);
    message->failed |= text->failed;
    cleaner->extras[row].reject =
        (struct reject){record->line, column, error, buffer_slice(message), buffer_slice(text)};
    cleaner->rows[row].is_rejected = true;
    return false;
}
