/* Notes which types the values of a file's text columns would fit, for columns.csv. */
#ifndef LOAD_CLEAN_INFER_H
#define LOAD_CLEAN_INFER_H

#include "load/bind/binding.h"
#include "load/clean/selection.h"
#include "value/detect.h"

struct inferred_column {
    size_t column;
    unsigned type_mask;
};

/* Each thread has its own. Start one as {0}. */
struct type_inference {
    struct inferred_column *columns;
    size_t count;
};

int infer_start(struct type_inference *inference, const struct binding *binding);
void infer_release(struct type_inference *inference);

/* `columns` has the cleaned values of each bound column. */
void infer_rows(struct type_inference *inference, const struct slice *const *columns,
                const struct selection *selection);

/* Adds what it has found to the binding's columns. One thread at a time. */
void infer_report(const struct type_inference *inference, const struct binding *binding);

#endif
