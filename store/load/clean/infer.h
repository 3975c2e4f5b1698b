/* Notes which types the values of a file's text columns would fit, for columns.csv. */
#ifndef LOAD_CLEAN_INFER_H
#define LOAD_CLEAN_INFER_H

#include "load/bind/binding.h"
#include "value/detect.h"

struct inferred_column {
    size_t column;
    size_t field; /* the field whose text is the value unchanged, or NO_FIELD */
    unsigned type_mask;
};

/* Each thread has its own. Start one as {0}. */
struct type_inference {
    struct inferred_column *columns;
    size_t count;
    size_t open; /* the first `open` columns may still fit a type other than text */
};

int infer_start(struct type_inference *inference, const struct binding *binding);
void infer_release(struct type_inference *inference);

/* `values` holds the cleaned values of the bound columns that are not taken as written. */
void infer_row(struct type_inference *inference, const struct slice *fields,
               const struct slice *values);

/* Like infer_row, for a record batch that needed no cleaning. Skips rows marked in `is_delete`. */
void infer_record_batch(struct type_inference *inference, const struct binding *binding,
                        const struct record_batch *records, const bool *is_delete);

/* Adds what it has found to the binding's columns. One thread at a time. */
void infer_report(const struct type_inference *inference, const struct binding *binding);

#endif
