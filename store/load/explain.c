#include "load/explain.h"

#include <inttypes.h>

void explain_status(const struct load_state *load, struct table_txn *txn, const char *trips)
{
    const struct delivery *delivery = load->delivery;
    uint64_t status = txn->batch.meta.status;

    if (load->is_stale)
        txn_note(txn,
                 "the table has changed since batch %" PRIu64 " planned this file, so "
                 "nothing was applied; this is its new plan",
                 load->approved.meta.number);
    if (status == STATUS_HELD && load->cause.kind == ERROR_INPUT)
        txn_note(txn, "%s", load->cause.message);
    else if (status == STATUS_HELD && *trips)
        txn_note(txn, "%s", trips);
    else if (status == STATUS_PROPOSED && *trips)
        txn_note(txn, "delivered to staging/ it would be held: %s", trips);
    else if (status == STATUS_APPLIED && load->approved.meta.number)
        txn_note(txn, "approved, as planned in batch %" PRIu64, load->approved.meta.number);
    if (delivery->original)
        txn_note(txn, "batch %" PRIu64 "'s file, delivered again by an undo",
                 delivery->original->number);
}

void explain_failure(struct load_state *load, struct table_txn *txn)
{
    struct error latest;

    /* Quarantined bytes may fail in another way as a file, which would hide the real cause. */
    error_save(&latest, EBADMSG);
    if (load->cause.kind == ERROR_NONE ||
        strcmp(error_cause(&load->cause), error_cause(&latest)) == 0)
        load->cause = latest;
    error_in_file(error_restore(&load->cause),
                  slice_escape(path_below_top(txn->batch.file)).string);
    txn_note(txn, "%s", error_message());
}

void explain_scan(const struct file_scan *scan, struct table_txn *txn)
{
    const struct binding *binding = &scan->binding;
    uint64_t rejected = scan->rejects.count;

    if (scan->summary.data.lines_skipped)
        txn_note(txn, "skipped %" PRIu64 " line%s above the header",
                 scan->summary.data.lines_skipped,
                 scan->summary.data.lines_skipped == 1 ? "" : "s");
    if (scan->skipped)
        txn_note(txn, "skipped %" PRIu64 " row%s that had been applied before", scan->skipped,
                 scan->skipped == 1 ? "" : "s");
    if (binding->columns->count > binding->old_count && txn->base->blocks) {
        size_t more = binding->columns->count - binding->old_count - 1;

        txn_note(txn, more ? "new column \"%s\" and %zu more" : "new column \"%s\"",
                 slice_escape(binding->columns->items[binding->old_count].name).string, more);
    }
    if (scan->grown_line)
        txn_note(txn,
                 "the last copy ended within line %" PRIu64
                 "; if that part was loaded as a row, undo that copy's batch to take it out",
                 scan->grown_line);
    if (scan->summary.footer_size)
        txn_note(txn, "skip_footer left out %.*s", (int)scan->summary.footer.size,
                 scan->summary.footer.data);
    if (scan->footer.size && binding->header->format != FORMAT_JSONL &&
        footer_starts_as_total(slice_of(scan->count.last_label)))
        txn_note(txn,
                 "line %" PRIu64
                 " starts with \"%s\"; if it is a footer, set skip_footer = %" PRIu64
                 ", undo this batch and deliver the file again",
                 scan->count.last_whole_line, slice_escape(slice_of(scan->count.last_label)).string,
                 scan->resolver.options.skip_footer + scan->footer.size);
    if (binding->shadowed.size)
        txn_note(txn, "its own column \"%s\" is left out, since another is mapped to that name",
                 slice_escape(binding->shadowed).string);
    if (rejected)
        txn_note(txn, "%" PRIu64 " row%s rejected, %sat %.*s", rejected, rejected == 1 ? "" : "s",
                 rejected == 1 ? "" : "the first ", (int)scan->first_reject.size,
                 scan->first_reject.data);
}
