/* Counts a file's records, and the size that they will have in events.csv. Start one as {0}. */
#ifndef LOAD_CLEAN_COUNT_H
#define LOAD_CLEAN_COUNT_H

#include "format/csv/writer.h"
#include "load/clean/cleaner.h"

struct row_count {
    uint64_t rows;
    struct csv_stats events;   /* without each line's `batch,file,` */
    bool ends_in_cut_row;      /* the last line has no line end, and was rejected */
    uint64_t hidden_rows_line; /* of the first record that csv_record_hides_rows; or 0 */
};

/* Counts the record that a cleaner has just taken. */
static inline void row_count_add(struct row_count *count, const struct cleaner *cleaner)
{
    const struct csv_record *record = cleaner->record;
    size_t fields = cleaner->for_file.binding->header->name_count;
    size_t size = record->rendered_size;

    if (!size || record->field_count != fields) {
        size = fields - 1;
        for (size_t i = 0; i < min(fields, record->field_count); i++)
            size += record->needs_no_quotes ? record->fields[i].size
                                            : csv_field_size(record->fields[i]);
    }
    count->rows++;
    count->ends_in_cut_row = !record->ended && cleaner->reject.error;
    if (record->inner_lines && !count->hidden_rows_line &&
        csv_record_hides_rows(record, cleaner->for_file.binding->header))
        count->hidden_rows_line = record->line;
    csv_stats_add(&count->events,
                  csv_stats_of_line(number_digits(record->line) + 1 + size, fields));
}

static inline void row_count_add_record_batch(struct row_count *count,
                                              const struct record_batch *records)
{
    const uint64_t rows = records->rows;
    const uint64_t end = records->first_line + rows;
    /* Each line gains its number and a comma. The loop counts the digits of those numbers. */
    uint64_t bytes = record_batch_offset(records, rows) - rows * records->return_size + rows;

    for (uint64_t power = 1; power < end; power *= 10)
        bytes += end - max(power, records->first_line);
    count->rows += rows;
    csv_stats_add(&count->events, (struct csv_stats){rows, bytes, rows * records->width});
}

static inline void row_count_join(struct row_count *count, const struct row_count *more)
{
    count->rows += more->rows;
    count->ends_in_cut_row |= more->ends_in_cut_row;
    if (more->hidden_rows_line &&
        (!count->hidden_rows_line || more->hidden_rows_line < count->hidden_rows_line))
        count->hidden_rows_line = more->hidden_rows_line;
    csv_stats_add(&count->events, more->events);
}

#endif
