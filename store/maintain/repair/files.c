#include "maintain/repair/files.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "storage/blob/source.h"
#include "storage/table/inode.h"

struct file_mender {
    struct repair *repair;
    const struct version *version;
    struct table *table;
    struct number_list ids;
    struct number_list lost; /* the files whose sources are */
    bool renames_all;        /* the names and the marks are to be made anew */
};

static int put_record(struct kv *kv, const struct table *table, const struct inode *inode)
{
    struct kv_key kv_key;

    return kv_put_struct(kv, kv_key_in(&kv_key, KEYSPACE_INODE, table->id, inode->id), &inode_type,
                         inode);
}

/* Nobody knows who could read it before, so only its owner can now. */
static int make_missing(struct kv *kv, struct file_mender *mender, uint64_t id)
{
    static const char *const names[] = {[FILE_TABLE] = "",
                                        [FILE_STAGING] = "staging",
                                        [FILE_REVIEW] = "review",
                                        [FILE_SCHEMA] = "schema.sql"};
    struct inode inode = {id,
                          {id == FILE_TABLE    ? 0
                           : id <= FILE_SCHEMA ? FILE_TABLE
                                               : FILE_STAGING,
                           id == FILE_SCHEMA ? S_IFREG | 0600 : S_IFDIR | 0700, geteuid(),
                           getegid()}};
    struct inode stored;

    int err = inode_get(kv, mender->table, id, &stored);
    if (err != ENOENT)
        return err;
    if (id <= FILE_SCHEMA)
        snprintf(inode.name, sizeof inode.name, "%s", names[id]);
    else
        snprintf(inode.name, sizeof inode.name, "unnamed-%" PRIu64, id);
    inode_touch(&inode);
    err = put_record(kv, mender->table, &inode);
    return err ? err : number_list_add(&mender->ids, id);
}

static int restore_schema_text(struct kv *kv, const struct file_mender *mender, struct inode *inode)
{
    const struct schema *schema = version_schema(mender->version);

    inode->meta.source = 0;
    inode->meta.size = schema ? schema->text.size : 0;
    return schema ? source_add_bytes(kv, &mender->table->store->blobs, &inode->meta.source,
                                     schema->text)
                  : 0;
}

/* Takes from an inode all that it refers to in vain. */
static int mend_inode(struct kv *kv, struct file_mender *mender, uint64_t id)
{
    const struct table *table = mender->table;
    struct kv_key kv_key;
    struct inode inode;

    int err = inode_get(kv, mender->table, id, &inode);
    if (!err && inode.meta.parent)
        err = make_missing(kv, mender, inode.meta.parent);
    if (err)
        return err;

    const bool lacks_bytes = number_list_has(&mender->lost, id);
    if (id == FILE_SCHEMA && (lacks_bytes || !inode.meta.source))
        err = restore_schema_text(kv, mender, &inode);
    else if (lacks_bytes)
        return kv_delete(kv, kv_key_in(&kv_key, KEYSPACE_INODE, table->id, id));
    if (inode.meta.batch > version_number(mender->version) ||
        (inode.meta.position.dialect &&
         kv_find(kv,
                 kv_key_in(&kv_key, KEYSPACE_META_BLOB, table->id, inode.meta.position.dialect)))) {
        inode.meta.state = FILE_UNAPPLIED;
        inode.meta.batch = 0;
        inode.meta.position = (struct read_position){0};
    }
    return err ? err : put_record(kv, table, &inode);
}

/* To inode_put it is a new file, which gets a name and a mark. Its source is counted afterwards. */
static int put_anew(struct kv *kv, struct table *table, uint64_t id)
{
    struct kv_key kv_key;
    struct inode inode;

    int err = inode_get(kv, table, id, &inode);
    if (err || id == FILE_TABLE)
        return err == ENOENT ? 0 : err;
    err = kv_delete(kv, kv_key_in(&kv_key, KEYSPACE_INODE, table->id, id));
    return err ? err : inode_put(kv, table, &inode);
}

static int mend_all(struct kv *kv, void *context)
{
    struct file_mender *mender = context;
    struct table *table = mender->table;
    struct kv_key prefix;

    int err = kv_delete_all(kv, kv_key_of(&prefix, KEYSPACE_NAME, table->id));
    if (!err)
        err = kv_delete_all(kv, kv_key_of(&prefix, KEYSPACE_UNAPPLIED, table->id));
    for (uint64_t id = FILE_TABLE; id <= FILE_SCHEMA && !err; id++)
        err = make_missing(kv, mender, id);
    for (size_t i = 0; i < mender->ids.count && !err; i++)
        err = mend_inode(kv, mender, mender->ids.items[i]);
    for (size_t i = 0; i < mender->ids.count && !err; i++) {
        table->next_file = max(table->next_file, mender->ids.items[i] + 1);
        err = put_anew(kv, table, mender->ids.items[i]);
    }
    return err ? err : inode_update_fixes(kv, table);
}

static int find_lost(struct file_mender *mender)
{
    struct table *table = mender->table;
    struct buffer path = {0};
    int err = 0;

    for (size_t i = 0; i < mender->ids.count && !err; i++) {
        struct inode inode;

        err = inode_get(table->db, table, mender->ids.items[i], &inode);
        mender->renames_all |= !err && inode.meta.batch > version_number(mender->version);
        if (err || !repair_lacks_source(mender->repair, inode.meta.source))
            continue;
        if (inode_path(table->db, table, inode_place(&inode), &path))
            buffer_set(&path, slice_of(inode.name));
        if (inode.id != FILE_SCHEMA)
            repair_lose(mender->repair, table, "the file %s%s",
                        slice_escape(buffer_slice(&path)).string,
                        inode.meta.state == FILE_APPLIED ? ", which had been applied" : "");
        err = number_list_add(&mender->lost, inode.id);
    }
    buffer_release(&path);
    return err;
}

int files_mend(struct repair *repair, const struct version *version)
{
    static const enum keyspace spaces[] = {KEYSPACE_INODE, KEYSPACE_NAME, KEYSPACE_UNAPPLIED,
                                           KEYSPACE_META_BLOB};
    struct table *table = version->table;
    struct file_mender mender = {repair, version, table};
    struct kv_key prefix;

    for (size_t i = 0; i < COUNT_OF(spaces); i++)
        mender.renames_all |= repair_has_gap(repair, spaces[i], table->id);
    if (repair_has_gap(repair, KEYSPACE_INODE, table->id))
        repair_lose(repair, table,
                    "perhaps some files of staging/ and review/, and who may use the table");

    int err =
        kv_list_numbers(table->db, kv_key_of(&prefix, KEYSPACE_INODE, table->id), &mender.ids);
    if (!err)
        err = find_lost(&mender);
    if (!err && (mender.renames_all || mender.lost.count))
        err = kv_update(table->db, mend_all, &mender);
    number_list_release(&mender.ids);
    number_list_release(&mender.lost);
    return err;
}
