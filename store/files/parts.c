#include "files/parts.h"

#include <errno.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"
#include "command/submit.h"
#include "files/open_file.h"
#include "format/part_list.h"

struct found_file {
    char *name; /* within the directory */
    uint64_t id;
    struct inode_meta meta;
};

struct gathering {
    struct table *table;
    const struct schema *schema;
    const struct inode *directory;
    bool takes_any_name; /* `upsertfs load --together` made it */
    bool takes_applied;  /* files too that an earlier batch has had */

    struct found_file *files;
    size_t count;
    size_t capacity;
    struct number_list directories;
    struct buffer name;

    struct directory_parts parts;
    uint64_t source; /* pinned; 0 if there is nothing to deliver */
    uint64_t size;
    const char *tainted;
};

static int add_file(struct gathering *gathering, const struct inode *inode)
{
    const struct schema *schema = gathering->schema;
    const bool is_marker =
        strcmp(inode->name, TOGETHER_MARKER) == 0 ||
        (schema && schema->directory_marker && strcmp(inode->name, schema->directory_marker) == 0);

    if (is_marker || !inode->meta.size ||
        (!gathering->takes_any_name && !schema_is_data_name(schema, inode->name)))
        return 0;

    const char *name = buffer_string(&gathering->name);
    char *copy = gathering->name.failed ? NULL : memory_copy(name, strlen(name) + 1);
    if (!copy || memory_grow(&gathering->files, &gathering->capacity, gathering->count + 1,
                             sizeof *gathering->files)) {
        memory_free(copy);
        return error_plain(ENOMEM);
    }
    gathering->files[gathering->count++] = (struct found_file){copy, inode->id, inode->meta};
    return 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the directories are. */
static int find_files(struct kv *kv, struct gathering *gathering, uint64_t directory)
{
    const size_t size = gathering->name.size;
    struct number_list children = {0};

    int err = number_list_add(&gathering->directories, directory);
    if (!err)
        err = inode_list_ids(kv, gathering->table, directory, &children);
    for (size_t i = 0; i < children.count && !err; i++) {
        struct inode child;

        err = inode_get(kv, gathering->table, children.items[i], &child);
        if (err)
            break;
        buffer_printf(&gathering->name, size ? "/%s" : "%s", child.name);
        if (!inode_is_directory(&child))
            err = add_file(gathering, &child);
        else if (child.name[0] != '.' && child.name[0] != '_')
            err = find_files(kv, gathering, child.id);
        gathering->name.size = size;
    }
    number_list_release(&children);
    return err;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct found_file *)a)->name, ((const struct found_file *)b)->name);
}

static bool is_taken(const struct gathering *gathering, const struct found_file *file)
{
    return gathering->takes_applied || file->meta.state != FILE_APPLIED;
}

/* A directory with no data file counts as new, so that it fails. */
static bool survey(struct gathering *gathering)
{
    const struct inode_meta *directory = &gathering->directory->meta;
    uint64_t *fingerprint = &gathering->parts.fingerprint;
    bool has_new = gathering->count == 0;

    for (size_t i = 0; i < gathering->count; i++) {
        const struct found_file *file = &gathering->files[i];

        *fingerprint =
            hash_slice(slice_of(file->name),
                       hash_pair(hash_pair(file->meta.source, file->meta.size), *fingerprint));
        has_new |= file->meta.state != FILE_APPLIED;
        if (file->meta.is_tainted)
            gathering->tainted = "the writer of one of its files died or failed";
    }
    return has_new ||
           (gathering->takes_applied &&
            (directory->state != FILE_APPLIED || directory->position.fingerprint != *fingerprint));
}

/* `bytes` has the padding of the member before, which is stored together with this one's header. */
static int add_member(struct kv *kv, struct gathering *gathering, const struct found_file *file,
                      struct buffer *bytes)
{
    struct blob_store *blobs = &gathering->table->store->blobs;
    const uint64_t facts[] = {file->id, file->meta.source, file->meta.size};

    int err = tar_add_header(bytes, file->name, file->meta.size, file->meta.seconds);
    if (!err)
        err = source_add_bytes(kv, blobs, &gathering->source, buffer_slice(bytes));
    if (!err)
        err = source_add_source(kv, blobs, &gathering->source, file->meta.source, file->meta.size);
    for (size_t i = 0; i < COUNT_OF(facts) && !err; i++)
        err = number_list_add(&gathering->parts.files, facts[i]);
    gathering->size += bytes->size + file->meta.size;
    bytes->size = 0;
    tar_add_padding(bytes, file->meta.size);
    return err;
}

/* One update lists the files and uses their sources, so that none can go in between. */
static int make_archive(struct kv *kv, void *context)
{
    struct gathering *gathering = context;
    struct blob_store *blobs = &gathering->table->store->blobs;
    struct buffer bytes = {0};

    int err = find_files(kv, gathering, gathering->directory->id);
    if (!err && gathering->count)
        qsort(gathering->files, gathering->count, sizeof *gathering->files, compare_names);
    if (err || !survey(gathering))
        return err;
    for (size_t i = 0; i < gathering->count && !err; i++)
        if (is_taken(gathering, &gathering->files[i]))
            err = add_member(kv, gathering, &gathering->files[i], &bytes);
    tar_add_end(&bytes);
    gathering->size += bytes.size;
    if (!err)
        err = bytes.failed ? buffer_status(&bytes)
                           : source_add_bytes(kv, blobs, &gathering->source, buffer_slice(&bytes));
    buffer_release(&bytes);
    if (!err)
        err = source_mark_unused(kv, gathering->source);
    if (!err)
        err = source_pin(blobs, gathering->source);
    if (err)
        gathering->source = 0;
    return err;
}

static bool has_open_file(struct gathering *gathering)
{
    struct table_files *files = gathering->table->files;
    bool has = false;

    number_list_sort(&gathering->directories);
    mutex_lock(&files->lock, RANK_FILES);
    for (const struct open_file *file = files->open_files; file; file = file->next)
        has |= open_file_is_buffered(file) &&
               number_list_has(&gathering->directories, file->known.inode.meta.parent) &&
               schema_is_data_name(gathering->schema, file->known.inode.name);
    mutex_unlock(&files->lock);
    return has;
}

static void gathering_release(struct gathering *gathering)
{
    source_unpin(&gathering->table->store->blobs, gathering->source);
    for (size_t i = 0; i < gathering->count; i++)
        memory_free(gathering->files[i].name);
    memory_free(gathering->files);
    number_list_release(&gathering->directories);
    number_list_release(&gathering->parts.files);
    buffer_release(&gathering->name);
}

static bool has_file(struct table *table, const struct inode *directory, const char *name)
{
    struct inode inode;

    return name &&
           inode_find(table->db, table, (struct file_place){directory->id, name}, &inode) == 0;
}

static int deliver(struct table *table, const struct inode *directory, const char *path,
                   const struct caller *caller, bool takes_applied, bool *has_batch)
{
    struct version *version = version_published(table);
    const struct schema *schema = version_schema(version);
    struct gathering gathering = {
        table, schema, directory, has_file(table, directory, TOGETHER_MARKER),
        takes_applied || (schema && (schema->snapshot || schema->has_occurrence))};

    int err = kv_encoding(table->db) == SERIAL_TAGGED
                  ? kv_update(table->db, make_archive, &gathering)
                  : error_set(ENOTSUP, "files are loaded together only in a store of the newest "
                                       "format; unmount it, and run upsertfs upgrade");
    if (!err && has_open_file(&gathering))
        gathering.tainted = "one of its files was still being written";
    version_release(version);
    *has_batch = gathering.source != 0;
    if (!err && *has_batch)
        err = submit_delivery(&(struct delivery){
            .table = table,
            .origin = ORIGIN_RENAME,
            .user = user_name(caller->uid),
            .path = path,
            .file = {*directory, .is_stored = true},
            .parts = &gathering.parts,
            .tainted = gathering.tainted,
            .range = {gathering.source, .to = gathering.size, .parts = PARTS_OF_DIRECTORY},
        });
    gathering_release(&gathering);
    return err;
}

int parts_deliver_marked(struct table *table, uint64_t directory, const struct caller *caller)
{
    struct buffer path = {0};
    struct open_file *file;
    struct inode inode;

    int err = open_file_join(table, directory, &file);
    if (err)
        return err;

    /* The lock is exclusive, so that two markers cannot both deliver it. */
    rwlock_write(&file->write_lock, RANK_WRITE_LOCK);
    err = inode_get(table->db, table, directory, &inode);
    if (!err)
        err = inode_path(table->db, table, inode_place(&inode), &path);
    if (!err)
        err = deliver(table, &inode, buffer_string(&path), caller, false, &(bool){0});
    rwlock_unlock(&file->write_lock);
    open_file_leave(file);
    buffer_release(&path);
    return err;
}

bool parts_are_marked(struct table *table, const struct inode *directory, const char *path)
{
    struct version *version = version_published(table);
    const struct schema *schema = version_schema(version);
    const bool has_marker = has_file(table, directory, TOGETHER_MARKER) ||
                            has_file(table, directory, schema ? schema->directory_marker : NULL);

    version_release(version);
    return !path_is_hidden(slice_of(path)) && (has_marker || directory->meta.state == FILE_WAITING);
}

int parts_deliver_renamed(struct table *table, const struct inode *directory, const char *from,
                          const char *to, const struct caller *caller, bool *is_moved)
{
    const bool is_proposed = path_area(slice_of(to)) == AREA_REVIEW;
    struct inode renamed = *directory;

    *is_moved = false;
    if (is_proposed && directory->meta.state == FILE_WAITING)
        return 0;
    /* As with a file, what is moved to review/ is planned anew, though it has been applied. */
    const bool leaves_staging = is_proposed && path_area(slice_of(from)) == AREA_STAGING;
    if (leaves_staging)
        inode_note_event(&renamed, FILE_MOVED_TO_REVIEW);
    return deliver(table, &renamed, to, caller, leaves_staging, is_moved);
}
