/*
 * Finds the bytes that a source shares with a base, in the same order, and encodes the rest as a
 * delta. It knows nothing of lines, so it serves every format.
 *
 * Where the two part, it indexes the next stretch of the source by its 16-byte strings and scans
 * the base for the nearest of them. Only a string that occurs once in the stretch counts, as in a
 * patience diff: text that every row repeats would pair the wrong rows. It looks further ahead in
 * the base the longer it finds nothing, so its time stays linear.
 */
#ifndef GC_SOURCE_DIFF_H
#define GC_SOURCE_DIFF_H

#include "storage/blob/source.h"

struct source_diff {
    struct source_reader reader;
    uint64_t base;
    uint64_t base_size;
    struct buffer window; /* a part of the base */
    uint64_t window_start;

    uint64_t cursor;       /* in the base: where the last copy ended */
    uint64_t misses;       /* stretches since then */
    uint64_t literal_size; /* of all the deltas so far */
    uint16_t *index;       /* by a string's hash: 1 + its offset in the stretch */
};

/* Release it even if this fails. */
int source_diff_init(struct source_diff *diff, struct blob_store *blobs, uint64_t base);
void source_diff_release(struct source_diff *diff);

/* Replaces `delta` with that of the source's next extent. */
int source_diff_encode(struct source_diff *diff, struct slice bytes, struct buffer *delta);

/* Whether the base has some of `bytes` within `reach` of `offset`. It does not move the cursor. */
int source_diff_probe(struct source_diff *diff, struct slice bytes, uint64_t offset, uint64_t reach,
                      bool *found);

#endif
