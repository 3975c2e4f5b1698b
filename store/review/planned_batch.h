/* Reads a plan together with the rows before and after each change, whether it is applied or not.
 */
#ifndef REVIEW_PLANNED_BATCH_H
#define REVIEW_PLANNED_BATCH_H

#include "storage/table/history_cursor.h"

struct planned_batch {
    struct kv *kv;
    const struct version *version; /* it must outlive this */
    struct batch_meta meta;
    struct definition *definition;
    struct column_set *columns; /* of the rows that it gives */
    size_t key_columns[SCHEMA_KEY_COLUMNS_MAX];
    struct plan_reader plan;
    struct history_cursor history;
};

/* False also for one that was not applied, and was planned in a store of format 1 or 2. */
bool batch_has_planned_rows(const struct batch_meta *meta);

/* For a recorded batch of which that is true. Release it even if this fails. */
int planned_batch_open(struct planned_batch *planned, const struct version *version,
                       const struct batch_meta *meta);

/* For a delivery that is not recorded yet. Its inserted rows must be in its plan. */
void planned_batch_init(struct planned_batch *planned, struct kv *kv, const struct version *version,
                        const struct batch_meta *meta, struct definition *definition,
                        struct column_set *columns);
void planned_batch_release(struct planned_batch *planned);

/* Return KV_STOP to end the walk with no error. */
typedef int change_fn(void *context, const struct decision *decision);

/* Visits the decisions that change a row, in key order. */
int planned_batch_walk(struct planned_batch *planned, change_fn *visit, void *context);

/* For such a decision. The rows are valid until the next call, and may need padding. */
int planned_batch_rows(struct planned_batch *planned, const struct decision *decision,
                       struct row *before, struct row *after);

/* Adds its key as CSV, with a comma after each part. */
void planned_batch_add_key(const struct planned_batch *planned, const struct decision *decision,
                           struct buffer *out);

/* One column of a change. The values are fields of CSV. */
struct difference {
    size_t column;
    struct slice before;
    struct slice after;
};

/* Walks the columns in which two rows differ. Set the two texts, and zero the rest. */
struct differences {
    struct slice before;
    struct slice after;
    size_t column;
};

bool differences_next(struct differences *rest, struct difference *difference);

/* The same, but only those that diff.csv shows. `names` starts as the decision's changed_columns.
 */
bool planned_batch_next_shown(const struct planned_batch *planned, const struct decision *decision,
                              struct differences *rest, struct slice *names,
                              struct difference *difference);

bool planned_batch_is_key(const struct planned_batch *planned, size_t column);

#endif
