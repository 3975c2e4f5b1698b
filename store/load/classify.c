#include "load/classify.h"

#include <assert.h>
#include <errno.h>

#include "base/error.h"
#include "format/csv/writer.h"
#include "load/clean/sequence.h"
#include "storage/table/catalog.h"

enum {
    VALUE_SHOWN_MAX = 120,
    REASON_SIZE_MAX = 2000,
};

void verdict_room_release(struct verdict_room *room)
{
    buffer_release(&room->row);
    buffer_release(&room->changed_columns);
    buffer_release(&room->reason);
    plan_reader_release(&room->earlier_plan);
}

static void add_shown_field(struct buffer *reason, struct text field)
{
    size_t start = reason->size;

    if (!field.size)
        buffer_add_string(reason, "(empty)");
    csv_add_unquoted(reason, field);
    if (reason->size - start > VALUE_SHOWN_MAX) {
        reason->size =
            start + text_clip(text_after(buffer_text(reason), start), VALUE_SHOWN_MAX).size;
        buffer_add_string(reason, "...");
    }
}

static void note_change(struct verdict_room *room, struct text name, struct text old,
                        struct text new)
{
    bool is_first = room->changed_columns.size == 0;

    if (!is_first)
        buffer_add_char(&room->changed_columns, ';');
    buffer_add_text(&room->changed_columns, name);
    if (room->reason.size > REASON_SIZE_MAX)
        return;
    if (!is_first)
        buffer_add_string(&room->reason, "; ");
    buffer_add_text(&room->reason, name);
    buffer_add_string(&room->reason, ": ");
    add_shown_field(&room->reason, old);
    buffer_add_string(&room->reason, " -> ");
    add_shown_field(&room->reason, new);
    if (room->reason.size > REASON_SIZE_MAX)
        buffer_add_string(&room->reason, "; ...");
}

static OUT_OF_LINE bool fields_differ(const struct layout *layout, const enum treatment *treatments,
                                      struct text stored, struct text incoming,
                                      struct verdict_room *room)
{
    bool differ = false;

    room->row.size = room->changed_columns.size = room->reason.size = 0;
    for (size_t i = 0; i < layout->count; i++) {
        struct text equal = stored;

        i += csv_take_equal_fields(&stored, &incoming);
        equal.size -= stored.size;
        assert(i < layout->count);

        enum treatment treatment = treatments ? treatments[i] : TREATMENT_COMPARE;
        struct text old = csv_take_field(&stored);
        struct text new = csv_take_field(&incoming);

        buffer_add_text(&room->row, equal);
        buffer_add_text(&room->row, treatment == TREATMENT_KEEP ? old : new);
        if (i + 1 < layout->count)
            buffer_add_char(&room->row, ',');
        if (treatment == TREATMENT_COMPARE && !text_equal(old, new)) {
            differ = true;
            note_change(room, layout->columns[i].name, old, new);
        }
    }
    return differ;
}

bool rows_differ(const struct layout *layout, const enum treatment *treatments, struct text stored,
                 struct text incoming, struct verdict_room *room)
{
    return !text_equal(stored, incoming) &&
           fields_differ(layout, treatments, stored, incoming, room);
}

int verdict_update(struct verdict *verdict, const struct verdict_room *room, size_t columns,
                   struct text unseen)
{
    struct decision *decision = &verdict->decision;

    decision->action = ACTION_UPDATE;
    decision->changes_row = true;
    decision->changed_columns = buffer_text(&room->changed_columns);
    decision->reason = buffer_text(&room->reason);
    decision->after =
        (struct row){.fields = columns, .text = buffer_text(&room->row), .unseen = unseen};
    return room->row.failed || room->changed_columns.failed || room->reason.failed
               ? error_plain(ENOMEM)
               : 0;
}

static enum load_action choose_action(const struct binding *binding, const struct entry *stored,
                                      const struct staged_row *winner, struct verdict_room *room)
{
    if (text_compare(staged_sequence(winner), stored->sequence) < 0)
        return ACTION_LATE;
    if (winner->kind == STAGED_DELETE)
        return ACTION_DELETE_CANDIDATE;
    if (!row_is_live(&stored->row))
        return ACTION_INSERT;
    if (rows_differ(binding->layout, binding->treatments, stored->row.text, staged_text(winner),
                    room))
        return ACTION_UPDATE;
    return ACTION_UNCHANGED;
}

/* The row goes, if there is one; or with soft_delete stays, and has its flag cleared. */
static OUT_OF_LINE int decide_delete(const struct binding *binding, const struct row *stored,
                                     struct verdict_room *room, struct decision *decision)
{
    struct text rest = stored->text;

    decision->changes_row = row_is_live(stored);
    if (binding->soft_column == NO_FIELD)
        return 0;

    /* An undo may deliver a file again whose flag has been dropped since. */
    decision->changes_row &= binding->soft_column < binding->layout->count;
    if (!decision->changes_row)
        return 0;

    room->row.size = 0;
    for (size_t i = 0; i < binding->layout->count; i++) {
        struct text field = csv_take_field(&rest);

        if (i == binding->soft_column) {
            decision->changes_row = !text_equal(field, binding_soft_flag(binding, false));
            field = binding_soft_flag(binding, false);
        }
        if (i)
            buffer_add_char(&room->row, ',');
        buffer_add_text(&room->row, field);
    }
    decision->after = (struct row){.fields = binding->layout->count,
                                   .text = buffer_text(&room->row),
                                   .unseen = stored->unseen};
    return buffer_status(&room->row);
}

static OUT_OF_LINE int explain_late(const struct classifier *classifier, const struct entry *stored,
                                    const struct staged_row *winner, struct buffer *reason)
{
    reason->size = 0;
    buffer_add_string(reason, "its sequence ");
    sequence_describe(classifier->binding, classifier->sequence_kinds, staged_sequence(winner),
                      reason);
    buffer_add_string(reason, " is older than the remembered ");
    sequence_describe(classifier->binding, classifier->sequence_kinds, stored->sequence, reason);
    return buffer_status(reason);
}

/* The new row's key is spelled as the first of its duplicates had it. */
static OUT_OF_LINE int respell(const struct binding *binding, const struct staged_row *winner,
                               struct buffer *room, struct row *row)
{
    buffer_set(room, row->text);
    uuid_key_spell_row(&binding->uuids, text_after(staged_spelling(winner), sizeof(uint64_t)),
                       room);
    row->text = buffer_text(room);
    return buffer_status(room);
}

int classify(const struct classifier *classifier, const struct entry *stored,
             const struct staged_item *winner, struct verdict_room *room, struct verdict *verdict)
{
    const struct binding *binding = classifier->binding;
    struct decision *decision = &verdict->decision;
    int err = 0;

    if (binding->soft_column < binding->layout->count && binding->schema->snapshot)
        verdict->is_soft_deleted = text_equal(csv_field_at(stored->row.text, binding->soft_column),
                                              binding_soft_flag(binding, false));
    if (!winner) {
        decision->action = ACTION_DELETE_CANDIDATE;
        err = decide_delete(binding, &stored->row, room, decision);
        verdict->is_decided = verdict->is_absence = decision->changes_row;
        return err;
    }

    const struct staged_row *row = winner->row;
    if (row->kind == STAGED_PRESENCE)
        return 0;
    verdict->is_decided = true;
    decision->action = choose_action(binding, stored, row, room);
    decision->line = row->line;
    decision->duplicates = winner->duplicates;
    if (decision->action != ACTION_LATE)
        verdict->sequence = staged_sequence(row);

    switch (decision->action) {
    case ACTION_LATE:
        err = explain_late(classifier, stored, row, &room->reason);
        decision->reason = buffer_text(&room->reason);
        return err;
    case ACTION_DELETE_CANDIDATE:
        err = decide_delete(binding, &stored->row, room, decision);
        decision->reason =
            text_of(decision->changes_row ? "marked as deleted"
                                          : "marked as deleted, but there is no live row");
        return err;
    case ACTION_INSERT:
        decision->changes_row = true;
        decision->after = (struct row){.fields = binding->layout->count,
                                       .text = staged_text(row),
                                       .unseen = staged_unseen(row)};
        return row->has_spelling ? respell(binding, row, &room->row, &decision->after) : 0;
    case ACTION_UPDATE:
        return verdict_update(verdict, room, binding->layout->count, staged_unseen(row));
    default:
        return 0;
    }
}

/* Whether a list of names, joined by semicolons, has a compared column that has been dropped. */
static bool names_dropped_column(const struct binding *binding, struct text names)
{
    for (size_t i = binding->layout->count; i < binding->cell_count; i++) {
        const struct text name = binding->cells[i].name;

        if (binding->treatments[i] != TREATMENT_COMPARE)
            continue;
        for (size_t at = 0, end = name.size; end <= names.size; at++, end++)
            if ((at == 0 || names.data[at - 1] == ';') &&
                (end == names.size || names.data[end] == ';') &&
                text_equal((struct text){names.data + at, name.size}, name))
                return true;
    }
    return false;
}

int classify_again(const struct classifier *classifier, const struct entry *stored,
                   const struct staged_item *winner, struct verdict_room *room,
                   struct verdict *verdict)
{
    const struct binding *binding = classifier->binding;
    const struct table *table = classifier->table;
    const struct decision *earlier;

    int err = classify(classifier, stored, winner, room, verdict);
    if (err || !verdict->is_decided || verdict->decision.action != ACTION_UNCHANGED)
        return err;

    if (!room->earlier_plan.db)
        plan_reader_start(&room->earlier_plan, table->db, table->id, classifier->earlier);
    err = plan_reader_look_up(&room->earlier_plan, stored->key, &earlier);
    if (err || !earlier || earlier->action != ACTION_UPDATE ||
        !names_dropped_column(binding, earlier->changed_columns))
        return err;

    /* An equal row leaves the room as it was. */
    buffer_set(&room->row, stored->row.text);
    rows_differ(binding->layout, binding->treatments, stored->row.text, staged_text(winner->row),
                room);
    buffer_set(&room->changed_columns, earlier->changed_columns);
    buffer_set(&room->reason, text_of("it changed a column that has been dropped since"));
    return verdict_update(verdict, room, binding->layout->count, staged_unseen(winner->row));
}
