/* Looks at the first rows under a line, for what they say about that line as a header. */
#ifndef FORMAT_CSV_SAMPLE_H
#define FORMAT_CSV_SAMPLE_H

#include "format/csv/splitter.h"

enum {
    CSV_SAMPLE_RECORDS = 20,
    /* How far past its first line a record may extend during a trial parse. */
    CSV_TRIAL_OVERRUN = 64 << 10,
};

/* Each member counts rows. Blank ones, a repeat of the line and any footer are left out. */
struct csv_sample {
    size_t rows;
    size_t exact;      /* they have the expected number of fields */
    size_t with_spare; /* they have one more, which is empty */
    size_t split;      /* they have more than one field */
    size_t alike;      /* where both have a value, it has the same shape as the line's */
    bool line_has_date;
};

/* With `has_line`, the cursor is at the line; otherwise at the rows. The syntax must be set. */
int csv_sample_rows(struct csv_sample *sample, struct csv_splitter *splitter,
                    const struct read_options *options, struct csv_cursor cursor, bool has_line,
                    size_t width);

/* Whether each row ends with a separator that the header, or the list of columns, lacks. */
static inline bool csv_sample_has_spare_column(const struct csv_sample *sample)
{
    return !sample->exact && 2 * sample->with_spare > sample->rows;
}

/* Whether the line is plainly a row like the others. Dates are rare among names. */
static inline bool csv_sample_line_is_data(const struct csv_sample *sample)
{
    return sample->line_has_date && (!sample->rows || 2 * sample->alike >= sample->rows);
}

#endif
