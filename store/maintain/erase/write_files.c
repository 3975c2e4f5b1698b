#include "maintain/erase/write_files.h"

#include "base/error.h"
#include "maintain/erase/stored_file.h"

enum {
    TEXT_AT_ONCE = 1 << 20
};

enum fate {
    FATE_KEPT,
    FATE_REWRITTEN,
    FATE_AS_BATCH,
    FATE_DELETED,
    FATE_UNSEARCHABLE,
};

struct file_writer {
    struct erasure *erasure;
    struct member *member;
    struct inode inode;
    enum fate fate;
    struct marks *marks; /* or NULL */
    bool has_lines;
    struct input_range edited; /* for FATE_AS_BATCH */

    struct write_buffer *bytes;
    bool has_head;
    struct buffer text;
    struct buffer encoded;
};

/* Whether its records, each with a line end, can simply be written again. */
static bool has_lines(const struct file_scan *scan)
{
    const struct read_options *options = &scan->resolver.options;
    const struct dialect *dialect = scan->reader->dialect;
    bool has_binary =
        options->record_length || options->has_descriptor_words || dialect->encoding[0];

    for (size_t i = 0; i < options->layout_count; i++)
        has_binary |= fixed_field_is_binary(&options->layout[i]);
    return dialect_can_continue(dialect) && !dialect->is_array && !scan->range.parts &&
           !options->trailer && !options->skip_footer &&
           (dialect->format != FORMAT_FIXED || !has_binary);
}

static int note_form(void *context, const struct file_scan *scan)
{
    ((struct file_writer *)context)->has_lines = has_lines(scan);
    return ECANCELED;
}

static int note_form_at_once(void *context, const struct file_scan *scan,
                             const struct record_batch *batch)
{
    (void)batch;
    return note_form(context, scan);
}

static int choose_fate(struct file_writer *writer, const struct batch *batch, const char *path)
{
    const struct inode_meta *file = &writer->inode.meta;
    const bool has_batch =
        batch->meta.number >= version_state(writer->member->version)->first_batch &&
        batch->meta.range.source == file->source;
    /* What an earlier erasure left in its place need not be readable by the table's options. */
    const bool is_as_batch = has_batch && file->state == FILE_WAITING && batch->meta.range.edits;

    writer->has_lines = false;

    const int err = stored_file_visit_inode(
        writer->member, &writer->inode,
        &(struct scan_visitor){note_form_at_once, .end_file = note_form, .context = writer});
    if (err && err != ECANCELED && err != EBADMSG)
        return err;
    if (writer->marks && writer->marks->is_unsearchable && !is_as_batch)
        writer->fate = FATE_UNSEARCHABLE;
    else if (writer->has_lines && writer->marks && !writer->marks->is_unsearchable)
        writer->fate = FATE_REWRITTEN;
    else if (has_batch && file->state == FILE_WAITING)
        writer->fate = FATE_AS_BATCH;
    else if (file->state == FILE_APPLIED)
        writer->fate = FATE_DELETED;
    else
        return error_set(EBUSY,
                         "%s/%s has rows to erase, and cannot be rewritten before it has a batch; "
                         "deliver it or remove it first",
                         slice_escape(slice_of(writer->member->table->name)).string,
                         slice_escape(slice_of(path)).string);
    return 0;
}

static int examine(struct file_writer *writer, const struct inode *inode, const char *path)
{
    struct batch batch = {0};
    struct marks place;

    writer->inode = *inode;
    writer->fate = FATE_KEPT;
    if (!erasure_is_dirty(writer->erasure, inode->meta.source))
        return 0;

    int err = stored_file_locate(writer->member, inode, &batch, &place);
    writer->marks = erasure_find_marks(writer->erasure, &place);
    if (!err)
        err = choose_fate(writer, &batch, path);
    batch_release(&batch);
    return err;
}

static int plan_file(void *context, const struct inode *inode, const char *path)
{
    struct file_writer *writer = context;
    const int err = examine(writer, inode, path);

    if (err || writer->fate < FATE_DELETED)
        return err;
    writer->member->files_deleted++;
    job_report(&writer->erasure->job, "%s/%s %s deleted, since %s",
               slice_escape(slice_of(writer->member->table->name)).string,
               slice_escape(slice_of(path)).string,
               writer->erasure->request->only_plans ? "would be" : "is",
               writer->fate == FATE_DELETED
                   ? "it cannot be written again in its own format; its other rows are loaded"
                   : "it cannot be searched");
    return 0;
}

int files_plan(struct erasure *erasure, struct member *member)
{
    return stored_file_list(member, plan_file, &(struct file_writer){erasure, member});
}

static int write_text(void *context, const struct file_scan *scan)
{
    struct file_writer *writer = context;
    const struct read_options *options = &scan->resolver.file.options;
    int err = 0;

    writer->encoded.size = 0;
    if (!writer->has_head && !(scan->reader->is_headless && options->header))
        err = file_add_head(scan->reader->dialect, options, &writer->encoded);
    writer->has_head = true;
    if (!err && writer->text.size)
        err =
            dialect_add_text(scan->reader->dialect, buffer_slice(&writer->text), &writer->encoded);
    writer->text.size = 0;
    if (!err && (writer->text.failed || writer->encoded.failed))
        err = error_plain(ENOMEM);
    return err ? err : write_buffer_add(writer->bytes, buffer_slice(&writer->encoded));
}

static int take_records(void *context, const struct file_scan *scan,
                        const struct record_batch *batch)
{
    struct file_writer *writer = context;

    for (size_t row = 0; row < batch->rows; row++) {
        if (number_list_has(&writer->marks->places, batch->records[row].line))
            continue;
        buffer_add_slice(&writer->text, batch->records[row].raw);
        buffer_add_char(&writer->text, '\n');
    }
    return writer->text.size < TEXT_AT_ONCE ? 0 : write_text(writer, scan);
}

/* The source keeps its id, by which batches know their file, unless another file has filled it. */
static int replace_file(struct kv *kv, void *context)
{
    struct file_writer *writer = context;
    struct table *table = writer->member->table;
    struct inode_meta *file = &writer->inode.meta;
    struct source_record record;

    if (writer->fate >= FATE_DELETED)
        return inode_delete(kv, table, &writer->inode);

    int err = source_get(kv, file->source, &record);
    if (!err && record.size)
        file->source = 0;
    if (!err)
        err = writer->bytes
                  ? source_add_write_buffer(kv, &table->store->blobs, &file->source, writer->bytes)
                  : source_add_source(kv, &table->store->blobs, &file->source,
                                      writer->edited.converted, writer->edited.converted_size);
    file->size = writer->bytes ? writer->bytes->size : writer->edited.converted_size;
    file->position.last_size = 0;
    return err ? err : inode_put(kv, table, &writer->inode);
}

static int make_bytes(struct file_writer *writer)
{
    const struct table *table = writer->member->table;
    struct batch_meta meta = {0};

    if (writer->fate == FATE_AS_BATCH) {
        const int err =
            batch_load_meta(&meta, writer->erasure->copier.db, table->id, writer->inode.meta.batch);

        writer->edited = meta.range;
        writer->fate = meta.range.edits ? FATE_AS_BATCH : FATE_DELETED;
        return err;
    }
    if (writer->marks->is_plain) {
        writer->edited = (struct input_range){.converted = writer->marks->edited,
                                              .converted_size = writer->marks->edited_size};
        return 0;
    }
    writer->has_head = false;

    int err = write_buffer_new(&table->store->blobs, &writer->bytes);
    if (!err)
        err = stored_file_visit_inode(
            writer->member, &writer->inode,
            &(struct scan_visitor){take_records, .end_file = write_text, .context = writer});
    return err ? err : write_buffer_sync(writer->bytes);
}

static int write_file(void *context, const struct inode *inode, const char *path)
{
    struct file_writer *writer = context;

    int err = examine(writer, inode, path);
    if (err || writer->fate == FATE_KEPT)
        return err;
    if (writer->fate < FATE_DELETED)
        err = make_bytes(writer);
    if (!err)
        err = kv_update(writer->erasure->copier.db, replace_file, writer);
    if (err)
        write_buffer_destroy(writer->bytes);
    else
        write_buffer_detach(writer->bytes);
    writer->bytes = NULL;
    return err;
}

int files_write(struct erasure *erasure, struct member *member)
{
    struct file_writer writer = {erasure, member};
    const int err = stored_file_list(member, write_file, &writer);

    buffer_release(&writer.text);
    buffer_release(&writer.encoded);
    return err;
}
