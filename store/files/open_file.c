#include "files/open_file.h"

#include <errno.h>

#include "base/memory.h"
#include "base/state_machine.h"

void open_file_enter(struct open_file *file, enum write_state state)
{
    static const struct state_rule machine[] = {
        [WRITE_IDLE] = {"idle", STATE_BIT(WRITE_IDLE) | STATE_BIT(WRITE_BUFFERED)},
        [WRITE_BUFFERED] = {"buffered", STATE_BIT(WRITE_MARKED) | STATE_BIT(WRITE_IDLE)},
        [WRITE_MARKED] = {"marked", STATE_BIT(WRITE_MARKED) | STATE_BIT(WRITE_IDLE)},
    };

    file->write_state = state_move(machine, file->write_state, state);
}

void open_file_stop_speculating(struct open_file *file)
{
    speculation_destroy(file->speculation);
    file->speculation = NULL;
}

void open_file_note_writer(struct open_file *file, const struct writer_info *writer)
{
    struct writer_info *all = &file->writer_info;

    all->caller = writer->caller;
    all->delivers |= writer->delivers;
    all->edits_planned |= writer->edits_planned;
    all->is_stream |= writer->is_stream;
    all->exit_is_hidden |= writer->exit_is_hidden;
    if (!all->tainted[0])
        memcpy(all->tainted, writer->tainted, sizeof all->tainted);
    if (!all->write_error)
        all->write_error = writer->write_error;
}

struct open_file *open_file_by_id(struct table *table, uint64_t id)
{
    struct open_file *file = table->files->open_files;

    while (file && file->id != id)
        file = file->next;
    return file;
}

struct open_file *open_file_by_place(struct table *table, struct file_place place)
{
    for (struct open_file *file = table->files->open_files; file; file = file->next) {
        const struct inode *inode = &file->known.inode;

        if (!file->known.is_stored && inode->meta.parent == place.parent &&
            strcmp(inode->name, place.name) == 0)
            return file;
    }
    return NULL;
}

void open_file_overlay(const struct open_file *file, struct attributes *attributes)
{
    struct attributes known = inode_attributes(&file->known.inode);

    if (file->known.changes & CHANGE_MODE)
        attributes->mode = known.mode;
    if (file->known.changes & CHANGE_UID)
        attributes->uid = known.uid;
    if (file->known.changes & CHANGE_GID)
        attributes->gid = known.gid;
    if (file->known.changes & CHANGE_MTIME)
        attributes->mtime = known.mtime;
    if (open_file_is_buffered(file))
        attributes->size = file->size;
}

/* The caller holds the table's files->lock. */
static struct open_file *add_file(struct table *table, const struct written_file *known)
{
    struct open_file *file = memory_zeroed(1, sizeof *file);

    if (!file)
        return NULL;
    file->table = table_retain(table);
    file->id = known->inode.id;
    file->handles = 1;
    file->known = *known;
    rwlock_init(&file->write_lock);
    file->next = table->files->open_files;
    table->files->open_files = file;
    table->open_file_count++;
    return file;
}

int open_file_create(struct table *table, const struct inode *inode, struct open_file **file)
{
    int err = 0;

    mutex_lock(&table->files->lock, RANK_FILES);
    if (open_file_by_place(table, inode_place(inode)))
        err = error_plain(EEXIST);
    else if (!(*file = add_file(table, &(struct written_file){.inode = *inode})))
        err = ENOMEM;
    mutex_unlock(&table->files->lock);
    return err;
}

int open_file_join(struct table *table, uint64_t id, struct open_file **file)
{
    mutex_lock(&table->files->lock, RANK_FILES);
    *file = open_file_by_id(table, id);
    if (*file)
        (*file)->handles++;
    else
        *file = add_file(table, &(struct written_file){.inode.id = id, .is_stored = true});
    mutex_unlock(&table->files->lock);
    return *file ? 0 : ENOMEM;
}

void open_file_leave(struct open_file *file)
{
    struct table *table = file->table;
    struct open_file **link = &table->files->open_files;

    mutex_lock(&table->files->lock, RANK_FILES);
    bool is_last = --file->handles == 0;
    while (is_last && *link != file)
        link = &(*link)->next;
    if (is_last) {
        *link = file->next;
        table->open_file_count--;
    }
    mutex_unlock(&table->files->lock);
    if (!is_last)
        return;

    assert(!file->write_buffer && !file->deferred);
    source_unpin(&table->store->blobs, file->known.inode.meta.source);
    pthread_rwlock_destroy(&file->write_lock);
    buffer_release(&file->path);
    memory_free(file);
    table_release(table);
}

/* Brings `known` up to date, with its source pinned. The caller holds the table's files->lock. */
static int refresh(struct open_file *file)
{
    struct table *table = file->table;
    struct written_file *known = &file->known;
    struct inode inode;

    while (known->is_stored && !file->is_removed) {
        uint64_t pinned = known->inode.meta.source;
        int err = written_file_refresh(table->db, table, known, &inode);

        if (err == ENOENT && known->inode.meta.mode) {
            file->is_removed = true;
            return 0;
        }
        if (!err && inode.meta.source != pinned)
            err = source_pin(&table->store->blobs, inode.meta.source);
        if (err)
            return err;
        known->inode = inode;
        if (inode.meta.source == pinned)
            break;
        /* The file may have changed source before it was pinned, so loop to check it again. */
        source_unpin(&table->store->blobs, pinned);
    }
    return file->is_removed ? 0
                            : inode_path(table->db, table, inode_place(&known->inode), &file->path);
}

int open_file_get_info(struct open_file *file, struct file_info *state)
{
    mutex_lock(&file->table->files->lock, RANK_FILES);
    int err = refresh(file);
    state->written = file->known;
    state->is_removed = file->is_removed;
    buffer_set(&state->path, buffer_slice(&file->path));
    if (file->path.failed)
        buffer_release(&file->path);
    mutex_unlock(&file->table->files->lock);
    buffer_string(&state->path);
    return err ? err : buffer_status(&state->path);
}

void open_file_note_stored(struct open_file *file, const struct file_info *state, bool is_stored)
{
    const struct inode_meta *then = &state->written.inode.meta;
    const struct inode_meta *now = &file->known.inode.meta;

    if (!is_stored)
        return;
    mutex_lock(&file->table->files->lock, RANK_FILES);
    file->known.is_stored = true;
    if (then->mode == now->mode && then->uid == now->uid && then->gid == now->gid &&
        then->seconds == now->seconds && then->nanoseconds == now->nanoseconds)
        file->known.changes = 0;
    /*
     * Pins the new bytes, so that readers keep them if the file is removed. If this fails they keep
     * the older bytes.
     */
    if (file->handles > 1)
        refresh(file);
    mutex_unlock(&file->table->files->lock);
}

struct storing {
    struct table *table;
    const struct written_file *file;
};

static int store_inode(struct kv *kv, void *context)
{
    const struct storing *storing = context;
    struct inode inode;
    int err = written_file_refresh(kv, storing->table, storing->file, &inode);

    if (!err)
        err = inode_put(kv, storing->table, &inode);
    if (!err && inode.id == FILE_STAGING && (storing->file->changes & ~(unsigned)CHANGE_MTIME))
        err = inode_update_fixes(kv, storing->table);
    return err;
}

int open_file_store(struct open_file *file)
{
    struct file_info state = {0};
    int err = open_file_get_info(file, &state);

    if (!err && (!state.written.is_stored || state.written.changes)) {
        err =
            kv_update(file->table->db, store_inode, &(struct storing){file->table, &state.written});
        err = err == ENOENT ? 0 : err;
        open_file_note_stored(file, &state, !err);
    }
    buffer_release(&state.path);
    return err;
}

int file_change(struct table *table, uint64_t id, unsigned which, const struct attributes *wanted)
{
    if (table->store->options.read_only)
        return error_plain(EROFS);

    /* The changes to a file that is being written are stored with its bytes. */
    mutex_lock(&table->files->lock, RANK_FILES);
    struct open_file *file = open_file_by_id(table, id);
    bool is_put_off = file && (open_file_is_buffered(file) || !file->known.is_stored);
    if (file)
        inode_change(&file->known.inode, which, wanted);
    if (is_put_off)
        file->known.changes |= which;
    mutex_unlock(&table->files->lock);
    if (is_put_off)
        return 0;

    struct written_file changed = {.inode.id = id, .is_stored = true, .changes = which};
    inode_change(&changed.inode, which, wanted);
    int err = kv_update(table->db, store_inode, &(struct storing){table, &changed});
    return err == ENOENT && file ? 0 : err;
}

int open_file_store_at(struct table *table, struct file_place place)
{
    mutex_lock(&table->files->lock, RANK_FILES);
    struct open_file *file = open_file_by_place(table, place);
    if (file)
        file->handles++;
    mutex_unlock(&table->files->lock);
    if (!file)
        return 0;

    int err = open_file_store(file);
    open_file_leave(file);
    return err;
}

int open_file_lock_shared(struct table *table, uint64_t id, struct open_file **paused)
{
    int err = open_file_join(table, id, paused);

    if (!err)
        rwlock_read(&(*paused)->write_lock, RANK_WRITE_LOCK);
    return err;
}

void open_file_unlock_shared(struct open_file *file)
{
    if (!file)
        return;
    rwlock_unlock(&file->write_lock);
    open_file_leave(file);
}
