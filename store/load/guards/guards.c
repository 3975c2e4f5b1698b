#include "load/guards/guards.h"

#include <inttypes.h>

#include "command/follow.h"
#include "load/clean/sequence.h"
#include "load/guards/cut.h"
#include "storage/table/meta_blob.h"

enum {
    ALWAYS_ALLOWED = 10 /* rows, while the definition sets no limit */
};

static struct buffer *trip(struct buffer *trips)
{
    if (trips->size)
        buffer_add_string(trips, "; ");
    return trips;
}

static bool passes(struct guard_limit limit, uint64_t part, uint64_t whole)
{
    return (limit.is_set || part > ALWAYS_ALLOWED) &&
           (double)part * 100 > limit.percent * (double)whole;
}

static void check_rejects(const struct intake *intake, struct buffer *trips)
{
    struct guard_limit limit = intake->binding.schema->max_reject;
    uint64_t rejected = intake->rejects.count;

    if (rejected && rejected == intake->count.rows)
        buffer_add_string(trip(trips), "all of its rows are rejected");
    else if (passes(limit, rejected, intake->count.rows))
        buffer_printf(trip(trips),
                      "%" PRIu64 " of %" PRIu64 " rows are rejected, over max_reject_percent = %g",
                      rejected, intake->count.rows, limit.percent);
}

static void check_renamed_marker(const struct version *base, const struct intake *intake,
                                 struct buffer *trips)
{
    const struct binding *binding = &intake->binding;
    const struct layout *seen = intake->event_layout;
    size_t seen_before = base->event_layout->count;

    if (!binding->schema->delete_column || binding->marker_field != NO_FIELD ||
        !habits_marker_was_seen(&version_state(base)->habits))
        return;

    /* A column that the table ignores is new only the first time. */
    const struct column *brought = NULL;
    if (binding->layout->count > binding->old_count)
        brought = &binding->layout->columns[binding->old_count];
    for (size_t i = seen_before; !brought && i < seen->count; i++)
        if (name_index_find(&intake->reading.index, seen->columns[i].name) == NAME_UNKNOWN)
            brought = &seen->columns[i];
    if (brought)
        buffer_printf(trip(trips),
                      "it lacks the delete column \"%s\" and brings the new column \"%s\"; if that "
                      "is a rename, add MAP_COLUMNS_BY_NAME to schema.sql",
                      text_show(text_of(binding->schema->delete_column)).string,
                      text_show(brought->name).string);
}

static void check_records(const struct version *base, const struct intake *intake,
                          struct buffer *trips)
{
    uint64_t last_footer_rows = habits_footer_rows(&version_state(base)->habits);

    if (intake->reading.request.continues && intake->footer_size &&
        intake->footer_rows < last_footer_rows && last_footer_rows != UINT64_MAX)
        buffer_add_string(
            trip(trips),
            "what skip_footer left out of the file before this append looked like a row, and this "
            "footer does not; if the file was cut there, send it whole again");
    if (intake->footer_rows > last_footer_rows)
        buffer_add_string(trip(trips),
                          "what skip_footer leaves out has as many fields as a row, and the last "
                          "file's footer had not; if the footer is missing, add it, or send the "
                          "whole file again");
    if (intake->count.hidden_rows_line)
        buffer_printf(trip(trips),
                      "the record at line %" PRIu64
                      " has a quoted value whose lines each look like a row; if "
                      "its quotes are stray ones, remove them or set quote = '', and otherwise "
                      "approve the file",
                      intake->count.hidden_rows_line);
}

/* An append to a snapshot delivers its whole file, which an undo does not change. */
static int check_undone_rows(const struct version *base, const struct delivery *delivery,
                             struct buffer *trips)
{
    const struct node_facts *file = &delivery->file.node.facts;
    uint64_t undone = 0;

    int err = delivery->absorbed ? undo_find_in_source(base->table, version_number(base),
                                                       file->source, file->size, &undone)
                                 : 0;
    if (undone)
        buffer_printf(trip(trips),
                      "the file still has the rows of batch %" PRIu64
                      ", which was undone; write it again without them",
                      undone);
    return err;
}

static int check_snapshot_columns(const struct version *base, const struct intake *intake,
                                  struct buffer *trips)
{
    const struct binding *binding = &intake->binding;
    const struct reading *reading = &intake->reading;
    struct csv_dialect last = {0};

    int err = document_get_dialect(base->table->db, base->table->id,
                                   version_state(base)->habits.snapshot_dialect, &last);
    for (size_t i = 0; i < binding->old_count && !err; i++) {
        const struct term *column = &reading->terms[i];
        bool had_it = false;

        if (cell_is_given(&binding->cells[i]) || i == binding->soft_column)
            continue;
        for (size_t field = 0; field < last.name_count && !had_it; field++) {
            size_t term = name_index_find(&reading->index, last.names[field]);

            had_it = term == i || (term == column->source && term != NAME_UNKNOWN);
        }
        if (had_it) {
            buffer_printf(trip(trips), "it lacks the column \"%s\", which the last snapshot had",
                          text_show(column->name).string);
            break;
        }
    }
    csv_dialect_release(&last);
    return err;
}

static int check_snapshot_age(const struct version *base, const struct intake *intake,
                              struct buffer *trips)
{
    const struct cleaner *cleaner = &intake->cleaner;
    struct text highest = buffer_text(&cleaner->highest);
    struct buffer last = {0};

    int err = document_get(base->table->db, base->table->id,
                           version_state(base)->habits.snapshot_highest, &last);
    if (!err && highest.size && text_compare(highest, buffer_text(&last)) < 0) {
        buffer_add_string(trip(trips), "its highest sequence, ");
        sequence_describe(&intake->binding, cleaner->sequence_kinds, highest, trips);
        buffer_add_string(trips, ", is below the last snapshot's, ");
        sequence_describe(&intake->binding, cleaner->sequence_kinds, buffer_text(&last), trips);
    }
    buffer_release(&last);
    return err;
}

int guards_check_file(const struct pending *pending, const struct attempt *attempt,
                      struct buffer *trips)
{
    const struct version *base = pending->base;
    const struct intake *intake = attempt->intake;
    const char *cut = NULL;

    int err = cut_find_cause(attempt, base, &cut);
    if (cut)
        buffer_add_string(trip(trips), cut);
    if (attempt->resumption.why_held[0])
        buffer_add_string(trip(trips), attempt->resumption.why_held);
    if (!attempt->delivery->is_stream)
        check_rejects(intake, trips);
    check_renamed_marker(base, intake, trips);
    check_records(base, intake, trips);
    if (!err && intake->binding.schema->snapshot)
        err = check_undone_rows(base, attempt->delivery, trips);
    if (err || !intake->binding.schema->snapshot || !version_state(base)->rows.rows)
        return err;

    if (!intake->count.rows)
        buffer_add_string(trip(trips), "the snapshot is empty, and would delete every row");
    err = check_snapshot_columns(base, intake, trips);
    return err ? err : check_snapshot_age(base, intake, trips);
}

void guards_check_plan(const struct pending *pending, struct buffer *trips)
{
    struct guard_limit limit = pending->definition->schema->max_delete;
    uint64_t lacking = pending->batch.facts.counts.snapshot_deletes;
    uint64_t live = version_state(pending->base)->rows.rows - pending->soft_deleted;

    if (passes(limit, lacking, live))
        buffer_printf(trip(trips),
                      "the snapshot lacks %" PRIu64 " of the table's %" PRIu64
                      " %skeys, over max_delete_percent = %g",
                      lacking, live, pending->soft_deleted ? "active " : "", limit.percent);
}
