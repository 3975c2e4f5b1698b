/*
 * Reads what is intact in a damaged database, and changes nothing. A record is given only if its
 * checksum holds. LMDB counts its records, so if that many are found, none has gone unnoticed.
 */
#ifndef STORAGE_KV_SALVAGE_H
#define STORAGE_KV_SALVAGE_H

#include "storage/kv/gaps.h"
#include "storage/kv/kv.h"

struct salvage;

/*
 * Tells `report`, which may be NULL, of each damaged page. EBUSY if a process is writing.
 * `format` is what the format file says, or zeros; the root's key corrects it.
 */
int salvage_open(struct salvage **opened, int directory, struct kv_format *format,
                 void (*report)(void *context, const char *fault), void *context);
void salvage_close(struct salvage *salvage);

/* About how many records there are. */
uint64_t salvage_count(const struct salvage *salvage);

/* Visits the intact records in any order, with whole keys. Pointers are followed, so
 * the records of segments are left out. */
int salvage_visit(struct salvage *salvage, kv_visit_fn *visit, void *context);

/* After that, once `saved` has those: visits the records that only their mirrors still give. */
int salvage_visit_mirrored(struct salvage *salvage, struct kv *saved, kv_visit_fn *visit,
                           void *context);

/* After both: where records are lost, or may be. */
const struct gaps *salvage_gaps(const struct salvage *salvage);

/* Whether a whole commit, the newest, may have been lost. */
bool salvage_may_be_old(const struct salvage *salvage);

#endif
