/*
 * What a snapshot replaces under `snapshot_by`: the regions that its rows mention. A region is one
 * combination of values in those columns, and is named by them as CSV.
 */
#ifndef LOAD_CLEAN_SCOPE_H
#define LOAD_CLEAN_SCOPE_H

#include <stdatomic.h>

#include "base/budget.h"
#include "load/bind/binding.h"

struct region {
    uint64_t name;    /* where in `texts` its name is, as a packed slice */
    uint64_t highest; /* likewise: the highest sequence that the file has in it */

    /* The merge counts these, on several threads. */
    atomic_uint_least32_t live;    /* its stored keys */
    atomic_uint_least32_t lacking; /* those of them that the file deletes by lacking them */
};

/* Start one as {0}. */
struct scope {
    struct budget *budget;
    size_t reserved;
    bool is_unlimited; /* the file has been applied before, and must be again */

    pthread_mutex_t lock; /* held while regions are added */
    struct buffer texts;
    struct region *regions;
    size_t count;
    size_t capacity;
    uint32_t *slots; /* a hash table of one more than each region's index */
    size_t slot_count;

    /* Set by scope_finish. The encoded starts of the keys that can be in a region, in order. */
    struct buffer start_bytes;
    struct slice *starts;

    _Atomic(struct region *)
        older; /* one whose stored rows have a higher sequence than the file's */
};

void scope_release(struct scope *scope);

/* Sets `name` to that of a clean row's region, or of a stored row's. */
void scope_name_values(const struct binding *binding, const struct slice *const *columns,
                       size_t row, struct buffer *name);
void scope_name_row(const struct binding *binding, struct slice text, struct buffer *name);

/* Hold `lock`. EBADMSG if the regions outgrow their share of the budget. */
int scope_mention(struct scope *scope, struct slice name, struct slice sequence);

/* Call it after the last row, and before those below. */
int scope_finish(struct scope *scope, const struct binding *binding);

/* Whether any key from `from` up to `to`, which is empty for no limit, can be in a region. */
bool scope_overlaps(const struct scope *scope, struct slice from, struct slice to);

/* NULL if the file does not mention it. */
struct region *scope_find(const struct scope *scope, struct slice name);

/* `at` is a region's `name` or `highest`. */
struct slice scope_text(const struct scope *scope, uint64_t at);

#endif
