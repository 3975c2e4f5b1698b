/*
 * Sorted runs of winners in scratch files, for a batch that outgrows memory. Where rows are
 * combined, a run has all the rows of a key that have a part in their combination.
 *
 * A run is a list of frames, each a struct frame_head and some whole rows. A winner with duplicates
 * comes after a SORT_ROW_COUNT. Frames are compressed once they would overflow the page cache.
 */
#ifndef LOAD_DEDUPE_RUNS_H
#define LOAD_DEDUPE_RUNS_H

#include "base/scratch.h"
#include "load/dedupe/combination.h"
#include "load/dedupe/sort_row.h"

enum {
    RUN_WINDOW = 16 << 10 /* the most that a frame holds, unless one winner needs more */
};

struct frame_head {
    uint32_t size;        /* of the rows */
    uint32_t stored_size; /* less than `size` if the rows are LZ4-compressed */
};

struct run {
    size_t file;   /* 0 for `runs->scratch`; otherwise 1 + an index into `runs->absorbed` */
    uint64_t next; /* the offset in that file of its first unread byte */
    uint64_t end;

    /* While it is being read. */
    uint64_t fetched;         /* how far the disk has been asked to read */
    struct frame_head coming; /* the next frame's head; zeros if there is none */
    struct buffer window;     /* the rows of a frame */
    size_t used;
    struct sort_item head; /* the current winner, in `window`; its row is NULL at the end */
};

struct runs {
    struct scratch scratch;
    uint64_t plain_limit;     /* bytes written to it before compression starts */
    struct scratch *absorbed; /* scratch files taken over from other threads */
    size_t absorbed_count;
    size_t absorbed_capacity;
    struct run *runs;
    size_t count;
    size_t capacity;
    uint64_t ended; /* where in `scratch` the last finished run ends */

    bool combines; /* set it before the first row; it outlasts runs_release */
    struct combination combination;
    struct number_list lines;

    struct buffer frame;  /* the rows of the frame that is being filled */
    struct buffer packed; /* room for a compressed frame */
};

void runs_init(struct runs *runs, int scratch_directory);

/* Leaves it empty, and fit to use again. */
void runs_release(struct runs *runs);

/* Add at least one row, in key order, and then end the run, which may move `runs->runs`. */
int runs_add(struct runs *runs, struct sort_list rows);
int runs_end_run(struct runs *runs);

/* Takes over all the runs of `other`, which must not itself have absorbed any. */
int runs_absorb(struct runs *runs, struct runs *other);

/* Sets a run's head to its first winner, or its next. One thread at a time, for all the runs. */
int runs_advance(struct runs *runs, struct run *run);

#endif
