/*
 * Stores a source's bytes anew, in less space. The new extents are written and synced first, and
 * one update then puts them in the place of the old. A source that is deleted meanwhile is no
 * error.
 */
#ifndef GC_SOURCE_REWRITE_H
#define GC_SOURCE_REWRITE_H

#include "gc/pace.h"

/* Replaces a raw blob file by zstd frames, unless its first frame hardly shrinks. */
int source_compress_blob_file(struct pace *pace, uint64_t id);

/*
 * Makes a source a delta of `base`, unless the two turn out to share too little. Neither may have a
 * base yet, and `base` no dependant.
 */
int source_make_delta(struct pace *pace, uint64_t source, uint64_t base, bool *is_made);

/* Makes a delta whole again, so that its base can be deleted. */
int source_make_whole(struct pace *pace, uint64_t source);

/* Gives `err`, or 0 if that only says that a source, which was deleted meanwhile, is damaged. */
int source_unless_deleted(struct kv *db, uint64_t source, int err);

#endif
