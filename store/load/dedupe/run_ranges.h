/*
 * Divides spilled runs into key ranges of about equal size, whatever order the rows came in. That
 * takes only the frames' heads. Each range is then read and sorted by a thread of its own, so the
 * runs are never merged row by row. A frame that reaches into several ranges is read for each.
 */
#ifndef LOAD_DEDUPE_RUN_RANGES_H
#define LOAD_DEDUPE_RUN_RANGES_H

#include "load/dedupe/runs.h"

enum {
    /* A range may have a frame of each run from the range before, and wants as many new ones. */
    MEMORY_FOR_A_RUN = 4 * FRAME_SIZE
};

/* Start one as {0}. One thread at a time. */
struct run_ranges {
    const struct runs *runs;
    size_t size_min; /* of a range in memory */
    size_t size_max;
    size_t fetch_size; /* how far each run is read ahead */
    struct run_cursor *cursors;
    size_t count;
    struct run_cursor **queue; /* those with frames left; the last has the least key next */
    size_t queued;
};

/*
 * A range will take from `size_min` to about `size_max` bytes of memory. If there are too many runs
 * for that, it first merges some into longer ones.
 */
int run_ranges_start(struct run_ranges *ranges, struct runs *runs, size_t size_min,
                     size_t size_max);
void run_ranges_release(struct run_ranges *ranges);

/* Start one as {0}. Its memory is used again for each range that it is given. */
struct run_range {
    struct frame_place *frames;
    size_t frame_count;
    size_t frame_capacity;
    size_t bytes; /* in those frames */
    size_t row_count;

    struct buffer rows;
    struct buffer packed;
    struct sort_item *items; /* with as many spare ones after them */
    size_t item_capacity;
    struct number_list counted; /* the offsets in `rows` of those that have duplicates */
    struct number_list counts;
};

/* Finds the frames of the range that starts at `bound`, and moves that to its end: empty at last.
 */
int run_ranges_next(struct run_ranges *ranges, struct buffer *bound, struct run_range *range);

/* Reads and sorts the range's rows. Threads may do so at once. An empty `to` means no limit. */
int run_range_load(struct run_range *range, struct slice from, struct slice to,
                   struct sort_list *rows);
void run_range_release(struct run_range *range);

#endif
