/*
 * Sorted runs of winners in scratch files, for a batch that outgrows memory. Where rows are
 * combined, a run has all the rows of a key that have a part in their combination.
 *
 * A run is a list of frames, each with all the rows of some keys. A winner with duplicates comes
 * after a SORT_ROW_COUNT. Frames are compressed once they would overflow the page cache. A second
 * file has a struct frame_head for each, followed by its first and last keys, so that the frames of
 * a key range can be found without reading any.
 */
#ifndef LOAD_DEDUPE_RUNS_H
#define LOAD_DEDUPE_RUNS_H

#include "base/scratch.h"
#include "load/dedupe/combination.h"
#include "load/dedupe/sort_row.h"

enum {
    FRAME_SIZE = 8 << 10 /* a frame ends with the key that fills it to this size */
};

struct frame_head {
    uint64_t offset;
    uint32_t size;        /* of the rows */
    uint32_t stored_size; /* less than `size` if the rows are LZ4-compressed */
    uint32_t rows;
    uint16_t first_key_size;
    uint16_t last_key_size;
};

struct run_files {
    struct scratch frames;
    struct scratch heads;
};

struct run {
    size_t files;        /* 0 for `runs->own`; otherwise 1 + an index into `runs->absorbed` */
    uint64_t heads_from; /* the range that its heads take */
    uint64_t heads_to;
    uint64_t frames_to;
};

struct runs {
    struct run_files own;
    uint64_t plain_limit;       /* bytes of frames written to them before compression starts */
    struct run_files *absorbed; /* taken over from other threads */
    size_t absorbed_count;
    size_t absorbed_capacity;
    struct run *runs;
    size_t count;
    size_t capacity;
    uint64_t ended; /* where the heads of the last finished run end */

    bool combines; /* set it before the first row; it outlasts runs_release */
    struct combination combination;
    struct number_list lines;

    /* The frame that is being filled. */
    struct buffer frame;
    uint32_t frame_rows;
    size_t first_row; /* two offsets in it */
    size_t last_row;
    struct buffer packed; /* room for it compressed */
};

void runs_init(struct runs *runs, int scratch_directory);

/* Leaves it empty, and fit to use again. */
void runs_release(struct runs *runs);

/* Add at least one row, in key order, and then end the run, which may move `runs->runs`. */
int runs_add(struct runs *runs, struct sort_list rows);
int runs_end_run(struct runs *runs);

/* Takes over all the runs of `other`, which must not itself have absorbed any. */
int runs_absorb(struct runs *runs, struct runs *other);

static inline const struct run_files *runs_files(const struct runs *runs, const struct run *run)
{
    return run->files ? &runs->absorbed[run->files - 1] : &runs->own;
}

#endif
