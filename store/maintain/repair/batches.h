/* Finds which of a table's batches are damaged, and leaves a record for each that can be read. */
#ifndef MAINTAIN_REPAIR_BATCHES_H
#define MAINTAIN_REPAIR_BATCHES_H

#include "maintain/repair/repair.h"

/* Start one as {0}. */
struct batch_damage {
    struct number_list plans; /* the applied batches whose plans or rejects cannot be read */
    uint64_t last_lost;       /* the last applied batch whose record or file is lost, or 0 */
    bool may_lack_newest;
};

/*
 * Finds the newest batch, and deletes what any later ones have left. It then stands in for each
 * record that is missing, and takes from the others what they refer to in vain.
 */
int batches_mend(struct repair *repair, struct table *table, struct batch_meta *newest,
                 struct batch_damage *damage);

/* Takes the batches that can be read by now off the list of plans. */
int batches_examine_again(struct table *table, struct batch_damage *damage);

#endif
