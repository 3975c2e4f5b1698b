/* What the merge must know of each part of a batch, since each has its own header. */
#ifndef LOAD_READ_SCANNED_PARTS_H
#define LOAD_READ_SCANNED_PARTS_H

#include "load/bind/binding.h"

struct scanned_part {
    uint64_t lines_before;
    size_t width;                 /* how many columns its rows' text has */
    enum update_policy *policies; /* which it shares with the part before, if they are the same */
};

/* Start one as {0}. */
struct scanned_parts {
    struct scanned_part *items;
    size_t count;
    size_t capacity;
};

int scanned_parts_add(struct scanned_parts *parts, const struct binding *binding,
                      uint64_t lines_before);

/* Gives every part a policy for each column, now that the last has brought its own. */
int scanned_parts_finish(struct scanned_parts *parts);
void scanned_parts_release(struct scanned_parts *parts);

/* The part that has a line, as cleaner_place counts them. NULL if there are no parts. */
const struct scanned_part *scanned_parts_find(const struct scanned_parts *parts, uint64_t place);

#endif
