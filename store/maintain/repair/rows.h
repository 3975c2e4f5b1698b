/* Finds which of a table's blocks are damaged, and does without them. */
#ifndef MAINTAIN_REPAIR_ROWS_H
#define MAINTAIN_REPAIR_ROWS_H

#include "maintain/repair/repair.h"

/* Start one as {0}. */
struct row_damage {
    struct number_list positions; /* of the blocks that cannot be read */
    bool lacks_blocks;            /* the index does not come to the rows that the table had */
    uint64_t changed_in_digits;   /* of the other rows */
};

static inline bool rows_are_damaged(const struct row_damage *damage)
{
    return damage->positions.count || damage->lacks_blocks;
}

int rows_examine(struct repair *repair, const struct version *version, struct row_damage *damage);

/* Reports the rows as lost, and gives an index of the others. */
int rows_give_up(struct repair *repair, const struct version *version, struct row_damage *damage,
                 struct block_index **blocks);

/* Deletes every block that the index does not need, and all the lists of garbage. */
int rows_keep_only(const struct table *table, const struct block_index *blocks);

#endif
