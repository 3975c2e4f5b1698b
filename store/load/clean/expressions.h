/* Runs a definition's expressions on the batch in hand, and says why a row fails one. */
#ifndef LOAD_CLEAN_EXPRESSIONS_H
#define LOAD_CLEAN_EXPRESSIONS_H

#include "load/clean/cleaner.h"

/* The cleaner must not move afterwards. Release it even if this fails. */
int expressions_start(struct cleaner *cleaner);
void expressions_release(struct cleaner *cleaner);

/* values_clean, for a column that SELECT computes. */
void expressions_compute(struct cleaner *cleaner, struct selection *selection, size_t index);

/*
 * Rejects those of `rows` that the evaluator's last run could not compute. The reject names
 * `column`, or if that is NULL one that the expression reads.
 */
void expressions_reject_failed(struct cleaner *cleaner, uint32_t root, uint64_t rows,
                               const struct bound_column *column);

/* Rejects a row for which an EXPECT is false. */
void expressions_reject_unexpected(struct cleaner *cleaner, uint32_t root, size_t row);

/* The rows in which some column that the expression reads is empty. */
uint64_t expressions_find_empty(struct cleaner *cleaner, uint32_t root, uint64_t rows);

#endif
