#include "maintain/erase/edit_batch.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/varint.h"
#include "format/archive.h"
#include "format/csv/writer.h"
#include "format/edited_writer.h"
#include "maintain/erase/stored_file.h"
#include "storage/table/checkpoint.h"
#include "storage/table/meta_blob.h"
#include "storage/table/rejects.h"

enum {
    TEXT_AT_ONCE = 1 << 20,
    BATCHES_LOOKED_BACK = 4096,
};

struct editor {
    const struct member *member;
    const struct batch *batch;
    struct marks *marks;
    struct view_sizes *lost;
    struct edited_writer writer;
    struct write_buffer *file;    /* the file or the part in hand */
    struct write_buffer *archive; /* of the parts before it */
    uint64_t hash;
    bool is_plain;
    struct slice_set lines; /* of the erased records, as name_line spells them */
    struct buffer room;

    /* Under snapshot_by, those that the two kinds of record mention. */
    struct slice_set erased_regions;
    struct slice_set kept_regions;
};

static struct slice name_line(struct buffer *room, uint64_t line, struct slice part)
{
    room->size = 0;
    pack_number(room, line);
    buffer_add_slice(room, part);
    return buffer_slice(room);
}

static int write_text(struct editor *editor)
{
    struct buffer *text = &editor->writer.text;

    int err =
        editor->file ? 0 : write_buffer_new(&editor->member->table->store->blobs, &editor->file);
    if (!err)
        err = write_buffer_add(editor->file, buffer_slice(text));
    editor->hash = hash_slice(buffer_slice(text), editor->hash);
    text->size = 0;
    return err;
}

static int note_erased(struct editor *editor, const struct file_scan *scan,
                       const struct record_batch *batch, size_t row)
{
    const struct record *record = &batch->records[row];
    const uint64_t number = scan->position.records - scan->records_before + row + 1;
    const size_t lead = batch_lead_size(editor->batch) + scan->part_field.size;

    if (number > editor->batch->meta.skipped && editor->batch->meta.status == STATUS_APPLIED)
        csv_stats_add(
            &editor->lost->events,
            (struct csv_stats){1, lead + number_digits(record->line) + record->rendered_size + 2,
                               batch->width});
    return slice_set_add(
        &editor->lines,
        name_line(&editor->room, record->line,
                  slice_of(scan->range.parts ? part_cursor_name(&scan->cursor) : "")));
}

static int take_records(void *context, const struct file_scan *scan,
                        const struct record_batch *batch)
{
    struct editor *editor = context;
    uint64_t erased = 0;
    int err = 0;

    for (size_t row = 0; row < batch->rows && !batch->is_erased && !err; row++) {
        if (!number_list_has(&editor->marks->places, scan->part_lines + batch->records[row].line))
            continue;
        erased |= row_bit(row);
        err = note_erased(editor, scan, batch, row);
    }
    if (!err)
        err = edited_writer_add(&editor->writer, scan->reader, batch, erased);
    return err || editor->writer.text.size < TEXT_AT_ONCE ? err : write_text(editor);
}

static int take_regions(void *context, const struct cleaner *cleaner, size_t from, size_t to)
{
    struct editor *editor = context;
    struct buffer *name = &editor->room;
    int err = 0;

    for (size_t row = from; row < to && !err; row++) {
        if (!cleaner->file.binding->schema->snapshot_by.count || cleaner->rows[row].is_rejected ||
            (cleaner->left_out & row_bit(row)))
            continue;
        scope_name_values(cleaner->file.binding, cleaner->columns, row, name);
        err =
            name->failed
                ? buffer_status(name)
                : slice_set_add(number_list_has(&editor->marks->places, cleaner_place(cleaner, row))
                                    ? &editor->erased_regions
                                    : &editor->kept_regions,
                                buffer_slice(name));
    }
    return err;
}

/* A region that is named by an erased value or key has no rows left, so it is not missed. */
static bool loses_region(const struct erasure *erasure, struct editor *editor)
{
    bool loses = false;

    slice_set_sort(&editor->erased_regions);
    slice_set_sort(&editor->kept_regions);
    for (size_t i = 0; i < editor->erased_regions.count && !loses; i++)
        loses = !slice_set_has(&editor->kept_regions, editor->erased_regions.items[i]) &&
                !slice_set_has(&erasure->texts, editor->erased_regions.items[i]);
    return loses;
}

static int add_part(struct editor *editor, const char *name)
{
    struct blob_store *blobs = &editor->member->table->store->blobs;
    struct buffer *bytes = &editor->room;

    bytes->size = 0;
    editor->hash = hash_slice(slice_of(name), editor->hash);

    int err = editor->archive ? 0 : write_buffer_new(blobs, &editor->archive);
    if (!err)
        err = tar_add_header(bytes, name, editor->file->size, 0);
    if (!err)
        err = write_buffer_add(editor->archive, buffer_slice(bytes));
    if (!err)
        err = content_copy(blobs, content_of_write_buffer(editor->file), editor->archive);
    bytes->size = 0;
    tar_add_padding(bytes, editor->file->size);
    write_buffer_destroy(editor->file);
    editor->file = NULL;
    return err ? err : write_buffer_add(editor->archive, buffer_slice(bytes));
}

static bool is_plain_csv(const struct file_scan *scan)
{
    const struct read_options *options = &scan->resolver.options;
    const struct dialect *dialect = scan->reader->dialect;

    return dialect->format == FORMAT_CSV && dialect->delimiter == ',' &&
           !dialect->delimiter_rest[0] && !dialect->compression && !dialect->encoding[0] &&
           !dialect->spaced && !dialect->spare_column && !dialect->is_archived && options->header &&
           options->quote == '"' && !options->escape && !options->skip_lines &&
           !options->skip_footer && !options->trailer && !scan->reader->is_headless &&
           !scan->range.converted && !scan->range.parts;
}

static int end_file(void *context, const struct file_scan *scan)
{
    struct editor *editor = context;

    int err = edited_writer_finish_file(&editor->writer, scan->reader, &scan->summary);
    editor->is_plain = is_plain_csv(scan) && !editor->writer.is_irregular;
    if (!err)
        err = write_text(editor);
    return err || !scan->range.parts ? err : add_part(editor, part_cursor_name(&scan->cursor));
}

/* Batches that have read the same bytes in the same way share what is left of them. */
static int store_text(struct kv *kv, struct editor *editor, struct input_range *range)
{
    struct write_buffer **text = editor->archive ? &editor->archive : &editor->file;
    struct marks *marks = editor->marks;
    int err = 0;

    editor->room.size = 0;
    if (editor->archive)
        tar_add_end(&editor->room);
    err = editor->room.failed ? buffer_status(&editor->room)
                              : write_buffer_add(*text, buffer_slice(&editor->room));
    range->converted_size = (*text)->size;
    range->converted = marks->edited_hash == editor->hash && marks->edited_size == (*text)->size
                           ? marks->edited
                           : 0;
    if (err || range->converted)
        return err;
    err = write_buffer_sync(*text);
    if (!err)
        err = source_add_write_buffer(kv, (*text)->blobs, &range->converted, *text);
    if (err)
        return err;
    write_buffer_detach(*text);
    *text = NULL;
    if (!marks->edited)
        *marks = (struct marks){marks->source,
                                marks->from,
                                marks->to,
                                marks->places,
                                marks->is_unsearchable,
                                range->converted,
                                range->converted_size,
                                editor->hash,
                                editor->is_plain};
    return 0;
}

/* Finds the batch that left a checkpoint. Its number is 0 if that is far back. */
static int find_earlier_copy(const struct table *table, uint64_t before, uint64_t fingerprint,
                             struct batch *batch)
{
    int err = 0;

    for (uint64_t number = before - 1; number && before - number < BATCHES_LOOKED_BACK && !err;
         number--) {
        err = batch_load(batch, table->db, table->id, number);
        if (!err && batch_is_applied_delivery(&batch->meta) &&
            batch->meta.after.fingerprint == fingerprint)
            return 0;
    }
    batch->meta.number = 0;
    return err;
}

/* A replay finds the copy of a log that the batch found, or the one before if that is undone. */
static int pack_log(const struct table *table, const struct batch *batch, struct buffer *out)
{
    struct checkpoint_record seen[2] = {0};
    struct batch earlier = {0};
    int err = 0;

    if (batch->meta.skipped && batch->checkpoint_path.size)
        err = checkpoint_get_as_of(table->db, table->id, batch->checkpoint_path,
                                   batch->meta.number - 1, &seen[0]);
    if (!err && seen[0].position.records)
        err = find_earlier_copy(table, batch->meta.number, seen[0].position.fingerprint, &earlier);
    if (!err && earlier.meta.number && earlier.meta.skipped && earlier.checkpoint_path.size)
        err = checkpoint_get_as_of(table->db, table->id, earlier.checkpoint_path,
                                   earlier.meta.number - 1, &seen[1]);
    pack_number(out, batch->meta.after.fingerprint);
    pack_number(out, batch->meta.after.last_size);
    pack_number(out, COUNT_OF(seen));
    for (size_t i = 0; i < COUNT_OF(seen); i++) {
        pack_number(out, seen[i].position.fingerprint);
        pack_number(out,
                    min(i ? earlier.meta.skipped : batch->meta.skipped, seen[i].position.records));
    }
    batch_release(&earlier);
    return err;
}

static int store_edits(struct kv *kv, struct editor *editor, struct input_range *range)
{
    const struct table *table = editor->member->table;
    struct buffer *edits = &editor->room;

    edits->size = 0;

    const int err = pack_log(table, editor->batch, edits);
    buffer_add_slice(edits, buffer_slice(&editor->writer.parts));
    return err || edits->failed
               ? (err ? err : buffer_status(edits))
               : meta_blob_put_compressed(kv, table->id, buffer_slice(edits), &range->edits);
}

/* A reject names its part after the path of the batch's file, which may have changed since. */
static bool is_erased_reject(struct editor *editor, const struct stored_reject *reject,
                             struct buffer *path)
{
    path->size = 0;
    csv_add_unquoted(path, reject->part);
    for (struct slice rest = buffer_slice(path);; slice_take_item(&rest, '/')) {
        if (slice_set_has(&editor->lines, name_line(&editor->room, reject->line, rest)) &&
            (rest.size || !reject->part.size))
            return true;
        if (!rest.size)
            return false;
    }
}

static int write_rejects(struct kv *kv, struct editor *editor, bool drops_all)
{
    const struct table *table = editor->member->table;
    struct reject_reader reader = {table->db, table->id, &editor->batch->meta};
    struct stored_reject reject;
    struct buffer path = {0};
    struct rejects kept;
    int err;

    rejects_init(&kept, table->store->blobs.directory);
    slice_set_sort(&editor->lines);
    while (!(err = reject_reader_next(&reader, &reject)) && reject.text.size) {
        if (drops_all || is_erased_reject(editor, &reject, &path))
            editor->lost->rejects += batch_lead_size(editor->batch) + reject.text.size;
        else if ((err = rejects_add_stored(&kept, reject.text)))
            break;
    }
    if (!err)
        err = path.failed || editor->room.failed
                  ? error_plain(ENOMEM)
                  : rejects_store(&kept, kv, table->id, editor->batch->meta.number);
    rejects_release(&kept);
    reject_reader_release(&reader);
    buffer_release(&path);
    return err;
}

static int edit_file(struct kv *kv, struct erasure *erasure, struct editor *editor,
                     struct batch_meta *edited)
{
    const struct marks place = marks_place_of(&edited->range);
    const bool has_regions = version_schema(editor->member->version)->snapshot_by.count;

    int err = erasure_get_marks(erasure, &place, &editor->marks);
    if (!err)
        err = stored_file_visit_batch(editor->member, editor->batch,
                                      &(struct scan_visitor){take_records,
                                                             has_regions ? take_regions : NULL,
                                                             end_file, editor});
    edited->range.lacks_regions |= loses_region(erasure, editor);
    if (!err)
        err = store_text(kv, editor, &edited->range);
    if (!err)
        err = store_edits(kv, editor, &edited->range);
    edited->reading =
        (struct reading){edited->reading.dialect, .drops_currency = edited->reading.drops_currency,
                         .answers = edited->reading.answers};
    return err;
}

/* The copier leaves out all edits, since an old one may have an erased record that was faulty. */
static int keep_edits(struct kv *kv, struct editor *editor, struct input_range *range)
{
    const struct table *table = editor->member->table;
    const int err = meta_blob_get(table->db, table->id, range->edits, &editor->room);

    return err || !range->edits
               ? err
               : meta_blob_put(kv, table->id, buffer_slice(&editor->room), &range->edits);
}

int edit_batch(struct kv *kv, struct erasure *erasure, const struct member *member,
               struct batch *batch, struct view_sizes *lost)
{
    struct editor editor = {member, batch, .lost = lost};
    struct batch_meta edited = batch->meta;
    const struct marks place = marks_place_of(&batch->meta.range);
    const struct marks *marks = erasure_find_marks(erasure, &place);
    const bool is_dropped =
        !place.source || (marks && marks->is_unsearchable && batch->meta.status != STATUS_APPLIED);
    int err = 0;

    if (is_dropped)
        edited.range = (struct input_range){.parts = edited.range.parts};
    else if (erasure_edits(erasure, &batch->meta))
        err = edit_file(kv, erasure, &editor, &edited);
    else
        err = keep_edits(kv, &editor, &edited.range);
    if (!err && batch->meta.sizes.rejects)
        err = write_rejects(kv, &editor, is_dropped);
    batch->meta = edited;
    write_buffer_destroy(editor.file);
    write_buffer_destroy(editor.archive);
    edited_writer_release(&editor.writer);
    slice_set_release(&editor.lines);
    slice_set_release(&editor.erased_regions);
    slice_set_release(&editor.kept_regions);
    buffer_release(&editor.room);
    return err;
}
