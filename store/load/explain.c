#include "load/explain.h"

#include "load/bind/lacking.h"
#include <inttypes.h>

void explain_status(const struct load_state *load, struct table_txn *txn, const char *trips)
{
    const struct delivery *delivery = load->delivery;
    uint64_t status = txn->batch.meta.status;

    if (load->range.is_fix &&
        (status != STATUS_APPLIED || path_area(txn->batch.file) != AREA_FIXES))
        txn_note(txn, "it is a fix%s",
                 status == STATUS_APPLIED ? "" : ", and is approved by a move to fixes/");
    if (load->is_stale && load->range.is_fix != load->approved.meta.range.is_fix)
        txn_note(txn,
                 "batch %" PRIu64
                 " did not plan it as one, so nothing was applied; this is its new plan",
                 load->approved.meta.number);
    else if (load->is_stale)
        txn_note(txn,
                 "the %s has changed since batch %" PRIu64 " planned this file, so "
                 "nothing was applied; this is its new plan",
                 load->has_other_parts ? "directory" : "table", load->approved.meta.number);
    if (status == STATUS_HELD && load->cause.kind == ERROR_INPUT)
        txn_note(txn, "%s", load->cause.message);
    else if (status == STATUS_HELD && *trips)
        txn_note(txn, "%s", trips);
    else if (status == STATUS_PROPOSED && *trips)
        txn_note(txn, "delivered to staging/ it would be held: %s", trips);
    else if (status == STATUS_APPLIED && load->approved.meta.number)
        txn_note(txn, "approved, as planned in batch %" PRIu64, load->approved.meta.number);
    if (delivery->original)
        txn_note(txn, "batch %" PRIu64 "'s file, %s", delivery->original->number,
                 delivery->original->is_reread ? "reread" : "delivered again by an undo");
}

void explain_failure(struct load_state *load, struct table_txn *txn)
{
    struct error latest;

    /* Quarantined bytes may fail in another way as a file, which would hide the real cause. */
    error_save(&latest, EBADMSG);
    if (load->cause.kind == ERROR_NONE ||
        strcmp(error_cause(&load->cause), error_cause(&latest)) == 0)
        load->cause = latest;

    const bool is_in_part = load->scan && load->scan->range.parts && load->scan->path.size;
    error_in_file(
        error_restore(&load->cause),
        slice_escape(is_in_part ? load->scan->path : path_below_top(txn->batch.file)).string);
    txn_note(txn, "%s", error_message());
}

enum {
    RULES_SHOWN_MAX = 10
};

/* Names each column that the definition reads and the file lacks, and what that leaves out. */
static void explain_lacking(const struct binding *binding, struct buffer *notes)
{
    const struct schema *schema = binding->schema;
    struct buffer names = {0};
    struct buffer results = {0};

    for (size_t i = 0; i < schema->mapping_count; i++) {
        const size_t at =
            name_index_find(&binding->columns->names, slice_of(schema->mappings[i].target));

        if (at < binding->columns->count && !bound_column_is_given(&binding->bound[at]))
            lacking_list_name(&names, binding->header, slice_of(schema->mappings[i].source));
    }
    if (names.size)
        buffer_printf(buffer_start_clause(notes), "it lacks the mapped column %s",
                      buffer_string(&names));

    names.size = 0;
    for (size_t i = 0; i < binding->bound_count; i++) {
        const struct bound_column *column = &binding->bound[i];

        if (column->is_input && i != binding->marker && !bound_column_is_given(column))
            lacking_list_name(&names, binding->header, column->name);
        if (column->item && !column->is_input && !bound_column_is_given(column))
            lacking_list_name(&results, NULL, column->name);
    }
    if (names.size)
        buffer_printf(buffer_start_clause(notes),
                      "it lacks the column %s, which schema.sql reads%s%s", buffer_string(&names),
                      results.size ? ", and so gives no " : "", buffer_string(&results));
    buffer_release(&names);
    buffer_release(&results);
}

static void explain_violations(const struct file_scan *scan, struct table_txn *txn)
{
    const struct query *query = &scan->binding.schema->query;
    struct buffer text = {0};

    for (size_t i = 0, shown = 0; i < query->expectation_count && shown < RULES_SHOWN_MAX; i++) {
        /* Until a batch is applied, a rule that holds it is among its guards. */
        const bool is_guard = query->expectations[i].action == VIOLATION_HOLD &&
                              txn->batch.meta.status != STATUS_APPLIED;

        if (!scan->cleaner.violations[i].count || is_guard)
            continue;
        text.size = 0;
        expectations_describe(&scan->cleaner, i, &text);
        txn_note(txn, "%s", buffer_string(&text));
        shown++;
    }
    buffer_release(&text);
}

void explain_part(struct file_scan *scan)
{
    const struct binding *binding = &scan->binding;
    struct buffer notes = {0};

    if (scan->summary.data.lines_skipped)
        buffer_printf(buffer_start_clause(&notes), "skipped %" PRIu64 " line%s above the header",
                      scan->summary.data.lines_skipped,
                      scan->summary.data.lines_skipped == 1 ? "" : "s");
    if (scan->summary.footer_size)
        buffer_printf(buffer_start_clause(&notes), "skip_footer left out %.*s",
                      (int)scan->summary.footer.size, scan->summary.footer.data);
    if (scan->footer.size && binding->header->format != FORMAT_JSONL &&
        footer_starts_as_total(slice_of(scan->count.last_label)))
        buffer_printf(
            buffer_start_clause(&notes),
            "line %" PRIu64 " starts with \"%s\"; if it is a footer, set skip_footer = %" PRIu64
            ", undo this batch and deliver the file again",
            scan->count.last_whole_line, slice_escape(slice_of(scan->count.last_label)).string,
            scan->resolver.options.skip_footer + scan->footer.size);
    if (binding->shadowed.size)
        buffer_printf(buffer_start_clause(&notes),
                      "its own column \"%s\" is left out, since another is mapped to that name",
                      slice_escape(binding->shadowed).string);
    explain_lacking(binding, &notes);
    scan_note_of_part(scan, &notes, &scan->part_notes);
    buffer_release(&notes);
}

void explain_scan(struct file_scan *scan, struct table_txn *txn)
{
    const struct binding *binding = &scan->binding;
    const size_t old_count = txn->base->columns->count;
    uint64_t rejected = scan->rejects.count;

    if (scan->skipped)
        txn_note(txn, "skipped %" PRIu64 " row%s that had been applied before", scan->skipped,
                 scan->skipped == 1 ? "" : "s");
    if (binding->columns->count > old_count && txn->base->blocks) {
        size_t more = binding->columns->count - old_count - 1;

        txn_note(txn, more ? "new column \"%s\" and %zu more" : "new column \"%s\"",
                 slice_escape(binding->columns->items[old_count].name).string, more);
    }
    if (scan->grown_line)
        txn_note(txn,
                 "the last copy ended within line %" PRIu64
                 "; if that part was loaded as a row, undo that copy's batch to take it out",
                 scan->grown_line);
    explain_part(scan);
    if (scan->part_notes.size)
        txn_note(txn, "%s", buffer_string(&scan->part_notes));
    if (scan->parts.count)
        txn_note(txn, "%zu part%s", scan->parts.count, scan->parts.count == 1 ? "" : "s");
    if (scan->count.left_out)
        txn_note(txn, "WHERE left out %" PRIu64 " row%s", scan->count.left_out,
                 scan->count.left_out == 1 ? "" : "s");
    explain_violations(scan, txn);
    if (rejected)
        txn_note(txn, "%" PRIu64 " row%s rejected, %sat %.*s", rejected, rejected == 1 ? "" : "s",
                 rejected == 1 ? "" : "the first ", (int)scan->first_reject.size,
                 scan->first_reject.data);
}
