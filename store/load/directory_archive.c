#include "load/directory_archive.h"

#include <errno.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"
#include "format/part_list.h"

struct found_file {
    char *name; /* within the directory */
    uint64_t id;
    struct inode_meta meta;
};

static int add_file(struct directory_archive *archive, const struct inode *inode)
{
    const struct schema *schema = archive->schema;
    const bool is_marker =
        strcmp(inode->name, TOGETHER_MARKER) == 0 ||
        (schema && schema->directory_marker && strcmp(inode->name, schema->directory_marker) == 0);

    if (is_marker || !inode->meta.size ||
        (!archive->takes_any_name && !schema_is_data_name(schema, inode->name)))
        return 0;

    const char *name = buffer_string(&archive->name);
    char *copy = archive->name.failed ? NULL : memory_copy(name, strlen(name) + 1);
    if (!copy || memory_grow(&archive->files, &archive->capacity, archive->count + 1,
                             sizeof *archive->files)) {
        memory_free(copy);
        return error_plain(ENOMEM);
    }
    archive->files[archive->count++] = (struct found_file){copy, inode->id, inode->meta};
    return 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the directories are. */
static int find_files(struct kv *kv, struct directory_archive *archive, uint64_t directory)
{
    const size_t size = archive->name.size;
    struct number_list children = {0};

    int err = number_list_add(&archive->directories, directory);
    if (!err)
        err = inode_list_ids(kv, archive->table, directory, &children);
    for (size_t i = 0; i < children.count && !err; i++) {
        struct inode child;

        err = inode_get(kv, archive->table, children.items[i], &child);
        if (err)
            break;
        buffer_printf(&archive->name, size ? "/%s" : "%s", child.name);
        if (!inode_is_directory(&child))
            err = add_file(archive, &child);
        else if (child.name[0] != '.' && child.name[0] != '_')
            err = find_files(kv, archive, child.id);
        archive->name.size = size;
    }
    number_list_release(&children);
    return err;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct found_file *)a)->name, ((const struct found_file *)b)->name);
}

static bool is_taken(const struct directory_archive *archive, const struct found_file *file)
{
    return archive->takes_applied || file->meta.state != FILE_APPLIED;
}

/* A directory with no data file counts as new, so that it fails. */
static bool survey(struct directory_archive *archive)
{
    const struct inode_meta *directory = &archive->directory->meta;
    uint64_t *fingerprint = &archive->parts.fingerprint;
    bool has_new = archive->count == 0;

    for (size_t i = 0; i < archive->count; i++) {
        const struct found_file *file = &archive->files[i];

        *fingerprint =
            hash_slice(slice_of(file->name),
                       hash_pair(hash_pair(file->meta.source, file->meta.size), *fingerprint));
        has_new |= file->meta.state != FILE_APPLIED;
        if (file->meta.is_tainted)
            archive->tainted = "the writer of one of its files died or failed";
    }
    return has_new || (archive->takes_applied && (directory->state != FILE_APPLIED ||
                                                  directory->position.fingerprint != *fingerprint));
}

/* `bytes` has the padding of the member before, which is stored together with this one's header. */
static int add_member(struct kv *kv, struct directory_archive *archive,
                      const struct found_file *file, struct buffer *bytes)
{
    struct blob_store *blobs = &archive->table->store->blobs;
    const uint64_t facts[] = {file->id, file->meta.source, file->meta.size};

    int err = tar_add_header(bytes, file->name, file->meta.size, file->meta.seconds);
    if (!err)
        err = source_add_bytes(kv, blobs, &archive->source, buffer_slice(bytes));
    if (!err)
        err = source_add_source(kv, blobs, &archive->source, file->meta.source, file->meta.size);
    for (size_t i = 0; i < COUNT_OF(facts) && !err; i++)
        err = number_list_add(&archive->parts.files, facts[i]);
    archive->size += bytes->size + file->meta.size;
    bytes->size = 0;
    tar_add_padding(bytes, file->meta.size);
    return err;
}

/* One update lists the files and uses their sources, so that none can go in between. */
static int make_archive(struct kv *kv, void *context)
{
    struct directory_archive *archive = context;
    struct blob_store *blobs = &archive->table->store->blobs;
    struct buffer bytes = {0};

    int err = find_files(kv, archive, archive->directory->id);
    if (!err && archive->count)
        qsort(archive->files, archive->count, sizeof *archive->files, compare_names);
    if (err || !survey(archive))
        return err;
    for (size_t i = 0; i < archive->count && !err; i++)
        if (is_taken(archive, &archive->files[i]))
            err = add_member(kv, archive, &archive->files[i], &bytes);
    tar_add_end(&bytes);
    archive->size += bytes.size;
    if (!err)
        err = bytes.failed ? buffer_status(&bytes)
                           : source_add_bytes(kv, blobs, &archive->source, buffer_slice(&bytes));
    buffer_release(&bytes);
    if (!err)
        err = source_mark_unused(kv, archive->source);
    if (!err)
        err = source_pin(blobs, archive->source);
    if (err)
        archive->source = 0;
    return err;
}

bool directory_has_file(struct table *table, const struct inode *directory, const char *name)
{
    struct inode inode;

    return name &&
           inode_find(table->db, table, (struct file_place){directory->id, name}, &inode) == 0;
}

/* For a directory that has been applied before: whether it would now bring rows back or twice. */
static int check_again(struct directory_archive *archive, bool *omits_parts)
{
    struct table *table = archive->table;
    bool has_applied = false;
    bool has_rewritten = false;
    struct batch_meta last;
    uint64_t undone = 0;

    for (size_t i = 0; i < archive->count; i++) {
        const struct inode_meta *file = &archive->files[i].meta;

        has_applied |= file->state == FILE_APPLIED;
        has_rewritten |= file->state != FILE_APPLIED && file->batch;
    }
    *omits_parts = has_applied && !archive->takes_applied;
    if (!has_applied || archive->directory->meta.state != FILE_APPLIED)
        return 0;
    if (*omits_parts && has_rewritten && archive->schema && !archive->schema->key.count)
        archive->tainted =
            "a part that was applied has been written again, so its rows may be added twice";
    if (*omits_parts)
        return 0;

    struct version *version = version_published(table);
    int err = batch_load_meta(&last, table->db, table->id, archive->directory->meta.batch);
    if (!err)
        err = batch_find_undone(table->db, table->id, version_number(version), last.range.source,
                                last.range.to, &undone);
    version_release(version);
    if (undone)
        archive->tainted = "the directory still has the parts of a batch that was undone; remove "
                           "those that are wrong";
    return err;
}

int directory_archive_make(struct directory_archive *archive, struct delivery *delivery)
{
    const struct schema *schema = archive->schema;
    struct table *table = archive->table;

    if (kv_encoding(table->db) != SERIAL_TAGGED)
        return error_set(ENOTSUP, "files are loaded together only in a store of the newest "
                                  "format; unmount it, and run upsertfs upgrade");
    archive->takes_any_name = directory_has_file(table, archive->directory, TOGETHER_MARKER);
    archive->takes_applied |= schema && (schema->snapshot || schema->has_occurrence);

    int err = kv_update(table->db, make_archive, archive);
    delivery->range =
        (struct input_range){archive->source, .to = archive->size, .parts = PARTS_OF_DIRECTORY};
    if (!err)
        err = check_again(archive, &delivery->range.omits_parts);
    delivery->parts = &archive->parts;
    delivery->tainted = archive->tainted;
    return err;
}

void directory_archive_release(struct directory_archive *archive)
{
    source_unpin(&archive->table->store->blobs, archive->source);
    for (size_t i = 0; i < archive->count; i++)
        memory_free(archive->files[i].name);
    memory_free(archive->files);
    number_list_release(&archive->directories);
    number_list_release(&archive->parts.files);
    buffer_release(&archive->name);
}
