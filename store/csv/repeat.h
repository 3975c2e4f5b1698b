/*
 * Spots headers among a file's data, as cat leaves them. The same header again is harmless. Another
 * one means that the rows under it would land in the wrong columns.
 *
 * Every row is asked, so the first test is cheap: does any field spell the probe? That is the name
 * of one key column, or of the first column if there is no key.
 */
#ifndef CSV_REPEAT_H
#define CSV_REPEAT_H

#include "csv/reader.h"

enum csv_line_kind {
    CSV_DATA,
    CSV_SAME_HEADER,
    CSV_OTHER_HEADER,
};

struct csv_repeats {
    const struct csv_request *request;
    const struct csv_dialect *dialect;
    size_t probe_column;
    bool starts_probe[256]; /* whether a spelling of the probe can start with a byte */
    bool ends_probe[256];
    uint64_t *name_hashes; /* sorted; made when first needed */
    struct buffer spelling;
};

/* The request and the dialect must outlive it. */
void csv_repeats_init(struct csv_repeats *repeats, const struct csv_request *request,
                      const struct csv_dialect *dialect);
void csv_repeats_release(struct csv_repeats *repeats);

int csv_repeats_classify(struct csv_repeats *repeats, const struct csv_record *record,
                         enum csv_line_kind *kind);

static inline bool csv_may_be_probe(const struct csv_repeats *repeats, struct text field)
{
    return field.size && (repeats->starts_probe[(unsigned char)field.data[0]] &
                          repeats->ends_probe[(unsigned char)field.data[field.size - 1]]);
}

/* False for nearly all data, which then needs no classifying. */
static inline bool csv_repeats_suspect(const struct csv_repeats *repeats,
                                       const struct csv_record *record)
{
    for (size_t i = 0; i < record->field_count; i++) {
        if (csv_may_be_probe(repeats, record->fields[i]))
            return true;
    }
    return false;
}

#endif
