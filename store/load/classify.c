#include "load/classify.h"

#include <assert.h>
#include <errno.h>

#include "base/error.h"
#include "format/csv/writer.h"
#include "load/clean/sequence.h"
#include "review/excerpt.h"
#include "storage/table/catalog.h"
#include "storage/table/remembered.h"

enum {
    VALUE_SHOWN_MAX = 120,
    REASON_SIZE_MAX = 2000,
};

void merge_room_release(struct merge_room *room)
{
    buffer_release(&room->row);
    buffer_release(&room->changed_columns);
    buffer_release(&room->reason);
    plan_reader_release(&room->earlier_plan);
    combination_release(&room->combination);
    buffer_release(&room->combined);
    buffer_release(&room->sequences);
    buffer_release(&room->cells);
    buffer_release(&room->remembered);
    buffer_release(&room->erased);
}

static void note_change(struct merge_room *room, struct slice name, struct slice old,
                        struct slice new)
{
    bool is_first = room->changed_columns.size == 0;

    if (!is_first)
        buffer_add_char(&room->changed_columns, ';');
    buffer_add_slice(&room->changed_columns, name);
    if (room->reason.size > REASON_SIZE_MAX)
        return;
    if (!is_first)
        buffer_add_string(&room->reason, "; ");
    buffer_add_slice(&room->reason, name);
    buffer_add_string(&room->reason, ": ");
    excerpt_add_change(&room->reason, old, new, VALUE_SHOWN_MAX);
    if (room->reason.size > REASON_SIZE_MAX)
        buffer_add_string(&room->reason, "; ...");
}

static NOINLINE bool fields_differ(const struct column_set *columns,
                                   const enum update_policy *policies, struct slice stored,
                                   struct slice incoming, struct merge_room *room)
{
    bool differ = false;

    room->row.size = room->changed_columns.size = room->reason.size = 0;
    for (size_t i = 0; i < columns->count; i++) {
        struct slice equal = stored;

        i += csv_take_equal_fields(&stored, &incoming);
        equal.size -= stored.size;
        assert(i < columns->count);

        enum update_policy policy = policies ? policies[i] : POLICY_COMPARE;
        struct slice old = csv_take_field(&stored);
        struct slice new = csv_take_field(&incoming);

        buffer_add_slice(&room->row, equal);
        buffer_add_slice(&room->row, policy == POLICY_KEEP ? old : new);
        if (i + 1 < columns->count)
            buffer_add_char(&room->row, ',');
        if (policy == POLICY_COMPARE && !slice_equal(old, new)) {
            differ = true;
            note_change(room, columns->items[i].name, old, new);
        }
    }
    return differ;
}

bool rows_differ(const struct column_set *columns, const enum update_policy *policies,
                 struct slice stored, struct slice incoming, struct merge_room *room)
{
    return !slice_equal(stored, incoming) &&
           fields_differ(columns, policies, stored, incoming, room);
}

int merge_result_update(struct merge_result *result, const struct merge_room *room, size_t width,
                        struct slice hidden)
{
    struct decision *decision = &result->decision;

    decision->action = ACTION_UPDATE;
    decision->changes_row = true;
    decision->changed_columns = buffer_slice(&room->changed_columns);
    decision->reason = buffer_slice(&room->reason);
    decision->after =
        (struct row){.fields = width, .text = buffer_slice(&room->row), .hidden = hidden};
    return room->row.failed || room->changed_columns.failed || room->reason.failed
               ? error_plain(ENOMEM)
               : 0;
}

static enum load_action choose_action(const struct classifier *classifier,
                                      const struct entry *stored, const struct sort_row *winner,
                                      struct merge_room *room)
{
    if (slice_compare(sort_row_sequence(winner), stored->sequence) < 0 &&
        slice_compare(sort_row_sequence(winner), remembered_sequence(stored->sequence)) < 0)
        return ACTION_LATE;
    if (winner->kind == SORT_ROW_DELETE)
        return ACTION_DELETE_CANDIDATE;
    if (!row_is_live(&stored->row))
        return ACTION_INSERT;
    if (rows_differ(classifier->binding->columns, classifier->policies, stored->row.text,
                    sort_row_text(winner), room))
        return ACTION_UPDATE;
    return ACTION_UNCHANGED;
}

/* Deletes the row, if there is one. With soft_delete, keeps it and clears its flag instead. */
static NOINLINE int decide_delete(const struct binding *binding, const struct row *stored,
                                  struct merge_room *room, struct decision *decision)
{
    struct slice rest = stored->text;

    decision->changes_row = row_is_live(stored);
    if (binding->soft_column == NO_FIELD)
        return 0;

    /* An undo may replay a file whose soft_delete column has been dropped since. */
    decision->changes_row &= binding->soft_column < binding->columns->count;
    if (!decision->changes_row)
        return 0;

    room->row.size = 0;
    for (size_t i = 0; i < binding->columns->count; i++) {
        struct slice field = csv_take_field(&rest);

        if (i == binding->soft_column) {
            decision->changes_row = !slice_equal(field, binding_soft_flag(binding, false));
            field = binding_soft_flag(binding, false);
        }
        if (i)
            buffer_add_char(&room->row, ',');
        buffer_add_slice(&room->row, field);
    }
    decision->after = (struct row){.fields = binding->columns->count,
                                   .text = buffer_slice(&room->row),
                                   .hidden = stored->hidden};
    return buffer_status(&room->row);
}

static NOINLINE int explain_late(const struct classifier *classifier, const struct entry *stored,
                                 const struct sort_row *winner, struct buffer *reason)
{
    reason->size = 0;
    buffer_add_string(reason, "its sequence ");
    sequence_describe(classifier->binding, classifier->sequence_kinds, sort_row_sequence(winner),
                      reason);
    buffer_add_string(reason, " is older than the remembered ");
    sequence_describe(classifier->binding, classifier->sequence_kinds,
                      remembered_sequence(stored->sequence), reason);
    return buffer_status(reason);
}

/* Spells a new row's UUID key as it was on the first line that has that key. */
static NOINLINE int respell(const struct binding *binding, const struct sort_row *winner,
                            struct buffer *room, struct row *row)
{
    buffer_set(room, row->text);
    uuid_key_spell_row(&binding->uuids, slice_after(sort_row_spelling(winner), sizeof(uint64_t)),
                       room);
    row->text = buffer_slice(room);
    return buffer_status(room);
}

int classify_as_insert(const struct classifier *classifier, const struct sort_row *winner,
                       struct slice text, size_t width, struct merge_room *room,
                       struct decision *decision)
{
    decision->action = ACTION_INSERT;
    decision->changes_row = true;
    decision->after =
        (struct row){.fields = width, .text = text, .hidden = sort_row_hidden(winner)};
    return winner->has_spelling ? respell(classifier->binding, winner, &room->row, &decision->after)
                                : 0;
}

int classify(const struct classifier *classifier, const struct entry *stored,
             const struct sort_item *winner, struct merge_room *room, struct merge_result *result)
{
    const struct binding *binding = classifier->binding;
    struct decision *decision = &result->decision;
    int err = 0;

    if (binding->soft_column < binding->columns->count && binding->schema->snapshot)
        result->is_soft_deleted = slice_equal(csv_field_at(stored->row.text, binding->soft_column),
                                              binding_soft_flag(binding, false));
    if (!winner) {
        decision->action = ACTION_DELETE_CANDIDATE;
        err = decide_delete(binding, &stored->row, room, decision);
        result->is_decided = result->is_absence = decision->changes_row;
        return err;
    }

    const struct sort_row *row = winner->row;
    if (row->kind == SORT_ROW_PRESENCE)
        return 0;
    result->is_decided = true;
    decision->action = choose_action(classifier, stored, row, room);
    decision->line = row->line - classifier->lines_before;
    decision->duplicates = winner->duplicates;
    if (decision->action != ACTION_LATE)
        result->sequence = sort_row_sequence(row);

    switch (decision->action) {
    case ACTION_LATE:
        err = explain_late(classifier, stored, row, &room->reason);
        decision->reason = buffer_slice(&room->reason);
        return err;
    case ACTION_DELETE_CANDIDATE:
        err = decide_delete(binding, &stored->row, room, decision);
        decision->reason =
            slice_of(decision->changes_row ? "marked as deleted"
                                           : "marked as deleted, but there is no live row");
        return err;
    case ACTION_INSERT:
        return classify_as_insert(classifier, row, sort_row_text(row), classifier->width, room,
                                  decision);
    case ACTION_UPDATE:
        return merge_result_update(result, room, binding->columns->count, sort_row_hidden(row));
    default:
        return 0;
    }
}

/* Whether `names`, joined by semicolons, includes a compared column that has been dropped. */
static bool names_dropped_column(const struct binding *binding, struct slice names)
{
    for (size_t i = binding->columns->count; i < binding->bound_count; i++)
        if (binding->policies[i] == POLICY_COMPARE &&
            changed_columns_take(&names, binding->bound[i].name))
            return true;
    return false;
}

int classify_again(const struct classifier *classifier, const struct entry *stored,
                   const struct sort_item *winner, struct merge_room *room,
                   struct merge_result *result)
{
    const struct binding *binding = classifier->binding;
    const struct decision *earlier;

    int err = classify(classifier, stored, winner, room, result);
    if (err || !result->is_decided || result->decision.action != ACTION_UNCHANGED)
        return err;

    if (!room->earlier_plan.kv)
        plan_reader_start(&room->earlier_plan, classifier->kv, classifier->table,
                          classifier->earlier);
    err = plan_reader_look_up(&room->earlier_plan, stored->key, &earlier);
    if (err || !earlier || earlier->action != ACTION_UPDATE ||
        !names_dropped_column(binding, earlier->changed_columns))
        return err;

    /* rows_differ does not write to `room` if the rows are equal, so set the row first. */
    buffer_set(&room->row, stored->row.text);
    rows_differ(binding->columns, classifier->policies, stored->row.text,
                sort_row_text(winner->row), room);
    buffer_set(&room->changed_columns, earlier->changed_columns);
    buffer_set(&room->reason, slice_of("it changed a column that has been dropped since"));
    return merge_result_update(result, room, binding->columns->count, sort_row_hidden(winner->row));
}
