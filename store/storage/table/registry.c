#include "storage/table/registry.h"

#include <errno.h>
#include <stdio.h>

#include "base/clock.h"
#include "storage/table/version.h"

static int check_name(const char *name)
{
    if (strlen(name) > NAME_MAX)
        return error_plain(ENAMETOOLONG);
    if (!*name || strchr(name, '/') || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
        return error_set(EINVAL, "\"%s\" cannot be a table's name",
                         slice_escape(slice_of(name)).string);
    return 0;
}

struct creation {
    struct table *table;
    mode_t mode;
    const struct caller *owner;
};

static int store_new_table(struct kv *kv, void *context)
{
    const struct creation *creation = context;
    struct table *table = creation->table;
    mode_t directory = S_IFDIR | (creation->mode & 07777);
    const struct {
        struct file_place place;
        mode_t mode;
    } initial_files[] = {
        [FILE_TABLE] = {{0, ""}, directory},
        [FILE_STAGING] = {{FILE_TABLE, "staging"}, directory},
        [FILE_REVIEW] = {{FILE_TABLE, "review"}, directory},
        [FILE_SCHEMA] = {{FILE_TABLE, "schema.sql"}, S_IFREG | (creation->mode & 0666)},
    };
    struct table_record record = {.reclaimed = 1, .created = table->created};
    struct root_record root;

    int err = root_get(kv, &root);
    if (err)
        return err;
    table->id = root.next_table++;
    table->next_file = FILE_TABLE;
    for (size_t id = FILE_TABLE; id <= FILE_SCHEMA && !err; id++) {
        struct inode inode;

        inode_init(&inode, table, initial_files[id].place, initial_files[id].mode, creation->owner);
        err = inode_put(kv, table, &inode);
    }
    memcpy(record.name.string, table->name, sizeof table->name);
    if (!err)
        err = inode_update_fixes(kv, table);
    if (!err)
        err = table_record_put(kv, table, &record);
    if (!err)
        err = root_put(kv, &root);
    return err ? err : version_load(kv, table);
}

int table_create(struct store *store, const char *name, mode_t mode, const struct caller *caller,
                 struct table **created)
{
    int err = check_name(name);
    if (err)
        return err;

    struct table *table = table_new(store, 0);
    if (!table)
        return ENOMEM;
    snprintf(table->name, sizeof table->name, "%s", name);
    table->created = clock_now();

    mutex_lock(&store->catalog_lock, RANK_CATALOG);
    struct table *other = table_look_up(store, 0, name);
    table_release(other);
    if (other)
        err = error_set(EEXIST, "there is already a table \"%s\"",
                        slice_escape(slice_of(name)).string);
    else
        err = kv_update(store->db, store_new_table, &(struct creation){table, mode, caller});
    if (err)
        table_destroy(table);
    else
        catalog_add(store, *created = table_retain(table));
    mutex_unlock(&store->catalog_lock);
    return err;
}

uint64_t registry_first_needed(struct table *table, struct table_name *follower)
{
    uint64_t first = UINT64_MAX;

    for (struct table *other = NULL; (other = catalog_next(table->store, other));) {
        if (!table_is_usable(other))
            continue;

        struct version *version = version_working(other);
        uint64_t next = max(version_state(version)->follow_cursor.cursor, other->followed) + 1;
        if (version_leader(version) == table->id && next < first) {
            first = next;
            *follower = table_name(other);
        }
        version_release(version);
    }
    return first;
}

int registry_check_followers(struct table *table, uint64_t batch)
{
    struct table_name follower = {""};

    if (registry_first_needed(table, &follower) >= batch)
        return 0;
    return error_set(EBUSY,
                     "table \"%s\" follows this one and still needs it; remove its FROM first",
                     slice_escape(slice_of(follower.string)).string);
}

/* Drops one table and renames another, in one update. Either may be NULL. */
struct catalog_change {
    struct table *dropped;
    struct table *renamed;
    const char *name;
};

static int store_catalog_change(struct kv *kv, void *context)
{
    const struct catalog_change *change = context;
    struct table_record record;
    int err = 0;

    if (change->dropped) {
        err = registry_check_followers(change->dropped, UINT64_MAX);
        if (!err)
            err = table_record_get(kv, change->dropped, &record);
        record.is_dropped = true;
        if (!err)
            err = table_record_put(kv, change->dropped, &record);
    }
    if (!err && change->renamed) {
        err = table_record_get(kv, change->renamed, &record);
        snprintf(record.name.string, sizeof record.name.string, "%s", change->name);
        if (!err)
            err = table_record_put(kv, change->renamed, &record);
    }
    return err;
}

static int apply_change(struct store *store, struct catalog_change change)
{
    int err = kv_update_with_reserve(store->db, store_catalog_change, &change);

    if (err)
        return err;
    mutex_lock(&store->lock, RANK_STORE);
    if (change.dropped)
        change.dropped->is_dropped = true;
    if (change.renamed)
        snprintf(change.renamed->name, sizeof change.renamed->name, "%s", change.name);
    mutex_unlock(&store->lock);
    periodic_task_wake(&store->collector);
    return 0;
}

int registry_drop(struct table *table)
{
    mutex_lock(&table->store->catalog_lock, RANK_CATALOG);
    int err = apply_change(table->store, (struct catalog_change){.dropped = table});
    mutex_unlock(&table->store->catalog_lock);
    return err;
}

static bool has_held_rows(struct table *table)
{
    if (table->damage)
        return true;

    struct version *version = version_published(table);
    bool has_rows = version->blocks != NULL;
    version_release(version);
    return has_rows;
}

/* Applies a change if the table to drop never held a row. It never waits for the batch lock. */
static int apply_change_if_empty(struct store *store, struct catalog_change change)
{
    struct table *table = change.dropped;
    bool is_free = rwlock_try_write(&table->batch_lock, RANK_BATCH_LOCK);
    int err;

    if (has_held_rows(table))
        err = error_set(ENOTEMPTY, "the table has held rows; write \"drop NAME\" to its control");
    else if (!is_free)
        err = error_set(EBUSY, "the table is loading a file");
    else
        err = apply_change(store, change);
    if (is_free)
        rwlock_unlock(&table->batch_lock);
    return err;
}

int table_remove(struct store *store, const char *name)
{
    mutex_lock(&store->catalog_lock, RANK_CATALOG);
    struct table *table = table_look_up(store, 0, name);
    int err = table ? apply_change_if_empty(store, (struct catalog_change){.dropped = table})
                    : error_plain(ENOENT);
    mutex_unlock(&store->catalog_lock);
    table_release(table);
    return err;
}

int table_rename(struct store *store, const char *from, const char *to, bool may_replace)
{
    int err = check_name(to);
    if (err)
        return err;

    mutex_lock(&store->catalog_lock, RANK_CATALOG);
    struct catalog_change change = {table_look_up(store, 0, to), table_look_up(store, 0, from), to};
    if (!change.renamed)
        err = error_plain(ENOENT);
    else if (!change.dropped)
        err = apply_change(store, change);
    else if (!may_replace)
        err = error_plain(EEXIST);
    else if (change.dropped != change.renamed)
        err = apply_change_if_empty(store, change);
    mutex_unlock(&store->catalog_lock);
    table_release(change.dropped);
    table_release(change.renamed);
    return err;
}

void registry_wake_followers(struct table *leader)
{
    struct table_name follower;

    if (registry_first_needed(leader, &follower) != UINT64_MAX)
        periodic_task_wake(&leader->store->catch_up);
}
