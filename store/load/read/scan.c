#include "load/read/scan.h"

#include <errno.h>
#include <inttypes.h>

#include "base/hash.h"
#include "base/memory.h"
#include "load/read/scan_workers.h"

/* A file is taken to be large once so much of it has been read. */
enum {
    SAMPLE_BYTES = 1 << 20,
    SAMPLE_ROWS = 4096,
};

enum {
    FOOTER_RECORDS_QUOTED = 3
};

static int merge_event_names(struct intake *intake)
{
    const struct csv_dialect *header = intake->binding.header;
    size_t *positions = memory_zeroed(header->name_count, sizeof *positions);
    int err =
        positions ? layout_copy(intake->version->event_layout, &intake->event_layout) : ENOMEM;

    if (!err)
        err = layout_merge(intake->event_layout, header->names, header->name_count, positions);
    memory_free(positions);
    return err;
}

static int read_header(struct intake *intake, const struct intake_request *request)
{
    const struct version *version = intake->version;
    const struct original *original = request->original;
    struct reading_request opening = {
        .db = version->table->db,
        .table = version->table->id,
        .definition = original ? original->definition : version->definition,
        .layout = original ? original->layout : version->layout,
        .cargo = &request->cargo,
        .input = request->input,
    };

    if (!version->definition)
        return error_set(EBADMSG, "the table has no definition yet; write one, such as: echo "
                                  "'PRIMARY KEY id' > schema.sql");
    int err = reading_open(&intake->reading, &opening);
    if (err)
        return err;

    const struct csv_dialect *header = csv_reader_dialect(intake->reading.reader);
    if (header->name_count == 0)
        return error_set(EBADMSG, "the file has only blank lines%s; it needs at least a header",
                         opening.definition->schema->csv.skip_lines
                             ? " after those that skip_lines passes"
                             : "");
    if (!request->cargo.before.dialect) {
        intake->progress.is_headless = csv_reader_header_line(intake->reading.reader) == 0;
        intake->progress.fingerprint = intake->progress.is_headless;
        for (size_t i = 0; i < header->name_count; i++)
            intake->progress.fingerprint =
                hash_text(header->names[i], intake->progress.fingerprint);
    }
    err = binding_init(&intake->binding, &intake->reading, opening.definition, opening.layout);
    if (!err && original)
        err = binding_project(&intake->binding, version->layout, &original->to_now);
    if (err)
        return err;
    binding_collate(&intake->binding, version->definition, version->tree != NULL);
    return merge_event_names(intake);
}

int intake_keep_reject(struct intake *intake, const struct reject *reject)
{
    struct buffer *first = &intake->first_reject;

    if (intake->rejects.count == 0) {
        buffer_printf(first, "line %" PRIu64 ": ", reject->line);
        if (reject->column.size)
            buffer_printf(first, "%s: ", text_show(reject->column).string);
        buffer_add_text(first, reject->message);
    }
    return rejects_add(&intake->rejects, reject);
}

static int take_record(struct intake *intake, const struct csv_record *record)
{
    int err = cleaner_take(&intake->cleaner, record, intake->progress.records);
    const struct reject *reject = &intake->cleaner.reject;

    row_count_add(&intake->count, &intake->cleaner);
    return !err && reject->error ? intake_keep_reject(intake, reject) : err;
}

/* The records so far turn out to have been applied before. */
static void start_over(struct intake *intake, uint64_t skipped)
{
    dedupe_release(&intake->dedupe);
    rejects_release(&intake->rejects);
    intake->cleaner.ordinal = version_state(intake->version)->next_ordinal;
    intake->first_reject.size = 0;
    intake->count = (struct row_count){0};
    intake->skipped = larger(intake->skipped, skipped);
}

/*
 * An append-only table knows a retry by a hash chained through the header and the records. If the
 * last record applied had no line end, it may have been cut short, and is new if it has grown.
 */
static void follow_fingerprint(struct intake *intake, const struct csv_record *record)
{
    struct progress *progress = &intake->progress;
    const struct progress *seen = &intake->seen;
    uint64_t before = progress->fingerprint;

    progress->fingerprint = hash_text(record->raw, before);
    if (progress->records != seen->records)
        return;
    if (progress->fingerprint == seen->fingerprint) {
        start_over(intake, progress->records);
    } else if (seen->last_size && seen->last_size < record->raw.size &&
               hash_text((struct text){record->raw.data, seen->last_size}, before) ==
                   seen->fingerprint) {
        start_over(intake, progress->records - 1);
        intake->grown_line = record->line;
    }
}

/* Reads on this thread: to the end, or until `is_enough`, if there is one, says so. */
static int read_records(struct intake *intake, const struct cargo *cargo,
                        bool (*is_enough)(const struct row_count *count))
{
    struct progress *progress = &intake->progress;
    bool is_append_only = intake->binding.schema->key.count == 0;

    while (!is_enough || !is_enough(&intake->count)) {
        const struct csv_record *record;
        int err = csv_reader_next(intake->reading.reader, &record);

        if (err || !record)
            return err;
        if (!record->ended) {
            buffer_set(&intake->unended_record, record->raw);
            intake->before_unended = *progress;
            intake->before_unended.lines = record->line - 1;
        }
        progress->records++;
        progress->last_size = record->ended ? 0 : record->raw.size;
        if (is_append_only)
            follow_fingerprint(intake, record);
        if (progress->records - cargo->before.records > intake->skipped)
            err = take_record(intake, record);
        if (err)
            return err;
    }
    return 0;
}

static bool is_sample(const struct row_count *count)
{
    return count->rows >= SAMPLE_ROWS && count->events.bytes >= SAMPLE_BYTES;
}

static int read_body(struct intake *intake, const struct cargo *cargo)
{
    intake->skipped = cargo->skip;

    int err = read_records(intake, cargo, is_sample);
    if (err || !is_sample(&intake->count))
        return err;
    err = dedupe_expect_many(&intake->dedupe);
    if (!err && cleaner_can_fork(&intake->cleaner))
        err = lanes_read(intake);
    return err ? err : read_records(intake, cargo, NULL);
}

/* Rows that are appended one by one would each be dropped as the footer, without a word. */
static int check_not_all_footer(const struct intake *intake, const struct cargo *cargo)
{
    const struct csv_reader *reader = intake->reading.reader;
    bool is_added = cargo->before.dialect ||
                    (intake->progress.is_headless && intake->binding.schema->csv.header);

    if (!is_added || intake->progress.records > cargo->before.records ||
        !csv_reader_summary(reader).footer_size)
        return 0;
    return error_set(EBADMSG, "skip_footer would leave out all that was appended; end each "
                              "append with a footer, or remove the option");
}

static int read_footer(struct intake *intake)
{
    for (uint64_t i = 0; i < intake->footer_size; i++) {
        const struct csv_record *record;
        int err = csv_reader_next_footer(intake->reading.reader, &record);

        if (err || !record)
            return err;
        if (!record->ended)
            buffer_set(&intake->unended_record, record->raw);
        intake->footer_rows += csv_record_fits(record, intake->binding.header);
        if (i < FOOTER_RECORDS_QUOTED)
            buffer_printf(&intake->footer, "%s\"%s\"", i ? ", " : "",
                          text_show(record->raw).string);
    }
    if (intake->footer_size > FOOTER_RECORDS_QUOTED)
        buffer_printf(&intake->footer, " and %" PRIu64 " more",
                      intake->footer_size - FOOTER_RECORDS_QUOTED);
    return buffer_status(&intake->footer);
}

int intake_open(struct intake **made, const struct intake_request *request)
{
    struct store *store = request->version->table->store;
    struct intake *intake = *made = memory_zeroed(1, sizeof *intake);

    if (!intake)
        return ENOMEM;
    intake->version = version_retain(request->version);
    intake->seen = request->seen;
    intake->progress = request->cargo.before;
    intake->progress.last_size = 0;
    dedupe_init(&intake->dedupe, &store->budget, store->depot.directory);
    rejects_init(&intake->rejects, store->depot.directory);
    return read_header(intake, request);
}

int intake_read(struct intake **made, const struct intake_request *request)
{
    int err = intake_open(made, request);
    if (err)
        return err;

    struct intake *intake = *made;
    struct cleaning cleaning = {
        .binding = &intake->binding,
        .version = intake->version,
        .file_name = request->path,
        .commit_time = clock_format(request->cargo.time),
        .event_time = clock_format(request->cargo.first_time),
    };

    err = cleaner_start(&intake->cleaner, &cleaning, &intake->dedupe.tray);
    if (!err)
        err = read_body(intake, &request->cargo);
    if (!err)
        err = check_not_all_footer(intake, &request->cargo);
    if (err)
        return err;

    survey_report(&intake->cleaner.survey, &intake->binding);

    struct csv_summary summary = csv_reader_summary(intake->reading.reader);
    intake->progress.lines = summary.lines;
    intake->footer_size = summary.footer_size;
    intake->lines_skipped = summary.lines_skipped;
    /* A header or a footer may be the line that lacks its end. */
    intake->progress.last_size = summary.ended ? 0 : larger(intake->progress.last_size, 1);
    err = read_footer(intake);
    if (!err && (intake->first_reject.failed || intake->cleaner.highest.failed ||
                 intake->unended_record.failed))
        err = error_plain(ENOMEM);
    return err ? err : dedupe_finish(&intake->dedupe);
}

void intake_destroy(struct intake *intake)
{
    if (!intake)
        return;
    cleaner_release(&intake->cleaner);
    dedupe_release(&intake->dedupe);
    rejects_release(&intake->rejects);
    binding_release(&intake->binding);
    reading_release(&intake->reading);
    layout_release(intake->event_layout);
    buffer_release(&intake->first_reject);
    buffer_release(&intake->footer);
    buffer_release(&intake->unended_record);
    version_release(intake->version);
    memory_free(intake);
}

bool intake_fits(const struct intake *intake, const struct intake_request *request)
{
    const struct table_state *then = version_state(intake->version);
    const struct table_state *now = version_state(request->version);

    if (intake->binding.lacks_required && then->touches.current != now->touches.current)
        return false;
    return then->definition == now->definition && then->layout == now->layout &&
           then->event_layout == now->event_layout && then->next_ordinal == now->next_ordinal &&
           then->habits.sequence_kinds == now->habits.sequence_kinds &&
           memcmp(&intake->seen, &request->seen, sizeof intake->seen) == 0;
}
