/*
 * to_fix.csv: a batch's rejected rows as plain CSV. Their fields are not stored, so the source is
 * read again, and the view is kept in a scratch file.
 */
#include <errno.h>
#include <inttypes.h>

#include "base/memory.h"
#include "format/csv/writer.h"
#include "load/bind/bind.h"
#include "load/bind/part_cursor.h"
#include "load/clean/field.h"
#include "storage/table/rejects.h"
#include "storage/table/role.h"
#include "view/view.h"

struct gathering {
    struct view *view;
    struct definition *definition; /* these two as the file met them */
    struct column_set *columns;
    struct column_set *names; /* of all the files that have a reject */
    bool writes_rows;         /* in the second pass; the first finds the names */

    struct reject_reader rejects;
    struct stored_reject next;
    struct buffer part; /* the file in hand, as rejects.csv names a part */
    struct header_resolver resolver;
    struct binding binding;
    size_t *places; /* of its fields among the names */
    size_t *fields; /* and the field of each name, or NAME_UNKNOWN */
    struct buffer line;
};

static bool has_reject_in_file(const struct gathering *gathering)
{
    return gathering->next.line &&
           slice_equal(gathering->next.part, buffer_slice(&gathering->part));
}

/* Whether the table reads a field as a number or a date, and so by its decimal_mark. */
static bool is_read_as_value(const struct binding *binding, size_t field)
{
    for (size_t i = 0; i < binding->bound_count; i++)
        if (binding->bound[i].field == field &&
            (binding->bound[i].is_input || binding->bound[i].type.kind != TYPE_TEXT))
            return true;
    return false;
}

static void add_value(struct gathering *gathering, const struct record_batch *batch, size_t field,
                      size_t row)
{
    const struct schema *schema = gathering->binding.schema;
    const bool is_json = gathering->binding.header->format == FORMAT_JSONL;
    struct slice value =
        field < batch->width ? record_batch_column(batch, field)[row] : (struct slice){0};
    struct buffer *line = &gathering->line;

    if (!value.data && schema->keep && (is_json || field >= batch->width))
        value = slice_of(schema->keep);

    const char *point = value.data ? memchr(value.data, '.', value.size) : NULL;
    if (point && schema->values.decimal_mark == ',' && field_is_typed(batch, field, row) &&
        !memchr(value.data, ':', value.size) && is_read_as_value(&gathering->binding, field))
        buffer_printf(line, "\"%.*s,%.*s\"", (int)(point - value.data), value.data,
                      (int)(value.data + value.size - point - 1), point + 1);
    else
        csv_add_field(line, value);
}

/* A record of CSV that could not be split keeps all its fields, and any stray quotes. */
static void add_malformed(struct slice raw, char delimiter, struct buffer *line)
{
    for (bool has_more = true; has_more;) {
        bool in_quotes = false;
        size_t size = 0;

        for (; size < raw.size && (in_quotes || raw.data[size] != delimiter); size++)
            in_quotes ^= raw.data[size] == '"' && raw.data[0] == '"';
        if (size && raw.data[0] == '"')
            buffer_add(line, raw.data, size);
        else
            csv_add_field(line, (struct slice){raw.data, size});
        has_more = size < raw.size;
        buffer_add_string(line, has_more ? "," : "");
        raw = slice_after(raw, size + has_more);
    }
}

static bool is_in_own_order(const struct gathering *gathering)
{
    for (size_t i = 0; i < gathering->binding.header->name_count; i++)
        if (gathering->places[i] != i)
            return false;
    return gathering->names->count == gathering->binding.header->name_count;
}

/* Any other malformed record follows its fields as one more, so that it cannot load unmended. */
static int add_row(struct gathering *gathering, const struct record_batch *batch, size_t row)
{
    const struct record *record = &batch->records[row];
    const struct dialect *header = gathering->binding.header;
    const struct read_options *options = &gathering->resolver.options;
    struct buffer *line = &gathering->line;
    struct buffer raw = {0};

    line->size = 0;
    if (record->fault)
        record_batch_add_raw(batch, record->raw, &raw);
    if (record->fault && header->format == FORMAT_CSV && options->quote == '"' &&
        !options->escape && !header->delimiter_rest[0] && is_in_own_order(gathering)) {
        add_malformed(buffer_slice(&raw), header->delimiter, line);
    } else {
        for (size_t i = 0; i < gathering->names->count; i++) {
            buffer_add_string(line, i ? "," : "");
            add_value(gathering, batch, gathering->fields[i], row);
        }
        buffer_add_string(line, record->fault ? "," : "");
        csv_add_field(line, buffer_slice(&raw));
    }
    buffer_add_string(line, line->size ? "\n" : "\"\"\n");
    line->failed |= raw.failed;
    buffer_release(&raw);
    return line->failed ? buffer_status(line)
                        : scratch_add(gathering->view->own, buffer_slice(line));
}

static int add_rows(struct gathering *gathering)
{
    const struct record_batch *batch;
    int err = 0;

    for (size_t i = 0; i < gathering->names->count; i++)
        gathering->fields[i] = NAME_UNKNOWN;
    for (size_t i = 0; i < gathering->binding.header->name_count; i++)
        gathering->fields[gathering->places[i]] = i;
    while (!err && has_reject_in_file(gathering)) {
        err = reader_next_batch(gathering->resolver.file.reader, &batch);
        if (!err && !batch->rows)
            err = error_set(EBADMSG, "it no longer has line %" PRIu64, gathering->next.line);
        for (size_t row = 0; !err && row < batch->rows && has_reject_in_file(gathering); row++) {
            if (batch->records[row].line != gathering->next.line)
                continue;
            err = add_row(gathering, batch, row);
            if (!err)
                err = reject_reader_next(&gathering->rejects, &gathering->next);
        }
    }
    return err;
}

static int take_file(struct gathering *gathering, const struct resolver_request *request)
{
    int err = header_resolver_open(&gathering->resolver, request);
    const struct dialect *header = err ? NULL : gathering->resolver.file.reader->dialect;

    if (!err && !(gathering->places = memory_zeroed(header->name_count, sizeof *gathering->places)))
        err = ENOMEM;
    if (!err)
        err = column_set_merge(gathering->names, header->names, header->name_count,
                               gathering->places);
    if (!err && gathering->writes_rows)
        err = binding_init(&gathering->binding, &gathering->resolver, request->definition,
                           request->columns);
    if (!err && gathering->writes_rows)
        err = add_rows(gathering);
    while (!err && has_reject_in_file(gathering))
        err = reject_reader_next(&gathering->rejects, &gathering->next);
    binding_release(&gathering->binding);
    header_resolver_release(&gathering->resolver);
    memory_free(gathering->places);
    gathering->places = NULL;
    return err;
}

/* Rejects name a part under the batch's file; or, after an approval that failed, under its aim. */
static void find_directory(const struct gathering *gathering, const struct part_list *parts,
                           struct buffer *directory)
{
    const struct slice file = gathering->view->batch.file;
    size_t longest = 0;

    csv_add_unquoted(directory, gathering->next.part);
    if (!gathering->next.line || slice_shared_size(buffer_slice(directory), file) == file.size) {
        buffer_set(directory, file);
        return;
    }
    for (size_t i = 0; i < parts->count; i++) {
        const size_t size = strlen(parts->items[i].name) + 1;

        if (size < directory->size && directory->data[directory->size - size] == '/' &&
            slice_ends_with(buffer_slice(directory), parts->items[i].name))
            longest = max(longest, size);
    }
    directory->size -= longest;
}

static int take_parts(struct gathering *gathering, const struct resolver_request *whole)
{
    struct part_cursor parts = {0};
    struct buffer directory = {0};
    struct resolver_request request;
    bool has_next = true;

    int err = part_cursor_open(&parts, whole);
    find_directory(gathering, &parts.list, &directory);
    while (!err && has_next) {
        err = part_cursor_next(&parts, &request);
        if (err)
            break;
        gathering->part.size = 0;
        batch_add_part_field(buffer_slice(&directory), part_cursor_name(&parts), &gathering->part);
        gathering->part.size -= min(gathering->part.size, 1);
        if (has_reject_in_file(gathering) || !gathering->view->batch.meta.counts.rejected)
            err = take_file(gathering, &request);
        has_next = false;
        if (!err && gathering->next.line)
            err = part_cursor_has_next(&parts, &has_next);
    }
    if (!err && (directory.failed || gathering->part.failed))
        err = error_plain(ENOMEM);
    buffer_release(&directory);
    part_cursor_release(&parts);
    return err;
}

static int run_pass(struct gathering *gathering)
{
    struct table *table = gathering->view->table;
    const struct batch *batch = &gathering->view->batch;
    const struct input_range *range = &batch->meta.range;
    struct content_reader content;
    const struct resolver_request request = {
        table->db,
        table->id,
        definition_for(gathering->definition, range->is_fix),
        gathering->columns,
        range,
        content_reader_init(&content, table->db, &table->store->blobs, input_range_content(range)),
        batch->meta.reading,
        .path = path_below_top(batch->file),
        .scratch_directory = table->store->blobs.directory,
        .finds_all_names = true,
    };

    gathering->rejects = (struct reject_reader){table->db, table->id, &batch->meta};

    int err = reject_reader_next(&gathering->rejects, &gathering->next);
    if (!err)
        err = range->parts ? take_parts(gathering, &request) : take_file(gathering, &request);
    reject_reader_release(&gathering->rejects);
    content_reader_release(&content);
    return err;
}

/* A fix gives $occurrence itself, so the column is there to be filled in. */
static int add_occurrence(struct gathering *gathering)
{
    const struct schema *schema = gathering->definition->schema;
    size_t place;

    if (!schema->has_occurrence)
        return 0;
    return column_set_merge(gathering->names,
                            (struct slice[]){slice_of(schema->key.items[schema->key.count - 1])}, 1,
                            &place);
}

static int gather(struct gathering *gathering)
{
    const struct table *table = gathering->view->table;
    const struct batch_meta *meta = &gathering->view->batch.meta;
    struct batch_meta before;

    int err =
        batch_load_meta(&before, table->db, table->id,
                        (meta->status == STATUS_APPLIED ? batch_read_as(meta) : meta->number) - 1);
    if (!err)
        err =
            definition_load(table->db, table->id, before.state.definition, &gathering->definition);
    if (!err)
        err = column_set_load(table->db, table->id, before.state.columns, &gathering->columns);
    if (!err)
        err = column_set_new(gathering->columns, &gathering->names);
    if (!err)
        err = run_pass(gathering);
    if (!err)
        err = add_occurrence(gathering);
    if (err)
        return err;
    column_set_add_header(gathering->names, &gathering->view->head);
    gathering->writes_rows = true;
    gathering->fields = memory_zeroed(gathering->names->count, sizeof *gathering->fields);
    return !gathering->fields ? ENOMEM : meta->counts.rejected ? run_pass(gathering) : 0;
}

static void release_to_fix(struct view *view)
{
    if (view->own)
        scratch_release(view->own);
    memory_free(view->own);
    view->own = NULL;
}

static int fill_to_fix(struct view *view)
{
    struct gathering gathering = {view};

    release_to_fix(view);
    if (!view->batch.meta.range.source)
        return 0;
    view->own = memory_new(sizeof(struct scratch));
    if (!view->own)
        return ENOMEM;
    scratch_init(view->own, view->table->store->blobs.directory);

    const int err = gather(&gathering);
    view->body_size = scratch_size(view->own);
    view->own_size = ((const struct scratch *)view->own)->tail.capacity;
    definition_release(gathering.definition);
    column_set_release(gathering.columns);
    column_set_release(gathering.names);
    memory_free(gathering.fields);
    buffer_release(&gathering.part);
    buffer_release(&gathering.line);
    return err == EBADMSG
               ? error_prefix(EUCLEAN, "the file of batch %" PRIu64 " can no longer be read: ",
                              view->batch.meta.number)
               : err;
}

static int read_to_fix(struct view *view, char *into, size_t size, uint64_t offset)
{
    return scratch_read(view->own, into, size, offset);
}

const struct view_type to_fix_view = {VIEW_FIXED, view_prepare_planned, fill_to_fix, read_to_fix,
                                      .release = release_to_fix};
