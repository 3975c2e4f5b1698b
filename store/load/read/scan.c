#include "load/read/scan.h"

#include <errno.h>
#include <inttypes.h>

#include "base/hash.h"
#include "base/memory.h"
#include "format/csv/batches.h"
#include "load/clean/clean.h"

static int merge_event_names(struct file_scan *scan)
{
    const struct dialect *header = scan->binding.header;
    size_t *positions = memory_zeroed(header->name_count, sizeof *positions);
    int err =
        positions ? column_set_copy(scan->version->event_columns, &scan->event_columns) : ENOMEM;

    if (!err)
        err = column_set_merge(scan->event_columns, header->names, header->name_count, positions);
    memory_free(positions);
    return err;
}

static int read_header(struct file_scan *scan, const struct scan_request *request)
{
    const struct version *version = scan->version;
    const struct original *original = request->original;
    struct resolver_request opening = {
        .kv = request->kv,
        .table = version->table->id,
        .definition = original ? original->definition : version->definition,
        .columns = original ? original->columns : version->columns,
        .range = &request->range,
        .input = request->input,
        .reading = original ? original->reading : (struct reading){0},
    };

    if (!version->definition)
        return error_set(EBADMSG, "the table has no definition yet; write one, such as: echo "
                                  "'PRIMARY KEY id' > schema.sql");
    int err = header_resolver_open(&scan->resolver, &opening);
    if (err)
        return err;

    const struct dialect *header = csv_reader_dialect(scan->resolver.reader);
    if (header->name_count == 0)
        return error_set(EBADMSG, "the file has only blank lines%s; it needs at least a header",
                         opening.definition->schema->reading.skip_lines
                             ? " after those that skip_lines passes"
                             : "");
    if (!request->range.before.dialect) {
        scan->position.is_headless = !csv_reader_summary(scan->resolver.reader).data.header_line;
        scan->position.fingerprint = scan->position.is_headless;
        for (size_t i = 0; i < header->name_count; i++)
            scan->position.fingerprint = hash_slice(header->names[i], scan->position.fingerprint);
    }
    err = binding_init(&scan->binding, &scan->resolver, opening.definition, opening.columns);
    if (!err && original)
        err = binding_project(&scan->binding, version->columns, &original->to_now);
    if (err)
        return err;
    binding_collate(&scan->binding, version->definition, version->blocks != NULL);
    err = csv_batches_open(&scan->reader, scan->resolver.reader,
                           scan->binding.schema->pad_short_rows);
    return err ? err : merge_event_names(scan);
}

int scan_keep_reject(void *context, const struct reject *reject)
{
    struct file_scan *scan = context;
    struct buffer *first = &scan->first_reject;

    if (scan->rejects.count == 0) {
        buffer_printf(first, "line %" PRIu64 ": ", reject->line);
        if (reject->column.size)
            buffer_printf(first, "%s: ", slice_escape(reject->column).string);
        buffer_add_slice(first, reject->message);
    }
    return rejects_add(&scan->rejects, reject);
}

void scan_pass_record(struct file_scan *scan, const struct record *record)
{
    struct read_position *position = &scan->position;

    if (!record->ended) {
        buffer_set(&scan->unended_record, record->raw);
        scan->before_unended = *position;
        scan->before_unended.lines = record->line - 1;
    }
    position->records++;
    position->last_size = record->ended ? 0 : record->raw.size;
    if (!scan->binding.schema->key.count)
        position->fingerprint = hash_slice(record->raw, position->fingerprint);
}

int scan_open(struct file_scan **made, const struct scan_request *request)
{
    struct store *store = request->version->table->store;
    struct file_scan *scan = *made = memory_zeroed(1, sizeof *scan);

    if (!scan)
        return ENOMEM;
    scan->version = version_retain(request->version);
    scan->seen = request->seen;
    scan->position = request->range.before;
    scan->position.last_size = 0;
    scan->records_before = scan->position.records;
    scan->skipped = request->range.skip;
    dedupe_init(&scan->dedupe, &store->budget, store->blobs.directory);
    rejects_init(&scan->rejects, store->blobs.directory);
    return read_header(scan, request);
}

void scan_destroy(struct file_scan *scan)
{
    if (!scan)
        return;
    cleaner_release(&scan->cleaner);
    dedupe_release(&scan->dedupe);
    rejects_release(&scan->rejects);
    binding_release(&scan->binding);
    reader_destroy(scan->reader);
    header_resolver_release(&scan->resolver);
    column_set_release(scan->event_columns);
    buffer_release(&scan->first_reject);
    buffer_release(&scan->unended_record);
    version_release(scan->version);
    memory_free(scan);
}

bool scan_fits(const struct file_scan *scan, const struct scan_request *request)
{
    const struct table_state *then = version_state(scan->version);
    const struct table_state *now = version_state(request->version);

    if (scan->binding.lacks_required && then->view_versions.current != now->view_versions.current)
        return false;
    return then->definition == now->definition && then->columns == now->columns &&
           then->event_columns == now->event_columns && then->next_ordinal == now->next_ordinal &&
           then->inferred.sequence_kinds == now->inferred.sequence_kinds &&
           memcmp(&scan->seen, &request->seen, sizeof scan->seen) == 0;
}
