#include "load/read/scan.h"

#include <errno.h>
#include <inttypes.h>

#include "base/hash.h"
#include "base/memory.h"
#include "load/bind/bind.h"
#include "load/clean/clean.h"

static int merge_event_names(struct file_scan *scan)
{
    const struct dialect *header = scan->binding.header;
    size_t *positions = memory_zeroed(header->name_count, sizeof *positions);
    int err = positions ? 0 : ENOMEM;

    if (!err && !scan->event_columns)
        err = column_set_copy(scan->version->event_columns, &scan->event_columns);
    if (!err)
        err = column_set_merge(scan->event_columns, header->names, header->name_count, positions);
    memory_free(positions);
    return err;
}

static void start_position(struct file_scan *scan)
{
    struct read_position *position = &scan->position;
    const struct dialect *header = scan->reader->dialect;
    /* In the other formats a record's own bytes say which field is which. */
    const bool has_header = header->format == FORMAT_CSV || header->format == FORMAT_XLSX;

    position->is_headless = scan->reader->is_headless;
    position->fingerprint =
        scan->range.parts
            ? hash_slice(slice_of(part_cursor_name(&scan->cursor)), position->fingerprint)
            : position->is_headless;
    for (size_t i = 0; has_header && i < header->name_count; i++)
        position->fingerprint = hash_slice(header->names[i], position->fingerprint);
}

static int bind_header(struct file_scan *scan, const struct original *original,
                       const struct resolver_request *opening)
{
    const struct version *version = scan->version;
    struct binding *binding = &scan->binding;

    int err = binding_init(binding, &scan->resolver, opening->definition, opening->columns);
    if (err)
        return err;
    column_set_release(scan->read_columns);
    scan->read_columns = column_set_retain(binding->columns);
    if (original)
        err =
            binding_project(binding, scan->columns_before ? scan->columns_before : version->columns,
                            &original->to_now, scan->range.parts != PARTS_NONE);
    if (err)
        return err;
    scan->dedupe.sort_buffer.runs.combines = binding->schema->partial;
    binding_collate(binding, version->definition, version->blocks != NULL);
    /* A file that was applied before, here or by the leader, has had its sums checked. */
    return totals_start(&scan->totals,
                        original || scan->resolver.leader ? NULL : scan->resolver.options.trailer,
                        binding);
}

static int read_header(struct file_scan *scan, const struct scan_request *request,
                       const struct resolver_request *opening)
{
    scan->path = opening->path;

    int err = header_resolver_open(&scan->resolver, opening);
    if (err)
        return err;

    scan->reader = scan->resolver.file.reader;
    scan->named_format = file_format_of(&scan->resolver.options, opening->path);

    const struct dialect *header = scan->reader->dialect;
    if (header->name_count == 0)
        return error_set(EBADMSG, "the file has only blank lines%s; it needs at least %s",
                         scan->resolver.options.skip_lines ? " after those that skip_lines passes"
                                                           : "",
                         header->format == FORMAT_JSONL ? "an object" : "a header");
    if (!request->range.before.dialect)
        start_position(scan);
    err = bind_header(scan, request->original, opening);
    return err ? err : merge_event_names(scan);
}

int scan_open_next_part(struct file_scan *scan, const struct scan_request *request)
{
    struct resolver_request opening;

    header_resolver_release(&scan->resolver);
    column_set_release(scan->resolved_columns);
    column_set_release(scan->columns_before);
    scan->resolved_columns = scan->read_columns ? column_set_retain(scan->read_columns) : NULL;
    scan->columns_before = scan->binding.columns ? column_set_retain(scan->binding.columns) : NULL;
    binding_release(&scan->binding);
    scan->part_lines = scan->position.lines;
    scan->part_records = scan->position.records;
    scan->position.last_size = scan->part_field.size = 0;

    int err = part_cursor_next(&scan->cursor, &opening);
    if (err)
        return err;
    if (scan->resolved_columns)
        opening.columns = scan->resolved_columns;
    batch_add_part_field(request->file, part_cursor_name(&scan->cursor), &scan->part_field);
    err = buffer_status(&scan->part_field);
    if (!err)
        err = read_header(scan, request, &opening);
    return err ? err : scanned_parts_add(&scan->parts, &scan->binding, scan->part_lines);
}

static int open_first(struct file_scan *scan, const struct scan_request *request)
{
    const struct version *version = scan->version;
    const struct original *original = request->original;
    const struct resolver_request whole = {
        .kv = request->kv,
        .table = version->table->id,
        .definition = definition_for(original ? original->definition : version->definition,
                                     scan->range.is_fix),
        .columns = original ? original->columns : version->columns,
        .range = &scan->range,
        .input = request->input,
        .reading = original ? original->reading : request->reading,
        .path = request->path,
        .scratch_directory = version->table->store->blobs.directory,
        .is_append_fragment = request->is_append_fragment,
        .finds_all_names = request->finds_all_names,
        .is_only_start = request->is_only_start,
    };

    if (!version->definition)
        return error_set(EBADMSG, "the table has no definition yet; write one, such as: echo "
                                  "'PRIMARY KEY id' > schema.sql");
    if (!scan->range.parts)
        return read_header(scan, request, &whole);

    int err = part_cursor_open(&scan->cursor, &whole);
    return err ? err : scan_open_next_part(scan, request);
}

static int store_reject(void *context, const struct reject *reject)
{
    struct file_scan *scan = context;
    struct buffer *first = &scan->first_reject;

    if (scan->rejects.count == 0) {
        if (scan->range.parts)
            buffer_printf(first, "%s ",
                          slice_escape(slice_of(part_cursor_name(&scan->cursor))).string);
        buffer_printf(first, "line %" PRIu64 ": ", reject->line);
        if (reject->column.size)
            buffer_printf(first, "%s: ", slice_escape(reject->column).string);
        buffer_add_slice(first, reject->message);
    }
    return rejects_add(&scan->rejects, buffer_slice(&scan->part_field), reject);
}

int scan_keep_reject(void *context, const struct reject *reject)
{
    return footer_watch_add(&((struct file_scan *)context)->footer, reject, store_reject, context);
}

int scan_finish_rejects(struct file_scan *scan)
{
    return footer_watch_finish(&scan->footer, &scan->count, scan->resolver.options.skip_footer,
                               store_reject, scan);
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
    scan->range = request->range;
    scan->seen = request->seen;
    scan->scope.budget = &store->budget;
    scan->scope.is_unlimited = request->original != NULL;
    scan->position = request->range.before;
    scan->position.last_size = 0;
    scan->records_before = scan->position.records;
    scan->skipped = request->range.skip;
    dedupe_init(&scan->dedupe, &store->budget, store->blobs.directory);
    dedupe_init(&scan->numbered, &store->budget, store->blobs.directory);
    rejects_init(&scan->rejects, store->blobs.directory);
    return open_first(scan, request);
}

int scan_start_cleaner(struct file_scan *scan, const struct scan_request *request,
                       struct clean_output output)
{
    const struct table_state *state = version_state(scan->version);
    const struct clean_context file = {
        .kv = request->kv,
        .binding = &scan->binding,
        .version = scan->version,
        .lookups = &scan->lookups,
        .scope = &scan->scope,
        .part = scan->range.parts ? part_cursor_name(&scan->cursor) : NULL,
        .part_field_size = scan->part_field.size,
        .lines_before = scan->part_lines,
        .file_name = scan->path,
        .commit_time = clock_format(request->range.time),
        .event_time = clock_format(request->range.first_time),
        .ordinal_base = state->next_ordinal - request->range.before.lines - 1,
        .drops_currency = request->original ? request->original->reading.drops_currency
                                            : kv_encoding(request->kv) == SERIAL_TAGGED,
    };

    int err = cleaner_start(&scan->cleaner, &file, output);
    return err ? err
               : currencies_load(&scan->cleaner.currencies, request->kv, scan->version->table->id,
                                 state->inferred.currencies);
}

int scan_start_lookups(struct file_scan *scan, const struct scan_request *request)
{
    const struct schema *schema = scan->binding.schema;

    return lookups_start(
        &scan->lookups,
        &(struct lookups_request){request->kv, scan->version, &schema->query,
                                  schema->has_occurrence ? 1 : request->range.before.lines + 1,
                                  request->original ? &request->original->reading : NULL});
}

bool scan_has_unexpected_parts(const struct file_scan *scan, const struct scan_request *request)
{
    struct error failure;

    if (!scan || scan->range.parts || request->original ||
        scan->resolver.file.archived.archive.kind == ARCHIVE_KIND_NONE)
        return false;
    error_save(&failure, EBADMSG);

    const bool has_parts = archive_has_parts(scan->resolver.form, request->input);
    error_restore(&failure);
    return has_parts;
}

void scan_destroy(struct file_scan *scan)
{
    if (!scan)
        return;
    cleaner_release(&scan->cleaner);
    lookups_release(&scan->lookups);
    scope_release(&scan->scope);
    while (scan->worker_count)
        sort_buffer_release(&scan->worker_rows[--scan->worker_count]);
    dedupe_release(&scan->dedupe);
    dedupe_release(&scan->numbered);
    rejects_release(&scan->rejects);
    binding_release(&scan->binding);
    footer_watch_release(&scan->footer);
    header_resolver_release(&scan->resolver);
    part_cursor_release(&scan->cursor);
    scanned_parts_release(&scan->parts);
    part_readings_release(&scan->part_readings);
    column_set_release(scan->read_columns);
    column_set_release(scan->resolved_columns);
    column_set_release(scan->columns_before);
    column_set_release(scan->event_columns);
    buffer_release(&scan->part_field);
    buffer_release(&scan->was_given);
    buffer_release(&scan->part_trips);
    buffer_release(&scan->part_notes);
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
    return scan->range.is_fix == request->range.is_fix &&
           scan->named_format == file_format_of(&scan->resolver.options, request->path) &&
           then->inferred.currencies == now->inferred.currencies &&
           then->definition == now->definition && then->columns == now->columns &&
           then->event_columns == now->event_columns && then->next_ordinal == now->next_ordinal &&
           then->inferred.sequence_kinds == now->inferred.sequence_kinds &&
           memcmp(&scan->seen, &request->seen, sizeof scan->seen) == 0;
}

void scan_note_of_part(const struct file_scan *scan, const struct buffer *clauses,
                       struct buffer *message)
{
    enum {
        MESSAGE_SIZE_MAX = 1000
    };

    message->failed |= clauses->failed;
    if (!clauses->size || message->size > MESSAGE_SIZE_MAX ||
        (message->size && memmem(message->data, message->size, clauses->data, clauses->size)))
        return;
    buffer_start_clause(message);
    if (scan->range.parts)
        buffer_printf(message,
                      "%s: ", slice_escape(slice_of(part_cursor_name(&scan->cursor))).string);
    buffer_add_slice(message, buffer_slice(clauses));
}
