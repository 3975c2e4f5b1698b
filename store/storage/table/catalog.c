#include "storage/table/catalog.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/memory.h"
#include "storage/table/registry.h"
#include "storage/table/version.h"

/* Each format has its own, so that records are never read as another format's. */
static const struct address *root_address(struct address *address, const struct db *db)
{
    return address_of(address, SPACE_ROOT, db_format(db) - DB_FORMAT_FIRST);
}

int root_get(struct db *db, struct root_record *root)
{
    struct address address;
    int err = db_get_numbers(db, root_address(&address, db), root, sizeof *root);

    return err == ENOENT ? db_damaged(address_text(&address),
                                      "is missing, or the file \"format\" is another store's")
                         : err;
}

int root_put(struct db *db, const struct root_record *root)
{
    struct address address;

    return db_put_numbers(db, root_address(&address, db), root, sizeof *root);
}

int table_record_get(struct table *table, struct table_record *record)
{
    struct buffer value = {0};
    struct address address;
    int err = db_need(table->db, address_of(&address, SPACE_TABLE, table->id), &value);
    struct unpack in = unpack_of(buffer_text(&value));

    record->is_dropped = unpack_number(&in);
    record->reclaimed = unpack_number(&in);
    record->created = unpack_number(&in);
    snprintf(record->name.string, sizeof record->name.string, "%.*s", (int)(in.end - in.at),
             err ? "" : in.at);
    buffer_release(&value);
    return err;
}

int table_record_put(struct table *table, const struct table_record *record)
{
    struct buffer value = {0};
    struct address address;

    pack_number(&value, record->is_dropped);
    pack_number(&value, record->reclaimed);
    pack_number(&value, record->created);
    buffer_add_string(&value, record->name.string);
    return db_put_packed(table->db, address_of(&address, SPACE_TABLE, table->id), &value);
}

int catalog_create(struct db *db)
{
    struct node directory = {.facts = {.mode = S_IFDIR | 0755, .uid = geteuid(), .gid = getegid()}};

    node_touch(&directory);
    return root_put(db, &(struct root_record){1, directory.facts});
}

int store_stat(struct store *store, struct attributes *attributes)
{
    struct root_record root;
    int err = root_get(store->db, &root);

    if (!err)
        *attributes = node_attributes(&(struct node){.facts = root.directory});
    return err;
}

struct root_change {
    struct db *db;
    unsigned which;
    const struct attributes *wanted;
};

static int change_root(void *context)
{
    const struct root_change *change = context;
    struct root_record root;
    int err = root_get(change->db, &root);

    if (err)
        return err;
    struct node directory = {.facts = root.directory};
    node_change(&directory, change->which, change->wanted);
    root.directory = directory.facts;
    return root_put(change->db, &root);
}

int store_change(struct store *store, unsigned which, const struct attributes *wanted)
{
    return db_write(store->db, change_root, &(struct root_change){store->db, which, wanted});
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
    pthread_mutex_init(&table->files_lock, NULL);
    rwlock_init(&table->gate);
    return table;
}

void table_destroy(struct table *table)
{
    if (table->view_memory)
        table->release_view_memory(table->view_memory);
    version_unload(table);
    assert(!table->open_files);
    pthread_mutex_destroy(&table->lock);
    pthread_mutex_destroy(&table->files_lock);
    pthread_rwlock_destroy(&table->gate);
    memory_free(table->damage);
    memory_free(table);
}

void table_enlist(struct store *store, struct table *table)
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
    struct address prefix;
    uint64_t last_file = 0;

    if (!table)
        return ENOMEM;
    table_enlist(store, table);
    int err = table_record_get(table, &record);
    if (err)
        return err;
    memcpy(table->name, record.name.string, sizeof table->name);
    table->created = record.created;
    table->is_dropped = record.is_dropped;
    if (table->is_dropped)
        return 0;

    err = db_last_number(store->db, address_of(&prefix, SPACE_NODE, id), &last_file);
    table->next_file = last_file + 1;
    table->may_have_leftovers = true;
    if (!err)
        err = version_load(table);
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
    struct address prefix;

    int err = root_get(store->db, &root);
    if (!err)
        err = db_list_numbers(store->db, address_of_space(&prefix, SPACE_TABLE), &ids);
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

struct table *table_retain(struct table *table)
{
    atomic_fetch_add(&table->references, 1);
    return table;
}

void table_release(struct table *table)
{
    if (table)
        atomic_fetch_sub(&table->references, 1);
}

uint64_t table_id(const struct table *table)
{
    return table->id;
}

bool table_is_dropped(struct table *table)
{
    return table->is_dropped;
}

struct table_name table_name(struct table *table)
{
    struct table_name name;

    mutex_lock(&table->store->lock, RANK_STORE);
    memcpy(name.string, table->name, sizeof name.string);
    mutex_unlock(&table->store->lock);
    return name;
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
        return error_set(ENOENT, "there is no table \"%s\"", text_show(text_of(name)).string);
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

int catalog_get_reclaimed(struct table *table, uint64_t *batch)
{
    struct table_record record;
    int err = table_record_get(table, &record);

    *batch = record.reclaimed;
    return err;
}

int catalog_set_reclaimed(struct table *table, uint64_t batch)
{
    struct table_record record;
    int err = table_record_get(table, &record);

    record.reclaimed = batch;
    return err ? err : table_record_put(table, &record);
}

int catalog_forget(struct table *table)
{
    struct store *store = table->store;
    struct table **link = &store->tables;
    struct address address;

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
    address_of(&address, SPACE_TABLE, table->id);
    table_destroy(table);
    return db_delete_all(store->db, &address);
}

void store_report(struct store *store, struct table *table, const char *doing)
{
    struct buffer message = {0};

    if (!store->options.on_trouble)
        return;
    if (table)
        buffer_printf(&message, "table %s: ", text_show(text_of(table_name(table).string)).string);
    buffer_printf(&message, "%s: %s", doing, error_message());
    store->options.on_trouble(store->options.context,
                              message.failed ? doing : buffer_string(&message));
    buffer_release(&message);
}
