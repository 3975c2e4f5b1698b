/*
 * The live keys of one version of a table, which `IN` asks about. A few questions are answered from
 * the table's blocks. After many, the keys are read into memory, if the budget has room for them.
 */
#ifndef LOAD_CLEAN_LIVE_KEYS_H
#define LOAD_CLEAN_LIVE_KEYS_H

#include "base/numbers.h"
#include "expr/call.h"
#include "storage/table/uuid_key.h"
#include "storage/table/version.h"

/* Start one as {0}. Any thread may ask. */
struct live_keys {
    struct kv *kv;
    struct version *version; /* NULL unless it is open */
    struct uuid_key uuids;
    size_t soft_column;

    atomic_size_t questions;
    atomic_bool is_in_memory;
    struct buffer keys;      /* in order, one after another */
    struct number_list ends; /* of each */
    size_t reserved;         /* of the budget */
};

/* EBADMSG, with the cause, unless the schema has the key that a lookup asks for. */
int lookup_check(const struct lookup *lookup, const struct schema *schema);

/*
 * Opens the table that a lookup names: as it is now, or as `own` if it is that table. EBADMSG if
 * there is no such table, or lookup_check refuses it.
 */
int live_keys_open(struct live_keys *keys, struct kv *kv, struct version *own,
                   const struct lookup *lookup);
void live_keys_release(struct live_keys *keys);

/* The call's arguments are the key's parts, as text. `finder` is the calling thread's own. */
int live_keys_find(struct live_keys *keys, struct finder *finder, const struct call *call,
                   bool *found);

#endif
