/* Counts a file's records, and the size that they will have in events.csv. Start one as {0}. */
#ifndef LOAD_CLEAN_COUNT_H
#define LOAD_CLEAN_COUNT_H

#include "load/clean/clean.h"

struct row_count {
    uint64_t rows;
    uint64_t left_out;         /* by WHERE, and so not among `rows` */
    struct csv_stats events;   /* without each line's `batch,file,` */
    bool ends_in_cut_row;      /* the last line has no line end, and was rejected */
    uint64_t hidden_rows_line; /* of the first record that has `hides_rows`; or 0 */

    /* The last record that has all of its fields, and the start of its first that is not empty. */
    uint64_t last_whole_line;
    char last_label[32];
};

static inline void row_count_note_whole(struct row_count *count, const struct record_batch *batch,
                                        size_t row)
{
    struct slice label = {0};

    for (size_t field = 0; field < batch->width && !label.size; field++)
        label = slice_trim(record_batch_column(batch, field)[row]);
    count->last_whole_line = batch->records[row].line;
    *slice_put(count->last_label, slice_clip(label, sizeof count->last_label - 1)) = '\0';
}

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
        bytes +=
            cleaner->file.part_field_size + number_digits(record->line) + record->rendered_size + 2;
        if (record->hides_rows && !count->hidden_rows_line)
            count->hidden_rows_line = record->line;
    }
    for (size_t row = cleaned->to; row-- > cleaned->from;) {
        if (!batch->records[row].fault && !(cleaner->left_out & row_bit(row))) {
            row_count_note_whole(count, batch, row);
            break;
        }
    }

    const uint64_t left_out = (uint64_t)__builtin_popcountll(cleaner->left_out);
    count->rows += rows - left_out;
    count->left_out += left_out;
    csv_stats_add(&count->events, (struct csv_stats){rows, bytes, rows * batch->width});
    if (rows)
        count->ends_in_cut_row =
            !batch->records[cleaned->to - 1].ended && cleaner->rows[cleaned->to - 1].is_rejected;
}

static inline void row_count_join(struct row_count *count, const struct row_count *more)
{
    count->rows += more->rows;
    count->left_out += more->left_out;
    count->ends_in_cut_row |= more->ends_in_cut_row;
    if (more->last_whole_line > count->last_whole_line) {
        count->last_whole_line = more->last_whole_line;
        memcpy(count->last_label, more->last_label, sizeof count->last_label);
    }
    if (more->hidden_rows_line &&
        (!count->hidden_rows_line || more->hidden_rows_line < count->hidden_rows_line))
        count->hidden_rows_line = more->hidden_rows_line;
    csv_stats_add(&count->events, more->events);
}

#endif
