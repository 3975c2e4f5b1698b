/*
 * A table's blocks in key order, in memory. A block index never changes: an edit makes another,
 * which shares the leaves that the edit did not touch. Any thread may read, retain and release one.
 * Blocks are known by their position, from 0. NULL is the empty block index.
 */
#ifndef STORAGE_BLOCK_BLOCK_INDEX_H
#define STORAGE_BLOCK_BLOCK_INDEX_H

#include "storage/block/block.h"

struct block_index;

/* Replaces the block at `position` with `added`, or only removes it if `added.id` is 0. */
struct block_index_edit {
    size_t position;
    struct block_ref added;
};

/*
 * Makes a new index from `old`, copying the keys. Edits come in the key order of the result.
 * Several may replace the same position; if `old` is empty, all have position 0.
 */
int block_index_edit(struct block_index *old, const struct block_index_edit *edits, size_t count,
                     struct block_index **edited);

struct block_index *block_index_retain(struct block_index *index);
void block_index_release(struct block_index *index);

size_t block_index_count(const struct block_index *index);
struct csv_stats block_index_stats(const struct block_index *index);
const struct block_ref *block_index_at(const struct block_index *index, size_t position);

/* The block that `key` belongs in: the last that does not start after it, else the first. */
size_t block_index_find(const struct block_index *index, struct slice key);

/* The block that holds byte `offset` of the padded rows, and where its rows start. */
size_t block_index_seek(const struct block_index *index, size_t columns, uint64_t offset,
                        uint64_t *start);

/* Looks up keys, fastest in ascending order. Start one as {0}, and use it with one index only. */
struct finder {
    struct block block;
    struct entry entry;
    size_t position;
    bool has_entry;
};

/* An unknown key gives an entry with only `key` set. Slices are valid until the next call. */
int finder_find(struct finder *finder, struct kv *kv, uint64_t table,
                const struct block_index *index, struct slice key, struct entry *entry);

/* The first entry whose key is not before `key`. Past the last, it has no key. */
int finder_seek(struct finder *finder, struct kv *kv, uint64_t table,
                const struct block_index *index, struct slice key, struct entry *entry);
void finder_release(struct finder *finder);

#endif
