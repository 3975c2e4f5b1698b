/* Sorted runs of winners in scratch, for a batch that outgrows memory, and their merge. */
#ifndef LOAD_RUNS_H
#define LOAD_RUNS_H

#include "base/scratch.h"
#include "load/staged.h"

struct runs {
    struct scratch scratch;   /* each winner is its duplicates, as a uint64_t, and then its row */
    struct scratch *absorbed; /* those of other threads' runs */
    size_t absorbed_count;
    size_t absorbed_capacity;
    struct run *runs;
    size_t count;
    size_t capacity;
    uint64_t ended; /* how much of `scratch` they have */

    struct run **heap; /* while merging: the runs with rows left, least key first */
    size_t heap_size;
    size_t read_size;
};

void runs_init(struct runs *runs, int scratch_directory);

/* Leaves it empty, and fit to use again. */
void runs_release(struct runs *runs);

/* A run's winners come in key order, and there is at least one. */
int runs_add(struct runs *runs, struct staged_item winner);
int runs_end_run(struct runs *runs);

/* Moves all the runs of `other`, which has absorbed none. */
int runs_absorb(struct runs *runs, struct runs *other);

/* `memory` is for the read buffers of all runs together. */
int runs_start_merge(struct runs *runs, size_t memory);

/* Winners over all runs, in key order. Start one as {0}. */
struct run_batch {
    struct buffer rows;
    struct staged_item *items;
    size_t count;
    size_t capacity;
};

/* Refills a batch with about `size` bytes of rows; with none, at the end. */
int runs_take(struct runs *runs, size_t size, struct run_batch *batch);
void run_batch_release(struct run_batch *batch);

/* The key of the first winner that has not been taken; empty if there is none. */
struct text runs_next_key(const struct runs *runs);

#endif
