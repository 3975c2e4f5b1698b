/* Notes which types the values of a file's text columns would fit, for columns.csv. */
#ifndef LOAD_CLEAN_INFER_H
#define LOAD_CLEAN_INFER_H

#include "load/bind/binding.h"
#include "value/detect.h"

struct inferred_column {
    size_t column;
    size_t field; /* that is its value as written, or NO_FIELD */
    unsigned type_mask;
};

/* One thread's. Start one as {0}. */
struct type_inference {
    struct inferred_column *columns;
    size_t count;
    size_t open; /* how many of them, from the first, have had only values that fit some type */
};

int infer_start(struct type_inference *inference, const struct binding *binding);
void infer_release(struct type_inference *inference);

/* `values` has those of the bound columns that are not taken as written. */
void infer_row(struct type_inference *inference, const struct slice *fields,
               const struct slice *values);

/* The same for the rows of a record batch that needed no cleaning, but for those marked in
 * `is_delete`. */
void infer_record_batch(struct type_inference *inference, const struct binding *binding,
                        const struct record_batch *records, const bool *is_delete);

/* Adds what it has found to the binding's columns. One thread at a time. */
void infer_report(const struct type_inference *inference, const struct binding *binding);

#endif
