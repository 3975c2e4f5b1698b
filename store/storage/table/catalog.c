#include "storage/table/catalog.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/memory.h"
#include "storage/table/version.h"

static const struct serial_field root_record_fields[] = {
    {MEMBER(root_record, next_table)},
    {MEMBER(root_record, directory), SERIAL_STRUCT, &inode_meta_type},
};
static const struct serial_type root_record_type = {FIELDS(root_record, root_record_fields)};

static const struct serial_field table_record_fields[] = {
    {MEMBER(table_record, is_dropped)}, {MEMBER(table_record, reclaimed)},
    {MEMBER(table_record, created)},    {MEMBER(table_record, name.string), SERIAL_CHARS},
    {MEMBER(table_record, compacted)},  {MEMBER(table_record, announced_overdue)},
};
const struct serial_type table_record_type = {FIELDS(table_record, table_record_fields),
                                              .tagged_only = 2, .is_open_ended = true};

/* The key depends on the format, so that a store is never read as one of another. */
static const struct kv_key *root_kv_key(struct kv_key *kv_key, const struct kv *kv)
{
    const struct kv_format format = kv_format(kv);

    kv_key_of(kv_key, KEYSPACE_ROOT, format.version - 1);
    if (format.version >= KV_VERSION_TAGGED)
        kv_key_add(kv_key, format.incompatible);
    return kv_key;
}

int root_get(struct kv *kv, struct root_record *root)
{
    struct kv_key kv_key;
    int err = kv_get_struct(kv, root_kv_key(&kv_key, kv), &root_record_type, root);

    return err == ENOENT ? kv_damaged(kv_key_slice(&kv_key),
                                      "is missing, or the file \"format\" is another store's")
                         : err;
}

int root_put(struct kv *kv, const struct root_record *root)
{
    struct kv_key kv_key;

    return kv_put_struct(kv, root_kv_key(&kv_key, kv), &root_record_type, root);
}

int table_record_get(struct kv *kv, struct table *table, struct table_record *record)
{
    struct kv_key kv_key;
    int err = kv_get_struct(kv, kv_key_of(&kv_key, KEYSPACE_TABLE, table->id), &table_record_type,
                            record);

    return err == ENOENT ? kv_damaged(kv_key_slice(&kv_key), "is missing") : err;
}

int table_record_put(struct kv *kv, struct table *table, const struct table_record *record)
{
    struct kv_key kv_key;

    return kv_put_struct(kv, kv_key_of(&kv_key, KEYSPACE_TABLE, table->id), &table_record_type,
                         record);
}

int catalog_create(struct kv *kv)
{
    struct inode directory = {.meta = {.mode = S_IFDIR | 0755, .uid = geteuid(), .gid = getegid()}};

    inode_touch(&directory);
    return root_put(kv, &(struct root_record){1, directory.meta});
}

int store_stat(struct store *store, struct attributes *attributes)
{
    struct root_record root;
    int err = root_get(store->db, &root);

    if (!err)
        *attributes = inode_attributes(&(struct inode){.meta = root.directory});
    return err;
}

struct root_change {
    unsigned which;
    const struct attributes *wanted;
};

static int change_root(struct kv *kv, void *context)
{
    const struct root_change *change = context;
    struct root_record root;
    int err = root_get(kv, &root);

    if (err)
        return err;
    struct inode directory = {.meta = root.directory};
    inode_change(&directory, change->which, change->wanted);
    root.directory = directory.meta;
    return root_put(kv, &root);
}

int store_change(struct store *store, unsigned which, const struct attributes *wanted)
{
    return kv_update(store->db, change_root, &(struct root_change){which, wanted});
}

struct table *table_new(struct store *store, uint64_t id)
{
    struct table *table = memory_zeroed(1, sizeof *table);

    if (!table)
        return NULL;
    table->store = store;
    table->db = store->db;
    table->id = id;
    table->next_file = FILE_SCHEMA + 1;
    pthread_mutex_init(&table->lock, NULL);
    rwlock_init(&table->batch_lock);
    if (store->hooks.attach(table) == 0)
        return table;
    table_destroy(table);
    return NULL;
}

void table_destroy(struct table *table)
{
    table->store->hooks.detach(table);
    version_unload(table);

    pthread_mutex_destroy(&table->lock);

    pthread_rwlock_destroy(&table->batch_lock);
    erased_keys_release(&table->erased_keys);
    memory_free(table->damage);
    memory_free(table);
}

void catalog_add(struct store *store, struct table *table)
{
    struct table **end = &store->tables;

    mutex_lock(&store->lock, RANK_STORE);
    while (*end)
        end = &(*end)->next;
    *end = table;
    mutex_unlock(&store->lock);
}

/* A table that is damaged, or whose encoding the machine lacks, leaves the others usable. */
static int load_table(struct store *store, uint64_t id)
{
    struct table *table = table_new(store, id);
    struct table_record record;
    struct kv_key prefix;
    uint64_t last_file = 0;

    if (!table)
        return ENOMEM;
    catalog_add(store, table);
    int err = table_record_get(table->db, table, &record);
    if (err)
        return err;
    memcpy(table->name, record.name.string, sizeof table->name);
    table->created = record.created;
    table->announced_overdue = record.announced_overdue;
    table->is_dropped = record.is_dropped;
    if (table->is_dropped)
        return 0;

    err = kv_last_number(store->db, kv_key_of(&prefix, KEYSPACE_INODE, id), &last_file);
    table->next_file = last_file + 1;
    table->may_have_leftovers = true;
    if (!err)
        err = erased_keys_load(&table->erased_keys, table->db, id);
    if (!err)
        err = version_load(table->db, table);
    if (err != EUCLEAN && err != ENOTSUP)
        return err;

    store_report(store, table, "opening it");
    table->damage = memory_new(sizeof *table->damage);
    if (!table->damage)
        return ENOMEM;
    error_save(table->damage, err);
    return 0;
}

int catalog_load(struct store *store)
{
    struct number_list ids = {0};
    struct root_record root;
    struct kv_key prefix;

    int err = root_get(store->db, &root);
    if (!err)
        err = kv_list_numbers(store->db, kv_key_of_keyspace(&prefix, KEYSPACE_TABLE), &ids);
    for (size_t i = 0; i < ids.count && !err; i++)
        err = load_table(store, ids.items[i]);
    number_list_release(&ids);
    return err;
}

void catalog_unload(struct store *store)
{
    while (store->tables) {
        struct table *table = store->tables;

        store->tables = table->next;
        table_destroy(table);
    }
}

struct table *catalog_next(struct store *store, struct table *table)
{
    mutex_lock(&store->lock, RANK_STORE);
    struct table *next = table ? table->next : store->tables;
    if (next)
        table_retain(next);
    mutex_unlock(&store->lock);
    table_release(table);
    return next;
}

struct table *table_look_up(struct store *store, uint64_t id, const char *name)
{
    mutex_lock(&store->lock, RANK_STORE);
    struct table *table = store->tables;
    while (table &&
           (table->is_dropped || (name ? strcmp(table->name, name) != 0 : table->id != id)))
        table = table->next;
    if (table)
        table_retain(table);
    mutex_unlock(&store->lock);
    return table;
}

struct table *catalog_find(struct store *store, uint64_t id)
{
    struct table *table = table_look_up(store, id, NULL);

    if (table && table->damage) {
        table_release(table);
        return NULL;
    }
    return table;
}

int table_find(struct store *store, const char *name, struct table **found)
{
    struct table *table = table_look_up(store, 0, name);

    if (!table)
        return error_set(ENOENT, "there is no table \"%s\"", slice_escape(slice_of(name)).string);
    if (table->damage) {
        table_release(table);
        return error_restore(table->damage);
    }
    *found = table;
    return 0;
}

int store_list(struct store *store, list_fn *take, void *context)
{
    for (struct table *table = NULL; (table = catalog_next(store, table));) {
        int err =
            table->is_dropped ? 0 : take(context, table_name(table).string, S_IFDIR, table->id);

        if (err) {
            table_release(table);
            return err;
        }
    }
    return 0;
}

int catalog_get_reclaimed(struct kv *kv, struct table *table, uint64_t *batch)
{
    struct table_record record = {0};
    int err = table_record_get(kv, table, &record);

    *batch = record.reclaimed;
    return err;
}

int catalog_set_reclaimed(struct kv *kv, struct table *table, uint64_t batch)
{
    struct table_record record = {0};
    int err = table_record_get(kv, table, &record);

    record.reclaimed = batch;
    return err ? err : table_record_put(kv, table, &record);
}

int catalog_delete_dropped(struct table *table)
{
    struct store *store = table->store;
    struct table **link = &store->tables;
    struct kv_key kv_key;

    mutex_lock(&store->lock, RANK_STORE);
    bool is_alone = table->references == 1;
    while (*link != table)
        link = &(*link)->next;
    if (is_alone)
        *link = table->next;
    mutex_unlock(&store->lock);
    if (!is_alone) {
        table_release(table);
        return 0;
    }
    kv_key_of(&kv_key, KEYSPACE_TABLE, table->id);
    table_destroy(table);
    return kv_delete_all(store->db, &kv_key);
}
