#include "load/read/occurrence.h"

#include <inttypes.h>
#include <stdio.h>

#include "format/csv/writer.h"
#include "load/clean/clean.h"
#include "storage/table/remembered.h"
#include "value/key.h"

static int count_rows(struct file_scan *earlier, const struct file_scan *scan)
{
    struct clean_context file = scan->cleaner.file;
    const struct record_batch *batch;
    uint64_t number = 1;

    file.binding = &earlier->binding;
    file.only_counts = true;

    int err = cleaner_start(&earlier->cleaner, &file, scan->cleaner.output);
    while (!err && !(err = reader_next_batch(earlier->reader, &batch)) && batch->rows) {
        err =
            cleaner_run(&earlier->cleaner, &(struct clean_request){batch, 0, batch->rows, number});
        number += batch->rows;
    }
    return err;
}

int occurrence_count_earlier(struct file_scan *scan, const struct scan_request *request)
{
    const struct input_range *range = &request->range;
    struct scan_request start = *request;
    struct file_scan *earlier = NULL;
    struct content_reader content;
    struct source_record source;
    struct original original;

    if (!range->before.dialect || !range->source)
        return 0;

    if (range->edits)
        return error_set(EBADMSG, "it was appended to a file that an erasure has changed, so "
                                  "$occurrence cannot be counted from its start");

    int err = source_get(request->kv, range->source, &source);
    if (err)
        return err;
    start.input = content_reader_init(
        &content, request->kv, &scan->version->table->store->blobs,
        (struct content){.source = range->source, .to = min(range->from, source.size)});
    start.range =
        (struct input_range){.fallback = range->before.is_headless ? range->before.dialect : 0,
                             .read_under = range->read_under};
    start.reading = (struct reading){0};
    start.finds_all_names = start.is_only_start = true;
    if (request->original) {
        original = *request->original;
        original.reading = (struct reading){0};
        start.original = &original;
    }
    err = scan_open(&earlier, &start);
    if (!err)
        err = count_rows(earlier, scan);
    scan_destroy(earlier);
    content_reader_release(&content);
    return err;
}

struct numbering {
    const struct binding *binding;
    struct sort_buffer *out;
    struct buffer rest; /* of the last row's key: all that comes before its occurrence */
    uint64_t count;     /* of the rows so far that have had that */
    struct buffer row;
};

/* Finds the occurrence in a key. In a version's, the sequence follows it. */
static struct slice find_last_part(const struct binding *binding, struct slice key)
{
    char scratch[VALUE_MAX];
    const char *start = NULL;

    key = slice_after(key, key_is_of_version(key));
    for (size_t i = 0; i < binding->schema->key.count; i++) {
        start = key.data;
        key_take_part(&key, binding->bound[binding->key[i]].type, scratch);
    }
    return (struct slice){start, (size_t)(key.data - start)};
}

/* Adds `whole`, with `new` in place of `old`, which lies within it. */
static void add_replaced(struct buffer *out, struct slice whole, struct slice old, struct slice new)
{
    const size_t offset = (size_t)(old.data - whole.data);

    buffer_add(out, whole.data, offset);
    buffer_add_slice(out, new);
    buffer_add_slice(out, slice_after(whole, offset + old.size));
}

static int write_numbered(struct numbering *numbering, const struct sort_row *row,
                          struct slice old_part)
{
    const struct binding *binding = numbering->binding;
    const struct slice text = sort_row_text(row);
    struct buffer *bytes = &numbering->row;
    struct sort_row head = *row;
    char digits[24];
    char room[sizeof digits + KEY_PART_OVERHEAD];

    snprintf(digits, sizeof digits, "%" PRIu64, numbering->count);

    const struct slice part = {
        room, (size_t)(key_write_part(room, (struct type){TYPE_BIGINT}, slice_of(digits)) - room)};
    bytes->size = 0;
    add_replaced(bytes, sort_row_key(row), old_part, part);
    head.key_size = (uint16_t)bytes->size;
    buffer_add_slice(bytes, sort_row_sequence(row));
    buffer_add_slice(bytes, sort_row_hidden(row));

    const size_t text_start = bytes->size;
    if (text.size)
        add_replaced(bytes, text, csv_field_at(text, binding->key[binding->schema->key.count - 1]),
                     slice_of(digits));
    head.text_size = (uint32_t)(bytes->size - text_start);
    if (row->has_spelling) {
        buffer_add(bytes, sort_row_spelling(row).data, sizeof(uint64_t) + numbering->rest.size);
        buffer_add_slice(bytes, part);
    }

    struct sort_row *copy;
    int err = buffer_status(bytes);
    if (!err)
        err = sort_buffer_reserve(numbering->out, numbering->out->buckets, bytes->size, &copy);
    if (err)
        return err;
    *copy = head;
    slice_put(copy->bytes, buffer_slice(bytes));
    sort_buffer_add(numbering->out, bytes->size);
    return 0;
}

static int number_row(struct numbering *numbering, const struct sort_row *row)
{
    const struct slice key = sort_row_key(row);
    const struct slice part = find_last_part(numbering->binding, key);
    const struct slice rest = {key.data, (size_t)(part.data - key.data)};

    if (!numbering->rest.data || !slice_equal(rest, buffer_slice(&numbering->rest))) {
        buffer_set(&numbering->rest, rest);
        numbering->count = 0;
    }
    numbering->count++;
    if (numbering->rest.failed ||
        (row->kind == SORT_ROW_PRESENCE && !numbering->binding->schema->snapshot))
        return buffer_status(&numbering->rest);
    return write_numbered(numbering, row, part);
}

int occurrence_number(struct file_scan *scan)
{
    struct numbering numbering = {&scan->binding, &scan->numbered.sort_buffer};
    struct key_range range = {0};
    bool found;
    int err;

    while (!(err = dedupe_next_key_range(&scan->dedupe, &range, &found)) && found) {
        err = key_range_sort(&range);
        for (size_t i = 0; i < range.rows.count && !err; i++)
            err = number_row(&numbering, range.rows.items[i].row);
        key_range_clear(&range);
        if (err)
            break;
    }
    key_range_release(&range);
    buffer_release(&numbering.rest);
    buffer_release(&numbering.row);
    dedupe_release(&scan->dedupe);
    return err ? err : dedupe_finish(&scan->numbered);
}
