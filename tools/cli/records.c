#include "records.h"

#include <errno.h>

#include "format/csv/writer.h"

enum {
    WINDOW_MIN = 64 << 10
};

static int load_window(struct records *records, uint64_t start, uint64_t end)
{
    records->window.size = 0;
    records->window_start = start;

    char *room = buffer_reserve(&records->window, end - start);
    int code = room ? client_read(&records->file, room, end - start, start) : ENOMEM;
    if (!code)
        records->window.size = end - start;
    return code;
}

/* The window's bytes between two offsets of the file. */
static struct slice window_part(const struct records *records, uint64_t start, uint64_t end)
{
    uint64_t window_end = records->window_start + records->window.size;

    start = start > records->window_start ? start : records->window_start;
    end = end < window_end ? end : window_end;
    if (start >= end)
        return (struct slice){"", 0};
    return (struct slice){records->window.data + (start - records->window_start), end - start};
}

static bool window_holds(const struct records *records, uint64_t offset)
{
    return window_part(records, offset, offset + 1).size == 1;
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

static uint64_t wider_window(const struct records *records, size_t too_small)
{
    uint64_t size = 2 * (uint64_t)too_small + WINDOW_MIN;

    return size < records->back - records->front ? size : records->back - records->front;
}

bool records_remain(const struct records *records)
{
    return records->front < records->back;
}

int records_read_first(struct records *records)
{
    for (;;) {
        struct slice at_hand = {"", 0};

        if (window_holds(records, records->front))
            at_hand = window_part(records, records->front, records->back);

        size_t size = size_of_first(at_hand);
        if (size < at_hand.size || records->front + size >= records->back) {
            records->record = (struct slice){at_hand.data, size};
            records->front += size + 1;
            return 0;
        }
        int code =
            load_window(records, records->front, records->front + wider_window(records, size));
        if (code)
            return code;
    }
}

int records_read_last(struct records *records)
{
    uint64_t line_end = records->back - 1;

    for (;;) {
        struct slice at_hand = {"", 0};

        if (window_holds(records, line_end))
            at_hand = window_part(records, records->front, line_end);

        size_t size = size_of_last(at_hand);
        if (size < at_hand.size || records->front + size >= line_end) {
            records->record = slice_after(at_hand, at_hand.size - size);
            records->back = line_end - size;
            return 0;
        }
        int code = load_window(records, records->back - wider_window(records, size), records->back);
        if (code)
            return code;
    }
}

int records_open(struct records *records, struct client *client, const char *table,
                 const char *view)
{
    *records = (struct records){0};

    int code = client_open_to_read(client, table, view, &records->file);
    if (code) {
        records->file = (struct client_file){.fd = -1};
        return code;
    }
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
