/* How a file was read when it was first delivered, so that an undo can read it in the same way. */
#ifndef LOAD_BIND_ORIGINAL_H
#define LOAD_BIND_ORIGINAL_H

#include "storage/table/version.h"

/* Start one as {0}. */
struct original {
    uint64_t number;  /* the batch that first delivered the file */
    uint64_t latest;  /* and the one that last did */
    uint64_t read_as; /* see batch_read_as */
    struct reading reading;
    bool is_reread; /* it is to be read anew, under today's definition; only `number` is then set */

    /* The definition and columns just before batch `read_as`. */
    struct definition *definition;
    struct column_set *columns;

    struct projection to_now; /* maps the columns just after that batch to the current ones */
};

/* The same, or NULL if the file is not to be read as it was. */
static inline const struct original *original_to_follow(const struct original *original)
{
    return original && !original->is_reread ? original : NULL;
}

/* `delivery` must be in effect in `now`. Release `original` even if this fails. */
int original_load(struct original *original, struct kv *kv, const struct version *now,
                  const struct batch_meta *delivery);
void original_release(struct original *original);

#endif
