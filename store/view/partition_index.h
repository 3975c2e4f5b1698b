/*
 * Says where each partition's rows are. A table can have as many partitions as rows, so the index
 * is kept in scratch files, and is built by an external merge sort.
 *
 * A record is a partition's metadata, path and extents, in their in-memory layout. A run is a
 * series of records sorted by path.
 */
#ifndef VIEW_PARTITION_INDEX_H
#define VIEW_PARTITION_INDEX_H

#include "base/scratch.h"

/* An extent: consecutive bytes of a partition in one scratch file, up to the next one's start. */
struct partition_extent {
    uint64_t start; /* in the partition */
    size_t file;
    uint64_t offset; /* in that scratch file */
};

struct partition_meta {
    uint64_t size;
    uint64_t rows;
    uint64_t newest;           /* the highest `changed_in` of its rows */
    uint64_t changed_in_batch; /* the batch that last changed its rows, or a later one */
};

/* The slices are borrowed. */
struct partition {
    struct partition_meta meta;
    struct slice path;    /* like "year=2026/region=north/", in Hive's escaping */
    struct slice extents; /* an array of struct partition_extent, which may be unaligned */
};

static inline size_t partition_extent_count(const struct partition *partition)
{
    return partition->extents.size / sizeof(struct partition_extent);
}

struct partition_extent partition_extent(const struct partition *partition, size_t index);

int partition_add_record(struct scratch *records, const struct partition *partition);

struct partition_run {
    const struct scratch *records;
    uint64_t start;
    uint64_t end;
};

/* Once it is built, several threads may read it at once. */
struct partition_index {
    struct scratch records; /* one run */
    struct scratch offsets; /* of each record, as a uint64_t */
};

void partition_index_init(struct partition_index *index, int directory);
void partition_index_release(struct partition_index *index);

/*
 * Merges runs, which are given in the order of their rows, and overwrites that array. A partition
 * that is the same in `older`, which may be NULL, keeps its `changed_in_batch`.
 */
int partition_index_build(struct partition_index *index, struct partition_run *runs, size_t count,
                          const struct partition_index *older);

/* Start one as {0}. `partition` is valid until the cursor moves. */
struct partition_cursor {
    bool has_partition; /* false after the last */
    struct partition partition;

    struct partition_run rest;
    struct buffer window;
    uint64_t window_start;
};

/* Moves a new cursor to the first partition whose path is `path` or sorts after it. */
int partition_cursor_seek(struct partition_cursor *cursor, const struct partition_index *index,
                          struct slice path);
int partition_cursor_next(struct partition_cursor *cursor);
void partition_cursor_release(struct partition_cursor *cursor);

#endif
