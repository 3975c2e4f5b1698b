/*
 * A version's rows, split by partition. Rows are stored in key order only, so one pass over the
 * table copies them to scratch files, grouped by partition. After that any partition is cheap to
 * read. Each thread of the pass has its own range of keys and its own scratch file.
 *
 * Small scratch files stay in memory while their total over all tables fits the budget's
 * `cache_size`.
 */
#ifndef VIEW_SPLIT_H
#define VIEW_SPLIT_H

#include "storage/table/version.h"
#include "view/partition_index.h"

enum {
    SPLITTERS_MAX = 4
};

struct partitions {
    atomic_size_t references;
    uint64_t current; /* the batch that last changed current.csv */
    uint64_t header;  /* the batch that last changed its header */
    struct partition_index index;
    struct scratch files[SPLITTERS_MAX];
    struct budget *budget;
    size_t cached; /* its part of the budget's `partitions_cached` */
};

/* A partition that is the same in `older`, which may be NULL, keeps its `changed_in_batch`. */
int partitions_make(struct version *version, const struct partitions *older,
                    struct partitions **made);
void partitions_release(struct partitions *partitions);

int partition_read(const struct partitions *partitions, const struct partition *partition,
                   char *into, size_t size, uint64_t offset);

#endif
