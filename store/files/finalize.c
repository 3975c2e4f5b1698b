#include "files/finalize.h"

#include <errno.h>

#include "base/memory.h"
#include "command/define.h"
#include "command/submit.h"
#include "files/rotated_copy.h"
#include "load/read/resume.h"
#include "storage/table/role.h"

/* The state of committing one write buffer to its file. */
struct finalization {
    struct open_file *file;
    struct table *table;
    const struct writer_info *writer_info;
    struct file_info state;
    enum role role;

    struct write_buffer *write_buffer; /* NULL once the store has taken it over */
    bool is_append;
    struct write_buffer *absorbed; /* an append that was copied into `write_buffer` */
    struct resumption resumption;  /* of an absorbed append */
    bool is_rotated_copy;
    bool needs_whole;     /* an append that has to be finalized with the file's other bytes */
    const char *why_held; /* if that must then be held */
};

static int read_file_info(struct finalization *finalization)
{
    int err = open_file_get_info(finalization->file, &finalization->state);
    const char *path = buffer_string(&finalization->state.path);
    struct inode *inode = &finalization->state.written.inode;

    if (!err && path_area(slice_of(path)) == AREA_REVIEW)
        inode->meta.is_fix = role_replaces_fix(finalization->table, inode_place(inode));
    finalization->role = role_of(finalization->table, path);
    if (inode->meta.is_fix && path_area(slice_of(path)) == AREA_REVIEW &&
        role_of_fix(path) != ROLE_PLAIN)
        finalization->role = ROLE_PROPOSAL;
    /* A log that was rotated to another name still delivers through descriptors open on it. */
    if (finalization->is_append && finalization->writer_info->delivers &&
        finalization->role == ROLE_PLAIN && path_area(slice_of(path)) == AREA_STAGING)
        finalization->role = ROLE_DATA;
    if (finalization->role == ROLE_UNMARKED && finalization->writer_info->tainted[0])
        finalization->role = ROLE_DATA;
    return err;
}

static void note_recorded(struct finalization *finalization)
{
    write_buffer_detach(finalization->write_buffer);
    finalization->write_buffer = NULL;
    if (finalization->absorbed)
        finalization->absorbed->has_record = false;
}

static int store_bytes(struct kv *kv, void *context)
{
    struct finalization *finalization = context;
    struct inode inode;

    int err = written_file_refresh(kv, finalization->table, &finalization->state.written, &inode);
    if (err)
        return err;

    const uint64_t batch = inode.meta.batch;
    if (!finalization->is_append)
        inode.meta = (struct inode_meta){inode.meta.parent,  inode.meta.mode,
                                         inode.meta.uid,     inode.meta.gid,
                                         inode.meta.seconds, .nanoseconds = inode.meta.nanoseconds};
    if (finalization->role == ROLE_PART)
        inode.meta.batch = batch;
    if (path_area(buffer_slice(&finalization->state.path)) == AREA_REVIEW)
        inode.meta.is_fix = finalization->state.written.inode.meta.is_fix;
    inode.meta.size += finalization->write_buffer->size;
    inode_note_event(&inode, FILE_GOT_BYTES);
    if (finalization->is_rotated_copy)
        inode_note_event(&inode, FILE_FOUND_ROTATED);
    inode.meta.is_tainted |= finalization->writer_info->tainted[0] != '\0';
    err = source_add_write_buffer(kv, &finalization->table->store->blobs, &inode.meta.source,
                                  finalization->write_buffer);
    return err ? err : inode_put(kv, finalization->table, &inode);
}

/* Stores the bytes without making a batch. If the file has been removed, they are discarded. */
static int store(struct finalization *finalization)
{
    struct kv *kv = finalization->table->db;
    int write_error = finalization->writer_info->write_error;
    int err = write_buffer_sync(finalization->write_buffer);

    if (!err)
        err = (write_error || !finalization->write_buffer->size
                   ? kv_update_with_reserve
                   : kv_update)(kv, store_bytes, finalization);
    if (err == ENOENT) {
        write_buffer_discard(finalization->write_buffer);
        finalization->write_buffer = NULL;
        return 0;
    }
    if (err)
        return err;
    note_recorded(finalization);
    open_file_note_stored(finalization->file, &finalization->state, true);
    hidden_exit_set(finalization->table, finalization->state.written.inode.id,
                    finalization->writer_info->exit_is_hidden);
    return write_error ? error_plain(write_error) : 0;
}

static int redefine(struct finalization *finalization)
{
    const struct writer_info *writer_info = finalization->writer_info;
    struct define_request defining = {
        .table = finalization->table,
        .caller = writer_info->caller,
        .content = content_of_write_buffer(finalization->write_buffer),
        .file = finalization->state.written,
        .write_buffer =
            finalization->absorbed ? finalization->absorbed : finalization->write_buffer,
        .tainted = writer_info->tainted[0] ? writer_info->tainted : NULL,
    };
    int err = command_define(&defining);

    open_file_note_stored(finalization->file, &finalization->state, true);
    return err;
}

static int deliver_bytes(struct finalization *finalization)
{
    const struct writer_info *writer_info = finalization->writer_info;
    struct delivery delivery = {
        .table = finalization->table,
        .origin = finalization->is_append ? ORIGIN_APPEND : ORIGIN_WRITE,
        .user = user_name(writer_info->caller.uid),
        .path = buffer_string(&finalization->state.path),
        .file = finalization->state.written,
        .write_buffer = finalization->write_buffer,
        .speculation = finalization->is_append ? NULL : finalization->file->speculation,
        .tainted = writer_info->tainted[0] ? writer_info->tainted : NULL,
        .write_error = writer_info->write_error,
        .exit_is_hidden = writer_info->exit_is_hidden,
        .replaces_fix =
            !finalization->is_append &&
            role_replaces_fix(finalization->table, inode_place(&finalization->state.written.inode)),
        .is_stream = writer_info->is_stream,
        .keeps_file_unless_applied = finalization->absorbed != NULL,
        .absorbed = finalization->absorbed,
    };

    if (!delivery.tainted)
        delivery.tainted = finalization->why_held;
    if (finalization->absorbed && !delivery.tainted)
        delivery.tainted = inode_why_tainted(&finalization->state.written.inode);
    if (finalization->resumption.why_held[0] && !delivery.tainted)
        delivery.tainted = finalization->resumption.why_held;
    /* Programs remove a file that they could not complete, so a removed file is suspect. */
    if (finalization->state.is_removed && !finalization->is_append && !finalization->absorbed &&
        !delivery.tainted)
        delivery.tainted = finalization->file->settles_at
                               ? "the file was removed or replaced before it had settled"
                               : "the file was removed or replaced before it was closed";

    int err = submit_delivery(&delivery);
    finalization->needs_whole = delivery.state == DELIVERY_NEEDS_WHOLE;
    finalization->why_held = delivery.why_whole_is_held;
    if (!finalization->is_append)
        open_file_stop_speculating(finalization->file);
    if (delivery.state == DELIVERY_RECORDED) {
        note_recorded(finalization);
        open_file_note_stored(finalization->file, &finalization->state, delivery.file_is_stored);
    }
    return err;
}

static int finalize_whole(struct finalization *finalization)
{
    const enum role role = finalization->role;
    int err = 0;

    if (role == ROLE_DEFINITION)
        return redefine(finalization);
    if (finalization->write_buffer->size && role == ROLE_PLAIN)
        role_report_ignored(finalization->table, buffer_string(&finalization->state.path));
    if (!finalization->write_buffer->size || (role != ROLE_DATA && role != ROLE_PROPOSAL))
        return store(finalization);
    if (role == ROLE_DATA && !finalization->writer_info->tainted[0])
        err = rotated_copy_check(
            finalization->table, inode_place(&finalization->state.written.inode),
            content_of_write_buffer(finalization->write_buffer), &finalization->is_rotated_copy);
    if (err)
        return err;
    return finalization->is_rotated_copy ? store(finalization) : deliver_bytes(finalization);
}

/* Does nothing but set `needs_whole` if the bytes cannot be dealt with apart from the others. */
static int finalize_addition(struct finalization *finalization)
{
    inode_touch(&finalization->state.written.inode);
    finalization->state.written.changes |= CHANGE_MTIME;
    if (finalization->role == ROLE_DATA)
        return deliver_bytes(finalization);
    finalization->needs_whole =
        finalization->role == ROLE_PROPOSAL || finalization->role == ROLE_DEFINITION;
    return finalization->needs_whole ? 0 : store(finalization);
}

/* Makes a write buffer of the file's first `size` stored bytes, then `between`, then `more`. */
static int join(struct table *table, const struct inode *inode, uint64_t size, struct slice between,
                const struct write_buffer *more, struct write_buffer **joined)
{
    struct blob_store *blobs = &table->store->blobs;

    int err = write_buffer_new(blobs, joined);
    if (!err)
        err = content_copy(blobs, (struct content){.source = inode->meta.source, .to = size},
                           *joined);
    if (!err && between.size)
        err = write_buffer_add(*joined, between);
    if (!err && more)
        err = content_copy(blobs, content_of_write_buffer(more), *joined);
    if (err) {
        write_buffer_destroy(*joined);
        *joined = NULL;
    }
    return err;
}

/*
 * The file's last applied line has no line end. Decides whether the new bytes continue that line,
 * and if not, puts in `line_end` what must be inserted before them.
 */
static int follow_last_line(struct finalization *finalization, bool continues_line,
                            struct buffer *line_end)
{
    const struct inode *inode = &finalization->state.written.inode;
    struct resumption *resumption = &finalization->resumption;
    struct version *version = version_published(finalization->table);

    int err = resumption_examine(resumption, version->table->db, version, inode,
                                 finalization->write_buffer);
    version_release(version);
    if (continues_line && !resumption->changes_row)
        resumption_release(resumption);
    if (err || continues_line || resumption->may_continue)
        return err;
    return resumption_add_line_end(finalization->table->db, finalization->table, inode,
                                   finalization->write_buffer, line_end);
}

/* Commits an append as a rewrite of the whole file. The caller holds `write_lock` exclusively. */
static int finalize_as_whole(struct finalization *finalization, bool continues_line)
{
    const struct inode *inode = &finalization->state.written.inode;
    struct buffer line_end = {0};
    struct write_buffer *whole;
    int err = 0;

    if (finalization->role == ROLE_DATA && inode->meta.state == FILE_APPLIED &&
        inode->meta.position.last_size)
        err = follow_last_line(finalization, continues_line, &line_end);
    if (!err)
        err = join(finalization->table, inode, inode->meta.size, buffer_slice(&line_end),
                   finalization->write_buffer, &whole);
    buffer_release(&line_end);
    if (err)
        return err;
    finalization->absorbed = finalization->write_buffer;
    finalization->write_buffer = whole;
    finalization->is_append = false;
    return finalize_whole(finalization);
}

/*
 * A write buffer that is still here was not taken over by the store. If it was persisted, the next
 * mount recovers it.
 */
static void finalize_release(struct finalization *finalization)
{
    write_buffer_destroy(finalization->write_buffer);
    write_buffer_destroy(finalization->absorbed);
    resumption_release(&finalization->resumption);
    buffer_release(&finalization->state.path);
}

static int append_exclusively(struct open_file *file, struct write_buffer *write_buffer,
                              const struct writer_info *writer_info, bool continues_line)
{
    struct finalization finalization = {file, file->table, writer_info,
                                        .write_buffer = write_buffer, .is_append = true};

    int err = read_file_info(&finalization);
    /* A write at the end of a line that has no line end changes that line. */
    if (!err && continues_line && finalization.role == ROLE_DATA &&
        finalization.state.written.inode.meta.position.last_size)
        finalization.needs_whole = true;
    else if (!err)
        err = finalize_addition(&finalization);
    if (finalization.needs_whole)
        err = finalize_as_whole(&finalization, continues_line);
    finalize_release(&finalization);
    return err;
}

static void finalize_deferred(struct open_file *file)
{
    while (file->deferred) {
        struct deferred_append *append = file->deferred;
        int err = append_exclusively(file, append->write_buffer, &append->writer_info, false);

        if (err && err != EBADMSG)
            store_report(file->table->store, file->table, "storing an append");
        file->deferred = append->next;
        memory_free(append);
    }
}

int finalize_write_buffer(struct open_file *file)
{
    const struct writer_info *writer_info = &file->writer_info;
    struct finalization finalization = {file, file->table, writer_info,
                                        .write_buffer = file->write_buffer};
    struct error outcome;
    int err = 0;

    if (file->base && file->write_buffer->size) {
        finalization.write_buffer = NULL;
        err = append_exclusively(file, file->write_buffer, writer_info, true);
    } else if (file->write_buffer && !file->base) {
        err = read_file_info(&finalization);
        if (file->write_state == WRITE_MARKED && finalization.role == ROLE_UNMARKED)
            finalization.role = ROLE_DATA;
        /* Only the delivery of a whole file can use the speculative parse. */
        if (finalization.role != ROLE_DATA && finalization.role != ROLE_PROPOSAL)
            open_file_stop_speculating(file);
        if (!err)
            err = finalize_whole(&finalization);
    }
    error_save(&outcome, err);
    open_file_stop_speculating(file);
    finalize_release(&finalization);
    file->write_buffer = NULL;
    file->base = 0;
    file->writer_info = (struct writer_info){0};
    holes_release(&file->holes);

    mutex_lock(&file->table->files->lock, RANK_FILES);
    open_file_enter(file, WRITE_IDLE);
    mutex_unlock(&file->table->files->lock);
    finalize_deferred(file);
    return err ? error_restore(&outcome) : 0;
}

static int defer(struct open_file *file, struct write_buffer *write_buffer,
                 const struct writer_info *writer_info)
{
    struct deferred_append *append = memory_new(sizeof *append);
    struct deferred_append **end = &file->deferred;

    int err = append ? finalize_persist(file, write_buffer, true, &writer_info->caller) : ENOMEM;
    if (err) {
        memory_free(append);
        write_buffer_destroy(write_buffer);
        return err;
    }
    *append = (struct deferred_append){write_buffer, *writer_info, NULL};
    while (*end)
        end = &(*end)->next;
    *end = append;
    return 0;
}

int finalize_append(struct open_file *file, struct write_buffer *write_buffer,
                    const struct writer_info *writer_info)
{
    struct finalization finalization = {file, file->table, writer_info,
                                        .write_buffer = write_buffer, .is_append = true};

    rwlock_read(&file->write_lock, RANK_WRITE_LOCK);
    finalization.needs_whole = open_file_is_buffered(file);
    int err = finalization.needs_whole ? 0 : read_file_info(&finalization);
    if (!err && !finalization.needs_whole)
        err = finalize_addition(&finalization);
    rwlock_unlock(&file->write_lock);

    if (finalization.needs_whole) {
        finalization.write_buffer = NULL;
        rwlock_write(&file->write_lock, RANK_WRITE_LOCK);
        err = open_file_is_buffered(file)
                  ? defer(file, write_buffer, writer_info)
                  : append_exclusively(file, write_buffer, writer_info, false);
        rwlock_unlock(&file->write_lock);
    }
    finalize_release(&finalization);
    return err;
}

int finalize_persist(struct open_file *file, struct write_buffer *write_buffer, bool is_append,
                     const struct caller *caller)
{
    struct file_info state = {0};
    const struct inode_meta *meta = &state.written.inode.meta;

    int err = open_file_get_info(file, &state);
    struct write_buffer_label label = {
        .table = file->table->id,
        .is_append = is_append,
        .dialect = is_append ? meta->position.dialect : 0,
        .writer = caller->uid,
        .mode = meta->mode,
        .uid = meta->uid,
        .gid = meta->gid,
    };
    if (!err)
        err = write_buffer_persist(write_buffer, &label, buffer_string(&state.path));
    buffer_release(&state.path);
    return err;
}

int finalize_copy_stored_bytes(struct open_file *file, uint64_t limit)
{
    struct file_info state = {0};
    struct write_buffer *whole = NULL;

    int err = open_file_get_info(file, &state);
    if (!err)
        err = join(file->table, &state.written.inode, min(limit, file->base), (struct slice){0},
                   limit > file->base ? file->write_buffer : NULL, &whole);
    buffer_release(&state.path);
    if (!err && file->write_buffer->has_record)
        err = finalize_persist(file, whole, false,
                               &(struct caller){.uid = (uid_t)state.written.inode.meta.uid});
    if (err) {
        write_buffer_destroy(whole);
        return err;
    }
    write_buffer_discard(file->write_buffer);
    file->write_buffer = whole;
    file->base = 0;
    return 0;
}
