/*
 * A version's rows, split by partition. Rows are stored by key alone, so one pass over the table
 * copies each to its partition's stretches of scratch, and then all can be read cheaply. Each
 * thread of that pass has a range of keys and a scratch file.
 */
#ifndef VIEW_SPLIT_H
#define VIEW_SPLIT_H

#include "base/scratch.h"
#include "db/version.h"

enum {
    SPLITTERS_MAX = 4
};

/* Some of a partition's rows, which end where its next stretch starts. */
struct stretch {
    uint64_t start; /* in the partition */
    size_t file;
    uint64_t offset; /* in that scratch file */
};

struct partition {
    struct buffer path; /* like "year=2026/region=north/", in Hive's escaping */
    uint64_t size;
    uint64_t touched; /* the batch that last changed its rows, or a later one */

    struct stretch *stretches;
    size_t stretch_count;
    size_t stretch_capacity;
    struct buffer values; /* the fields that its rows share */
    struct buffer unwritten;
    uint64_t rows;
    uint64_t newest; /* the highest `since` of its rows */
};

struct partitions {
    atomic_size_t references;
    uint64_t current;        /* the batch that last changed current.csv */
    uint64_t header;         /* and its header */
    struct partition *items; /* by path */
    size_t count;
    size_t capacity;
    struct scratch files[SPLITTERS_MAX];
};

/* A partition that is the same in `older`, which may be NULL, keeps its `touched`. */
int partitions_make(struct version *version, const struct partitions *older,
                    struct partitions **made);
void partitions_release(struct partitions *partitions);

/* The first whose path is `path` or sorts after it; `count` if there is none. */
size_t partitions_seek(const struct partitions *partitions, struct text path);

int partition_read(const struct partitions *partitions, const struct partition *partition,
                   char *into, size_t size, uint64_t offset);

#endif
