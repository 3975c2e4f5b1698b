/*
 * Detects header lines among a file's data, as concatenating files leaves them. A repeat of the
 * same header is harmless. A different one means that the rows under it would land in the wrong
 * columns.
 *
 * Every row is tested, so the first test is cheap: does any field match the probe? The probe is the
 * name of one key column, or of the first named column if there is no key.
 */
#ifndef FORMAT_CSV_REPEATED_HEADER_H
#define FORMAT_CSV_REPEATED_HEADER_H

#include "base/numbers.h"
#include "format/csv/plain_run.h"
#include "format/csv/record.h"

enum csv_line_kind {
    CSV_DATA,
    CSV_SAME_HEADER,
    CSV_OTHER_HEADER,
};

struct csv_repeated_header {
    const struct read_request *request;
    const struct dialect *dialect;
    size_t probe_column;
    uint8_t starts_probe[256]; /* whether a spelling of the probe can start with a byte */
    uint8_t ends_probe[256];
    struct number_list name_hashes; /* sorted; made when first needed */
    struct buffer spelling;
};

/* The request and the dialect must outlive it. */
void csv_repeated_header_init(struct csv_repeated_header *repeated_header,
                              const struct read_request *request, const struct dialect *dialect);
void csv_repeated_header_release(struct csv_repeated_header *repeated_header);

int csv_repeated_header_classify(struct csv_repeated_header *repeated_header,
                                 const struct csv_record *record, enum csv_line_kind *kind);

/* How many of a plain run's rows, from the first, are surely not headers. */
size_t csv_repeated_header_count_data(const struct csv_repeated_header *repeated_header,
                                      const struct plain_run *run);

static inline unsigned csv_may_be_probe(const struct csv_repeated_header *repeated_header,
                                        struct slice field)
{
    if (field.size == 0)
        return 0;
    return repeated_header->starts_probe[(unsigned char)field.data[0]] &
           repeated_header->ends_probe[(unsigned char)field.data[field.size - 1]];
}

/* False for nearly all data, which then needs no classifying. */
static inline bool csv_repeated_header_suspect(const struct csv_repeated_header *repeated_header,
                                               const struct csv_record *record)
{
    const struct slice *end = record->fields + record->field_count;
    unsigned found = 0;

    /* No early exit: a branch on the data's bytes would often be mispredicted. */
#pragma GCC unroll 4
    for (const struct slice *field = record->fields; field != end; field++)
        found |= repeated_header->starts_probe[(unsigned char)field->data[0]];
    if (!found)
        return false;

    found = 0;
    for (const struct slice *field = record->fields; field != end; field++)
        found |= csv_may_be_probe(repeated_header, *field);
    return found;
}

#endif
