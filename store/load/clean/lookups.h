/*
 * Answers `c IN table` for one file, and keeps the answers, so that an undo which reads the file
 * again gets the same ones. Their metadata blob is a zstd frame with two bits, lowest first, for
 * each line of the input and in it each lookup: 0 if it was not asked, 1 for no and 3 for yes.
 */
#ifndef LOAD_CLEAN_LOOKUPS_H
#define LOAD_CLEAN_LOOKUPS_H

#include "load/clean/live_keys.h"

/* Start one as {0}. Any thread may ask. */
struct lookups {
    struct live_keys *tables; /* for each lookup */
    size_t count;
    uint64_t first_line;
    struct buffer earlier; /* the answers of the file's first delivery */

    pthread_mutex_t lock;
    struct buffer answers;
};

struct lookups_request {
    struct kv *kv;
    struct version *version;
    const struct query *query;
    uint64_t first_line;
    const struct reading *earlier; /* or NULL if the file has not been applied before */
};

/* EBADMSG if a table cannot be asked, unless the file was applied before. Release it in any case.
 */
int lookups_start(struct lookups *lookups, const struct lookups_request *request);
void lookups_release(struct lookups *lookups);

/* For a call of OP_IN_TABLE. `finder` is the calling thread's own for that lookup. */
int lookups_ask(struct lookups *lookups, struct finder *finder, const struct call *call,
                uint64_t line, bool *found);

/* Call it inside an update. */
int lookups_store(const struct lookups *lookups, struct kv *kv, uint64_t table, uint64_t *id);

#endif
