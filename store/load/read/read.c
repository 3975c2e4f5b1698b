#include "load/read/read.h"

#include "base/hash.h"
#include "base/thresholds.h"
#include "format/edited_file.h"
#include "load/bind/lacking.h"
#include "load/clean/clean.h"
#include "load/read/occurrence.h"
#include "load/read/scan_workers.h"

/* A file is not large until it has this many bytes for each row of `thresholds.sample` too. */
enum {
    SAMPLE_ROW_SIZE = 256
};

/* Discards the records read so far, which turn out to have been applied before. */
static void start_over(struct file_scan *scan, uint64_t skipped)
{
    dedupe_release(&scan->dedupe);
    rejects_release(&scan->rejects);
    footer_watch_release(&scan->footer);
    scan->first_reject.size = 0;
    scan->count = (struct row_count){0};
    cleaner_forget_violations(&scan->cleaner);
    scan->skipped = max(scan->skipped, skipped);
}

/*
 * An append-only table recognises a resent file by a hash chained through its header and records.
 * Given the record that would be the last one applied, and the hash before it, this returns how
 * many records were applied before. If that record had no line end, it is new if it has grown.
 */
static uint64_t count_seen(struct file_scan *scan, const struct record *record, uint64_t before)
{
    const struct read_position *seen = &scan->seen;

    if (scan->position.fingerprint == seen->fingerprint)
        return seen->records;
    if (!seen->last_size || seen->last_size >= record->raw.size ||
        hash_slice((struct slice){record->raw.data, seen->last_size}, before) != seen->fingerprint)
        return 0;
    scan->grown_line = record->line;
    return seen->records - 1;
}

static int clean_unless_skipped(struct file_scan *scan, struct clean_request rows)
{
    const uint64_t first = scan->part_records + rows.first_number;
    const uint64_t first_kept = scan->records_before + scan->skipped + 1;
    int err = 0;

    if (first_kept > first)
        rows.from = min(first_kept - first, rows.to);
    if (rows.from && scan->binding.schema->has_occurrence) {
        scan->cleaner.file.only_counts = true;
        err = cleaner_run(&scan->cleaner,
                          &(struct clean_request){rows.batch, 0, rows.from, rows.first_number});
        scan->cleaner.file.only_counts = false;
    }
    if (!err)
        err = cleaner_run(&scan->cleaner, &rows);
    row_count_add(&scan->count, &scan->cleaner, &rows);
    return err;
}

static int take_batch(struct file_scan *scan, const struct record_batch *batch)
{
    struct clean_request rows = {batch, 0, batch->rows,
                                 scan->position.records - scan->part_records + 1};

    if (batch->is_erased) {
        scan->position.records += batch->rows;
        return 0;
    }
    for (size_t row = 0; row < batch->rows; row++) {
        uint64_t before = scan->position.fingerprint;

        scan_pass_record(scan, &batch->records[row]);
        if (scan->position.records != scan->seen.records || scan->binding.schema->key.count)
            continue;

        uint64_t seen = count_seen(scan, &batch->records[row], before);
        if (seen)
            start_over(scan, seen);
    }
    totals_add(&scan->totals, batch);
    return clean_unless_skipped(scan, rows);
}

/* Whether the file has turned out to be large, and it is known which of its rows are new. */
static bool has_sample(const struct file_scan *scan)
{
    return scan->count.events.rows >= thresholds.sample &&
           scan->count.events.bytes >= thresholds.sample * SAMPLE_ROW_SIZE &&
           scan->position.records >= scan->seen.records;
}

static int read_body(struct file_scan *scan, bool may_fork)
{
    for (;;) {
        const struct record_batch *batch;
        int err = reader_next_batch(scan->reader, &batch);

        if (err || !batch->rows)
            return err;
        err = take_batch(scan, batch);
        if (!err && !scan->is_large && has_sample(scan)) {
            scan->is_large = true;
            err = dedupe_partition_by_sample(&scan->dedupe);
        }
        if (!err && scan->is_large && may_fork && cleaner_can_fork(&scan->cleaner)) {
            may_fork = false;
            err = scan_workers_run(scan);
        }
        if (err)
            return err;
    }
}

/* Otherwise, rows that are appended one by one would each be silently dropped as the footer. */
static int check_not_all_footer(const struct file_scan *scan, const struct input_range *range)
{
    bool is_added =
        range->before.dialect || (scan->position.is_headless && scan->resolver.options.header);

    if (!is_added || scan->position.records > range->before.records || !scan->summary.footer_size)
        return 0;
    return error_set(EBADMSG, "skip_footer would leave out all that was appended; end each "
                              "append with a footer, or remove the option");
}

/* JSON may have a column only far down, and its deletes need not have it at all. */
static int check_where_had_columns(const struct file_scan *scan)
{
    const struct binding *binding = &scan->binding;
    const struct bound_column *lacking =
        binding_find_lacking(binding, binding->schema->query.where, false);

    return lacking ? refuse_lacking_input(&scan->resolver, lacking->name, (struct slice){0}) : 0;
}

static int start_cleaner(struct file_scan *scan, const struct scan_request *request)
{
    return scan_start_cleaner(
        scan, request, (struct clean_output){&scan->dedupe.sort_buffer, scan_keep_reject, scan});
}

/* Reads the file in hand, which may be one part of several, to its end. */
static int read_file(struct file_scan *scan, const struct scan_request *request, bool may_fork)
{
    const struct reader_summary *summary = &scan->summary;
    const uint64_t left_out = scan->count.left_out;

    int err = read_body(scan, may_fork);
    if (!err)
        err = scan->reader->methods->finish(scan->reader, &scan->summary);
    if (!err && scan->count.left_out > left_out)
        err = check_where_had_columns(scan);
    if (!err)
        err = totals_check(&scan->totals, scan->resolver.options.trailer, summary);
    if (!err)
        err = scan_finish_rejects(scan);
    if (!err)
        err = check_not_all_footer(scan, &request->range);
    if (!err && scan->range.parts)
        err = part_readings_add(&scan->part_readings, scan->cursor.index, scan->binding.header,
                                summary);
    if (err)
        return err;

    infer_report(&scan->cleaner.inference, &scan->binding);
    scan->position.lines = scan->part_lines + summary->lines;
    /* A header or a footer may be the line that lacks its end. */
    scan->position.last_size = summary->ended ? 0 : max(scan->position.last_size, 1);
    if (summary->unended_line.size)
        buffer_set(&scan->unended_record, summary->unended_line);
    if (scan->first_reject.failed || scan->cleaner.highest.failed || scan->unended_record.failed)
        return error_plain(ENOMEM);
    return 0;
}

static int move_to_next_part(struct file_scan *scan, const struct scan_request *request)
{
    const struct binding *binding = &scan->binding;
    struct cleaner_findings findings = {0};

    buffer_add_repeated(&scan->was_given, 0, binding->columns->count - scan->was_given.size);
    for (size_t i = 0; i < scan->was_given.size; i++)
        if (bound_column_is_given(&binding->bound[i]))
            scan->was_given.data[i] = true;

    int err = buffer_status(&scan->was_given);
    if (!err && request->leave_part)
        err = request->leave_part(request->context, scan);
    scan->count = (struct row_count){scan->count.rows, scan->count.left_out, scan->count.events};
    scan->summary = (struct reader_summary){0};
    cleaner_hand_over(&scan->cleaner, &findings);
    if (!err)
        err = scan_open_next_part(scan, request);
    if (!err)
        err = start_cleaner(scan, request);
    if (!err)
        err = cleaner_take_over(&scan->cleaner, &findings);
    cleaner_findings_release(&findings);
    return err;
}

int scan_check_regions(const struct file_scan *scan)
{
    return scan->range.lacks_regions && scan->binding.schema->snapshot_by.count
               ? error_set(EBADMSG, "only erased records named one of the regions that this "
                                    "snapshot replaced, so it would not delete the same rows")
               : 0;
}

static int read_once(struct file_scan **made, const struct scan_request *request, bool may_fork)
{
    int err = scan_open(made, request);
    if (err)
        return err;

    struct file_scan *scan = *made;
    const struct schema *schema = scan->binding.schema;
    const struct edited_log log =
        edits_read_log(buffer_slice(&scan->resolver.edits), scan->seen.fingerprint);

    if (scan->range.edits) {
        scan->skipped = max(scan->skipped, scan->seen.records ? log.skip : 0);
        scan->seen = (struct read_position){0};
    }
    err = scan_check_regions(scan);
    if (!err)
        err = scan_start_lookups(scan, request);
    if (!err)
        err = start_cleaner(scan, request);
    if (!err && schema->has_occurrence)
        err = occurrence_count_earlier(scan, request);
    for (bool has_next = true; !err && has_next;) {
        err = read_file(scan, request, may_fork);
        has_next = false;
        if (!err && scan->range.parts)
            err = part_cursor_has_next(&scan->cursor, &has_next);
        if (!err && has_next)
            err = move_to_next_part(scan, request);
    }
    if (scan->range.edits) {
        scan->position.last_size = log.last_size;
        scan->position.fingerprint =
            schema->key.count ? scan->position.fingerprint : log.fingerprint;
    }
    if (!err)
        err = scanned_parts_finish(&scan->parts);
    if (!err)
        err = scope_finish(&scan->scope, &scan->binding);
    if (!err)
        err = scan_workers_finish(scan);
    if (!err)
        err = dedupe_finish(&scan->dedupe);
    return err || !schema->has_occurrence ? err : occurrence_number(scan);
}

int scan_read(struct file_scan **made, const struct scan_request *request)
{
    struct scan_request again = *request;
    bool may_fork = !request->range.edits;

    for (;;) {
        int err = read_once(made, &again, may_fork);

        if (err == EBADMSG && scan_has_unexpected_parts(*made, request))
            again.range.parts = PARTS_OF_ARCHIVE;
        else if (err != ERESTART)
            return err;
        else if ((*made)->needs_one_thread)
            may_fork = false;
        else if (!again.finds_all_names)
            again.finds_all_names = true;
        else
            return error_set(EIO, "the file changed while it was read");
        trace_path("again");
        scan_destroy(*made);
        *made = NULL;
        err = request->input.seek(request->input.context, 0);
        if (err)
            return err;
    }
}
