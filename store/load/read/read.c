#include "load/read/read.h"

#include <errno.h>
#include <inttypes.h>

#include "base/hash.h"
#include "load/clean/clean.h"
#include "load/read/scan_workers.h"

/* A file counts as large once both of these have been read. Those rows are its sample. */
enum {
    SAMPLE_BYTES = 1 << 20,
    SAMPLE_ROWS = 4096,
};

enum {
    FOOTER_RECORDS_QUOTED = 3
};

static int take_record(struct file_scan *scan, const struct csv_record *record)
{
    int err = cleaner_take(&scan->cleaner, record, scan->position.records);
    const struct reject *reject = &scan->cleaner.reject;

    row_count_add(&scan->count, &scan->cleaner);
    return !err && reject->error ? scan_keep_reject(scan, reject) : err;
}

/* Discards the records read so far, which turn out to have been applied before. */
static void start_over(struct file_scan *scan, uint64_t skipped)
{
    dedupe_release(&scan->dedupe);
    rejects_release(&scan->rejects);
    scan->cleaner.ordinal = version_state(scan->version)->next_ordinal;
    scan->first_reject.size = 0;
    scan->count = (struct row_count){0};
    scan->skipped = max(scan->skipped, skipped);
}

/*
 * An append-only table recognises a resent file by a hash chained through its header and records.
 * If the last record applied had no line end, it may have been cut short, and is new if it grew.
 */
static void update_fingerprint(struct file_scan *scan, const struct csv_record *record)
{
    struct read_position *position = &scan->position;
    const struct read_position *seen = &scan->seen;
    uint64_t before = position->fingerprint;

    position->fingerprint = hash_slice(record->raw, before);
    if (position->records != seen->records)
        return;
    if (position->fingerprint == seen->fingerprint) {
        start_over(scan, position->records);
    } else if (seen->last_size && seen->last_size < record->raw.size &&
               hash_slice((struct slice){record->raw.data, seen->last_size}, before) ==
                   seen->fingerprint) {
        start_over(scan, position->records - 1);
        scan->grown_line = record->line;
    }
}

/* Reads on this thread, to the end of the file or until the optional `is_enough` returns true. */
static int read_records(struct file_scan *scan, const struct input_range *range,
                        bool (*is_enough)(const struct row_count *count))
{
    struct read_position *position = &scan->position;
    bool is_append_only = scan->binding.schema->key.count == 0;

    while (!is_enough || !is_enough(&scan->count)) {
        const struct csv_record *record;
        int err = csv_reader_next(scan->resolver.reader, &record);

        if (err || !record)
            return err;
        if (!record->ended) {
            buffer_set(&scan->unended_record, record->raw);
            scan->before_unended = *position;
            scan->before_unended.lines = record->line - 1;
        }
        position->records++;
        position->last_size = record->ended ? 0 : record->raw.size;
        if (is_append_only)
            update_fingerprint(scan, record);
        if (position->records - range->before.records > scan->skipped)
            err = take_record(scan, record);
        if (err)
            return err;
    }
    return 0;
}

static bool is_sample(const struct row_count *count)
{
    return count->rows >= SAMPLE_ROWS && count->events.bytes >= SAMPLE_BYTES;
}

static int read_body(struct file_scan *scan, const struct input_range *range)
{
    scan->skipped = range->skip;

    int err = read_records(scan, range, is_sample);
    if (err || !is_sample(&scan->count))
        return err;
    err = dedupe_expect_many(&scan->dedupe);
    if (!err && cleaner_can_fork(&scan->cleaner))
        err = scan_workers_run(scan);
    return err ? err : read_records(scan, range, NULL);
}

/* Otherwise, rows that are appended one by one would each be silently dropped as the footer. */
static int check_not_all_footer(const struct file_scan *scan, const struct input_range *range)
{
    const struct csv_reader *reader = scan->resolver.reader;
    bool is_added =
        range->before.dialect || (scan->position.is_headless && scan->binding.schema->csv.header);

    if (!is_added || scan->position.records > range->before.records ||
        !csv_reader_summary(reader).footer_size)
        return 0;
    return error_set(EBADMSG, "skip_footer would leave out all that was appended; end each "
                              "append with a footer, or remove the option");
}

static int read_footer(struct file_scan *scan)
{
    for (uint64_t i = 0; i < scan->footer_size; i++) {
        const struct csv_record *record;
        int err = csv_reader_next_footer(scan->resolver.reader, &record);

        if (err || !record)
            return err;
        if (!record->ended)
            buffer_set(&scan->unended_record, record->raw);
        scan->footer_rows += csv_record_fits(record, scan->binding.header);
        if (i < FOOTER_RECORDS_QUOTED)
            buffer_printf(&scan->footer, "%s\"%s\"", i ? ", " : "",
                          slice_escape(record->raw).string);
    }
    if (scan->footer_size > FOOTER_RECORDS_QUOTED)
        buffer_printf(&scan->footer, " and %" PRIu64 " more",
                      scan->footer_size - FOOTER_RECORDS_QUOTED);
    return buffer_status(&scan->footer);
}

int scan_read(struct file_scan **made, const struct scan_request *request)
{
    int err = scan_open(made, request);
    if (err)
        return err;

    struct file_scan *scan = *made;
    struct cleaning cleaning = {
        .kv = request->kv,
        .binding = &scan->binding,
        .version = scan->version,
        .file_name = request->path,
        .commit_time = clock_format(request->range.time),
        .event_time = clock_format(request->range.first_time),
    };

    err = cleaner_start(&scan->cleaner, &cleaning, &scan->dedupe.sort_buffer);
    if (!err)
        err = read_body(scan, &request->range);
    if (!err)
        err = check_not_all_footer(scan, &request->range);
    if (err)
        return err;

    infer_report(&scan->cleaner.inference, &scan->binding);

    struct csv_summary summary = csv_reader_summary(scan->resolver.reader);
    scan->position.lines = summary.lines;
    scan->footer_size = summary.footer_size;
    scan->lines_skipped = summary.lines_skipped;
    /* A header or a footer may be the line that lacks its end. */
    scan->position.last_size = summary.ended ? 0 : max(scan->position.last_size, 1);
    err = read_footer(scan);
    if (!err &&
        (scan->first_reject.failed || scan->cleaner.highest.failed || scan->unended_record.failed))
        err = error_plain(ENOMEM);
    return err ? err : dedupe_finish(&scan->dedupe);
}
