/*
 * Segments: files beside data.mdb that hold the large values of large batches. LMDB has only a
 * pointer to each, which reads follow unasked. A file is written faster than LMDB's pages, wastes
 * no part of a page, and gives its space back when it is removed.
 *
 * A segment, "segment-N", is a list of records as a write batch encodes them. It never changes.
 *
 *  1. A segment and its name are durable before the update that stores its record and pointers.
 *     A file without a record is left from a crash.
 *  2. The record's `live` is the total size of the values that pointers lead to. The update that
 *     deletes or replaces a pointer lowers it, and nothing raises it.
 *  3. A segment is removed once `live` is 0 and no earlier read is still running.
 */
#ifndef STORAGE_KV_SEGMENT_H
#define STORAGE_KV_SEGMENT_H

#include "storage/kv/kv.h"
#include "storage/kv/segment_record.h"

/* For the writer's start: removes the segments that a crash left, and finds the next id. */
int segment_recover(struct kv *db);

/* For data.mdb.new, in place of that: its segments are numbered after those of data.mdb. */
void segment_number_after(struct kv *new_db, const struct kv *old_db);

int segment_get(struct kv *kv, uint64_t id, struct segment_record *record);

/* Adds the ids of the segments that pointers lead to, or else of those that none does. */
int segment_list(struct kv *kv, bool are_live, struct number_list *ids);

/* Visits the records that are still read from a segment. `visit` gets whole keys, and may write. */
int segment_visit_live(struct kv *db, uint64_t id, kv_visit_fn *visit, void *context);

/* Removes the files of segments that are not live, and then their records. */
int segment_remove(struct kv *db, const struct number_list *ids);

/* Verifies that each record's `live` is what the pointers add up to. */
int segment_check_all(struct kv *db);

#endif
