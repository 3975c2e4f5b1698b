/*
 * A patch makes one run of bytes out of another, its base. It is a list of steps, each a number,
 * its length times 2, and then:
 *
 *   plus 0  a number: the offset in the base to copy from
 *   plus 1  that many new bytes
 */
#ifndef STORAGE_BLOCK_DELTA_H
#define STORAGE_BLOCK_DELTA_H

#include "base/varint.h"

/* Writes the steps for one stretch of a base, from its start to its end. Start one as {0}. */
struct patcher {
    struct buffer steps;
    const char *base;
    size_t copied_from; /* a copy from here on is yet to be written */
    size_t size;        /* of the result so far, without that copy */
};

void patcher_start(struct patcher *patcher, const char *base, const char *stretch);
void patcher_release(struct patcher *patcher);

/* Keeps the base up to `old`, which lies in it, and puts `new` in the place of that. */
void patcher_replace(struct patcher *patcher, struct text old, struct text new);

/* The same, without looking for what the two have in common. */
void patcher_replace_all(struct patcher *patcher, struct text old, struct text new);

/* Keeps the base up to `end`, and writes the last step. */
void patcher_finish(struct patcher *patcher, const char *end);

void patch_add_bytes(struct buffer *patch, struct text bytes);

/* Adds the result. False if the patch does not fit the base. */
bool patch_apply(struct text patch, struct text base, struct buffer *out);

/* Adds the one patch that does what `first` and then `second` do. The second copies in order. */
void patch_compose(struct text first, struct text second, struct buffer *out);

#endif
