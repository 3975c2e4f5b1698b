/* Decides what one key's winning row does to the table. Previews and loads share it. */
#ifndef LOAD_CLASSIFY_H
#define LOAD_CLASSIFY_H

#include "load/bind/binding.h"
#include "load/dedupe/sort_row.h"
#include "storage/table/plan.h"

/* A decision, and the rest of what apply needs to carry it out. */
struct verdict {
    bool is_decided;
    /* Only its action, line, duplicates, changed_columns, reason, changes_row and after are set. */
    struct decision decision;
    struct text sequence; /* what the key is to remember */
    struct row shown;     /* the stored row as views will show it: under the batch's own columns */
    bool is_absence;      /* a snapshot lacks the key */
    bool is_soft_deleted; /* the stored row is; only a snapshot says so */
};

/* Undecided. Member by member, since clearing the whole would cost a tenth of a large merge. */
static inline void verdict_init(struct verdict *verdict, const struct entry *stored)
{
    struct decision *decision = &verdict->decision;

    verdict->is_decided = verdict->is_absence = verdict->is_soft_deleted = decision->changes_row =
        false;
    verdict->sequence = stored->sequence;
    verdict->shown = stored->row;
    decision->line = decision->duplicates = 0;
    decision->changed_columns = decision->reason = decision->spelling = (struct text){0};
    decision->after = (struct row){0};
}

/* Room for a verdict's texts, which last until the next. Start one as {0}. */
struct verdict_room {
    struct buffer row;
    struct buffer changed_columns;
    struct buffer reason;
    struct plan_reader earlier_plan; /* for classify_again */
};

void verdict_room_release(struct verdict_room *room);

struct classifier {
    const struct binding *binding;
    uint64_t sequence_kinds;

    /* For classify_again: the table, and the batch that last delivered the file. */
    const struct table *table;
    uint64_t earlier;
};

/*
 * `stored` is all zeros but for its key if the table never saw the key. `winner` is NULL if a
 * snapshot lacks it. Fails only for want of memory.
 */
int classify(const struct classifier *classifier, const struct entry *stored,
             const struct staged_item *winner, struct verdict_room *room, struct verdict *verdict);

/*
 * The same for a file that an undo delivers again, after a column that it compared was dropped. The
 * table no longer has that column's values, so the file's earlier plan says whether they changed.
 * That decides only whether the row takes the values of columns that are not compared.
 */
int classify_again(const struct classifier *classifier, const struct entry *stored,
                   const struct staged_item *winner, struct verdict_room *room,
                   struct verdict *verdict);

/*
 * Whether a compared column differs between two rows of `layout`. If so, `room` has the updated
 * row, the columns and the reason. Without `treatments`, all columns are compared.
 */
bool rows_differ(const struct layout *layout, const enum treatment *treatments, struct text stored,
                 struct text incoming, struct verdict_room *room);

/* Makes the verdict an update to what rows_differ left in `room`. */
int verdict_update(struct verdict *verdict, const struct verdict_room *room, size_t columns,
                   struct text unseen);

#endif
