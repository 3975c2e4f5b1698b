/* Turns each record into a sort row, or into a reject that says what is wrong with it. */
#ifndef LOAD_CLEAN_CLEAN_H
#define LOAD_CLEAN_CLEAN_H

#include "load/clean/cleaner.h"

/* Release it even if this fails. */
int cleaner_start(struct cleaner *cleaner, const struct clean_context *file,
                  struct clean_output output);
void cleaner_release(struct cleaner *cleaner);

/* What a cleaner has learned, on its way to that of the next part. Start one as {0}. */
struct cleaner_findings {
    uint64_t sequence_kinds;
    struct buffer highest;
    struct buffer currencies;
    struct violations *violations;
    bool has_unread_key;
};

/* The first releases the cleaner and leaves it as {0}. The second empties `findings`. */
void cleaner_hand_over(struct cleaner *cleaner, struct cleaner_findings *findings);
int cleaner_take_over(struct cleaner *cleaner, struct cleaner_findings *findings);
void cleaner_findings_release(struct cleaner_findings *findings);

/* For when the rows so far are discarded. */
void cleaner_forget_violations(struct cleaner *cleaner);

/* Whether the batches to come can be cleaned in any order. */
bool cleaner_can_fork(const struct cleaner *cleaner);

/* Starts a cleaner for another thread. */
int cleaner_fork(struct cleaner *fork, const struct cleaner *parent, struct clean_output output);

/*
 * Takes over what a fork has learned, once it has ended. False if the order of the rows mattered
 * after all, as when two threads each met another currency sign first.
 */
bool cleaner_join(struct cleaner *parent, const struct cleaner *fork);

/* Some consecutive rows of a batch. */
struct clean_request {
    const struct record_batch *batch;
    size_t from;
    size_t to;
    uint64_t first_number; /* the $row_number of the batch's row 0 */
};

/* Gives each row to the output. A record gives an error only in an undo: see is_retyped. */
int cleaner_run(struct cleaner *cleaner, const struct clean_request *request);

#endif
