#include "records.h"

#include <errno.h>

#include "format/csv/writer.h"

enum {
    WINDOW_MIN = 64 << 10
};

/* Reads in more than `too_few` of the unread bytes: the first of them, or the last. */
static int load_window(struct records *records, size_t too_few, bool at_back)
{
    size_t size = min(2 * (uint64_t)too_few + WINDOW_MIN, records->back - records->front);

    records->window.size = 0;
    records->window_start = at_back ? records->back - size : records->front;

    char *room = buffer_reserve(&records->window, size);
    int code = room ? client_read(&records->file, room, size, records->window_start) : ENOMEM;
    if (!code)
        records->window.size = size;
    return code;
}

/* The unread bytes that are in the window; none unless the byte at `offset` is among them. */
static struct slice unread_around(const struct records *records, uint64_t offset)
{
    uint64_t start = max(records->front, records->window_start);
    uint64_t end = min(records->back, records->window_start + records->window.size);

    if (offset < start || offset >= end)
        return slice_of("");
    return (struct slice){records->window.data + (start - records->window_start), end - start};
}

/* A view quotes whole fields only, so counting quotes works from either end of a record. */
static size_t size_of_first(struct slice text)
{
    size_t size = 0;

    for (bool quoted = false; size < text.size && (quoted || text.data[size] != '\n'); size++)
        quoted ^= text.data[size] == '"';
    return size;
}

static size_t size_of_last(struct slice text)
{
    size_t start = text.size;

    for (bool quoted = false; start > 0 && (quoted || text.data[start - 1] != '\n'); start--)
        quoted ^= text.data[start - 1] == '"';
    return text.size - start;
}

bool records_remain(const struct records *records)
{
    return records->front < records->back;
}

int records_read_first(struct records *records)
{
    for (;;) {
        struct slice at_hand = unread_around(records, records->front);
        size_t size = size_of_first(at_hand);

        if (size < at_hand.size || records->front + size >= records->back) {
            records->record = (struct slice){at_hand.data, size};
            records->front += size + 1;
            return 0;
        }
        int code = load_window(records, size, false);
        if (code)
            return code;
    }
}

int records_read_last(struct records *records)
{
    uint64_t line_end = records->back - 1;

    for (;;) {
        struct slice at_hand = unread_around(records, line_end);

        at_hand.size -= at_hand.size > 0; /* the line end */
        size_t size = size_of_last(at_hand);
        if (size < at_hand.size || records->front + size >= line_end) {
            records->record = slice_after(at_hand, at_hand.size - size);
            records->back = line_end - size;
            return 0;
        }
        int code = load_window(records, size, true);
        if (code)
            return code;
    }
}

int records_open(struct records *records, struct client *client, const char *table,
                 const char *view)
{
    *records = (struct records){0};

    int code = client_open_file(client, table, view, CLIENT_READ, &records->file);
    if (code)
        return code;
    records->back = records->file.size;
    if (records_remain(records))
        code = records_read_first(records);
    buffer_set(&records->header, records->record);
    records->record = slice_of("");
    return code ? code : buffer_status(&records->header);
}

int records_close(struct records *records, int code)
{
    if (!code)
        code = buffer_status(&records->value);
    client_finish(&records->file);
    buffer_release(&records->header);
    buffer_release(&records->window);
    buffer_release(&records->value);
    return code;
}

const char *records_value(struct records *records, const char *column)
{
    struct slice names = buffer_slice(&records->header);
    struct slice fields = records->record;

    records->value.size = 0;
    while (names.size > 0) {
        struct slice field = csv_take_field(&fields);

        if (slice_equal(csv_take_field(&names), slice_of(column))) {
            csv_add_unquoted(&records->value, field);
            break;
        }
    }
    return buffer_string(&records->value);
}

uint64_t records_number(struct records *records, const char *column)
{
    uint64_t number = 0;

    return slice_to_number(slice_of(records_value(records, column)), &number) ? number : 0;
}
