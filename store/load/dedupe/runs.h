/*
 * Sorted runs of winners in scratch, for a batch that outgrows memory.
 *
 * A run is a list of frames, each a struct frame_head and some whole rows. A winner with duplicates
 * comes after a SORT_ROW_COUNT. Frames are compressed once there are too many to stay in the page
 * cache.
 */
#ifndef LOAD_DEDUPE_RUNS_H
#define LOAD_DEDUPE_RUNS_H

#include "base/scratch.h"
#include "load/dedupe/sort_row.h"

enum {
    RUN_WINDOW = 16 << 10 /* the most that a frame holds, unless one winner needs more */
};

struct frame_head {
    uint32_t size;        /* of the rows */
    uint32_t stored_size; /* which is less if they are an LZ4 block */
};

struct run {
    size_t file;   /* 0 for the runs' own scratch; else the place of an absorbed one, from 1 */
    uint64_t next; /* the first of its bytes there that have not been read */
    uint64_t end;

    /* While it is being read. */
    uint64_t fetched;         /* how far the disk has been asked to read */
    struct frame_head coming; /* read with the frame before; zeros if there is none */
    struct buffer window;     /* the rows of a frame */
    size_t used;
    struct sort_item head; /* lies in the window; has no row at the end */
};

struct runs {
    struct scratch scratch;
    uint64_t plain_limit;     /* how much of that is written before compression starts */
    struct scratch *absorbed; /* those of other threads' runs */
    size_t absorbed_count;
    size_t absorbed_capacity;
    struct run *runs;
    size_t count;
    size_t capacity;
    uint64_t ended; /* how much of `scratch` they have */

    struct buffer frame;  /* the rows of the one that is being filled */
    struct buffer packed; /* room for one that is compressed */
};

void runs_init(struct runs *runs, int scratch_directory);

/* Leaves it empty, and fit to use again. */
void runs_release(struct runs *runs);

/* A run's winners come in key order, and there is at least one. Ending it may move the others. */
int runs_add(struct runs *runs, struct sort_item winner);
int runs_end_run(struct runs *runs);

/* Moves all the runs of `other`, which has absorbed none. */
int runs_absorb(struct runs *runs, struct runs *other);

/* Sets a run's head to its first winner, or its next. One thread at a time, for all the runs. */
int runs_advance(struct runs *runs, struct run *run);

#endif
