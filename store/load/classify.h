/* Decides what one key's winning row does to the table. Previews and loads share it. */
#ifndef LOAD_CLASSIFY_H
#define LOAD_CLASSIFY_H

#include "load/bind/binding.h"
#include "load/dedupe/combination.h"
#include "load/dedupe/sort_row.h"
#include "storage/table/plan.h"

/* A decision, and the rest of what apply needs to carry it out. */
struct merge_result {
    bool is_decided;
    /* Only its action, line, duplicates, changed_columns, reason, changes_row and after are set. */
    struct decision decision;
    struct slice sequence; /* the sequence to store for the key */
    struct row shown;      /* the stored row, under this batch's columns */
    bool is_absence;       /* a snapshot lacks the key */
    bool is_soft_deleted;  /* the stored row is soft-deleted; set only for a snapshot */
};

/* Starts undecided. Sets each member, since zeroing it all would cost a tenth of a large merge. */
static inline void merge_result_init(struct merge_result *result, const struct entry *stored)
{
    struct decision *decision = &result->decision;

    result->is_decided = result->is_absence = result->is_soft_deleted = decision->changes_row =
        false;
    result->sequence = stored->sequence;
    result->shown = stored->row;
    decision->line = decision->duplicates = 0;
    decision->changed_columns = decision->reason = decision->spelling = (struct slice){0};
    decision->after = (struct row){0};
}

/* Buffers that a result points into, until the next result reuses them. Start one as {0}. */
struct merge_room {
    struct buffer row;
    struct buffer changed_columns;
    struct buffer reason;
    struct plan_reader earlier_plan; /* for classify_again */

    struct sort_list rows; /* the merge sets this: all the rows that the winner was chosen from */
    struct combination combination;
    struct buffer combined;
    struct buffer sequences;
    struct buffer cells;
    struct buffer remembered;
    struct buffer erased; /* the sequence that an erased key had */
};

void merge_room_release(struct merge_room *room);

struct classifier {
    const struct binding *binding;
    uint64_t sequence_kinds;

    /* These are the binding's, unless the row is from an earlier part of the batch. */
    const enum update_policy *policies; /* for each of the binding's columns */
    size_t width;                       /* of the row's text */
    uint64_t lines_before;              /* in the parts before its own */

    /* For classify_again: the table, and the batch that last delivered the file. */
    struct kv *kv;
    uint64_t table;
    uint64_t earlier;
};

/*
 * Decides one key. If the table has never seen the key, `stored` is all zeros except for its key.
 * `winner` is NULL if a snapshot lacks the key. Fails only if memory runs out.
 */
int classify(const struct classifier *classifier, const struct entry *stored,
             const struct sort_item *winner, struct merge_room *room, struct merge_result *result);

/* Makes a result the insert of `text`, which has `width` fields. */
int classify_as_insert(const struct classifier *classifier, const struct sort_row *winner,
                       struct slice text, size_t width, struct merge_room *room,
                       struct decision *decision);

/*
 * The same as classify for a file that an undo delivers again, after a column that it compared was
 * dropped. The table no longer has that column's values, so the file's earlier plan says whether
 * they changed. That decides only whether the row takes the values of columns that are not
 * compared.
 */
int classify_again(const struct classifier *classifier, const struct entry *stored,
                   const struct sort_item *winner, struct merge_room *room,
                   struct merge_result *result);

/*
 * Whether a compared column differs between two rows of `columns`. If so, `room` gets the updated
 * row, the names of the changed columns and the reason. If `policies` is NULL, all are compared.
 */
bool rows_differ(const struct column_set *columns, const enum update_policy *policies,
                 struct slice stored, struct slice incoming, struct merge_room *room);

/* Makes the result an update to what rows_differ left in `room`. */
int merge_result_update(struct merge_result *result, const struct merge_room *room, size_t width,
                        struct slice hidden);

#endif
