/* Counts a file's records, and the size that they will have in events.csv. Start one as {0}. */
#ifndef LOAD_CLEAN_COUNT_H
#define LOAD_CLEAN_COUNT_H

#include "load/clean/clean.h"

struct row_count {
    uint64_t rows;
    struct csv_stats events;   /* without each line's `batch,file,` */
    bool ends_in_cut_row;      /* the last line has no line end, and was rejected */
    uint64_t hidden_rows_line; /* of the first record that has `hides_rows`; or 0 */
};

/* Counts the rows that a cleaner has just run on. */
static inline void row_count_add(struct row_count *count, const struct cleaner *cleaner,
                                 const struct clean_request *cleaned)
{
    const struct record_batch *batch = cleaned->batch;
    const size_t rows = cleaned->to - cleaned->from;
    uint64_t bytes = 0;

    for (size_t row = cleaned->from; row < cleaned->to; row++) {
        const struct record *record = &batch->records[row];

        /* Its line number, a comma, its fields and a line end. */
        bytes += number_digits(record->line) + record->rendered_size + 2;
        if (record->hides_rows && !count->hidden_rows_line)
            count->hidden_rows_line = record->line;
    }
    count->rows += rows;
    csv_stats_add(&count->events, (struct csv_stats){rows, bytes, rows * batch->width});
    if (rows)
        count->ends_in_cut_row =
            !batch->records[cleaned->to - 1].ended && cleaner->rows[cleaned->to - 1].is_rejected;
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
