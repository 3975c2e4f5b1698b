/*
 * The state of one repair. It first copies every intact record and blob file to the new store, and
 * then mends that copy. A table whose rows or plans are damaged is rebuilt from its batches' files
 * if it has them all. If not, it loses the damaged blocks, and its history up to the damage.
 */
#ifndef MAINTAIN_REPAIR_REPAIR_H
#define MAINTAIN_REPAIR_REPAIR_H

#include "maintain/job.h"
#include "storage/kv/gaps.h"

struct repair {
    struct job job;
    const struct gaps *gaps;
    struct store *store;            /* the new one */
    struct number_list bad_sources; /* sorted */
    uint64_t losses;
};

/* Both report a line about a table, or with NULL about the store. The second counts it as a loss.
 */
void repair_note(const struct repair *repair, const struct table *table, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void repair_lose(struct repair *repair, const struct table *table, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Whether records of a table in this keyspace may be lost. */
bool repair_has_gap(const struct repair *repair, enum keyspace space, uint64_t table);

/* Whether a source is missing, or cannot be read. */
bool repair_lacks_source(const struct repair *repair, uint64_t source);

#endif
