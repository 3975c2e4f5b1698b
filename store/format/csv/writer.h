/* The CSV that views show: RFC 4180, quoted only where needed. */
#ifndef FORMAT_CSV_WRITER_H
#define FORMAT_CSV_WRITER_H

#include "base/buffer.h"

bool csv_needs_quotes(struct slice value);

/* The bytes that `value` takes as a field: at most twice its size, plus 2. */
size_t csv_field_size(struct slice value);

/* Writes a field into room that the caller has made. Returns the byte after it. */
char *csv_write_field(char *at, struct slice value);

void csv_add_field(struct buffer *out, struct slice value);

/*
 * Takes the first field, quotes and all, and the comma after it off a row that this module wrote.
 * A row that has run out gives empty fields, so a short row reads as if padded.
 */
struct slice csv_take_field(struct slice *row);

/* Returns the field at `index`, counting from 0, as csv_take_field would give it. */
struct slice csv_field_at(struct slice row, size_t index);

/*
 * Removes the leading fields that two rows share from both, and returns how many. For speed it may
 * stop early: at a quoted field, or near the end of either row.
 */
size_t csv_take_equal_fields(struct slice *row, struct slice *other);

/* Adds the value of a field that csv_take_field gave. */
void csv_add_unquoted(struct buffer *out, struct slice field);

/* Such a field without the quotes around it. Those within it stay doubled. */
static inline struct slice csv_inside_quotes(struct slice field)
{
    return field.size >= 2 && field.data[0] == '"' ? (struct slice){field.data + 1, field.size - 2}
                                                   : field;
}

#endif
