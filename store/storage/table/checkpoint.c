#include "storage/table/checkpoint.h"

#include "base/hash.h"

/* Starts an address that lacks only its batch. */
static size_t start_address(struct address *address, uint64_t table, uint64_t first,
                            uint64_t second)
{
    address_add(address_in(address, SPACE_PATH, table, first), second);
    return address->size;
}

static int take_record(void *applied, struct text rest, struct text value)
{
    struct unpack in = unpack_of(value);

    (void)rest;
    unpack_numbers(&in, applied, sizeof(struct applied_path));
    return 0;
}

static int get_as_of(struct db *db, uint64_t table, const uint64_t hashes[static 2], uint64_t batch,
                     struct applied_path *applied)
{
    struct address limit;
    size_t prefix = start_address(&limit, table, hashes[0], hashes[1]);

    *applied = (struct applied_path){0};
    address_add(&limit, batch);
    return db_visit_last(db, &limit, prefix, take_record, applied);
}

static int put_as_of(struct db *db, uint64_t table, const uint64_t hashes[static 2], uint64_t batch,
                     const struct applied_path *applied)
{
    struct address address;

    start_address(&address, table, hashes[0], hashes[1]);
    address_add(&address, batch);
    return db_put_numbers(db, &address, applied, sizeof *applied);
}

int path_get(struct db *db, uint64_t table, struct text path, struct applied_path *applied)
{
    uint64_t hashes[] = {hash_text(path, 0), hash_text(path, 1)};

    return get_as_of(db, table, hashes, UINT64_MAX, applied);
}

int path_put(struct db *db, uint64_t table, struct text path, uint64_t batch,
             const struct applied_path *applied)
{
    uint64_t hashes[] = {hash_text(path, 0), hash_text(path, 1)};

    return put_as_of(db, table, hashes, batch, applied);
}

struct changed_paths {
    uint64_t since;
    struct number_list hashes; /* two for each path */
};

static int note_if_changed(void *context, struct text rest, struct text value)
{
    struct changed_paths *changed = context;
    struct number_list *list = &changed->hashes;
    uint64_t first = address_take(&rest);
    uint64_t second = address_take(&rest);

    (void)value;
    if (address_take(&rest) <= changed->since)
        return 0;
    if (list->count && list->items[list->count - 2] == first &&
        list->items[list->count - 1] == second)
        return 0;
    int err = number_list_add(list, first);
    return err ? err : number_list_add(list, second);
}

int path_restore_all(struct db *db, uint64_t table, uint64_t target, uint64_t batch)
{
    struct changed_paths changed = {.since = target};
    struct address prefix;

    int err = db_scan_all(db, address_of(&prefix, SPACE_PATH, table), note_if_changed, &changed);
    for (size_t i = 0; i < changed.hashes.count && !err; i += 2) {
        struct applied_path applied;

        err = get_as_of(db, table, &changed.hashes.items[i], target, &applied);
        if (!err)
            err = put_as_of(db, table, &changed.hashes.items[i], batch, &applied);
    }
    number_list_release(&changed.hashes);
    return err;
}
