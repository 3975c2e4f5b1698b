#include "storage/table/inode.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "storage/blob/source.h"

void node_init(struct node *node, struct table *table, struct file_place place, mode_t mode,
               const struct caller *owner)
{
    *node = (struct node){
        .id = atomic_fetch_add(&table->next_file, 1),
        .facts = {.mode = mode, .uid = owner->uid, .gid = owner->gid},
    };
    node_move(node, place);
    node_touch(node);
}

void node_move(struct node *node, struct file_place place)
{
    size_t size = strlen(place.name);

    assert(size <= NAME_MAX);
    node->facts.parent = place.parent;
    memmove(node->name, place.name, size + 1);
}

void node_touch(struct node *node)
{
    struct attributes now = {0};

    clock_gettime(CLOCK_REALTIME, &now.mtime);
    node_change(node, CHANGE_MTIME, &now);
}

void node_change(struct node *node, unsigned which, const struct attributes *wanted)
{
    struct node_facts *facts = &node->facts;

    if (which & CHANGE_MODE)
        facts->mode = (facts->mode & S_IFMT) | (wanted->mode & ~(mode_t)S_IFMT);
    if (which & CHANGE_UID)
        facts->uid = wanted->uid;
    if (which & CHANGE_GID)
        facts->gid = wanted->gid;
    if (which & CHANGE_MTIME) {
        facts->seconds = (uint64_t)wanted->mtime.tv_sec;
        facts->nanoseconds = (uint64_t)wanted->mtime.tv_nsec;
    }
}

struct attributes node_attributes(const struct node *node)
{
    const struct node_facts *facts = &node->facts;

    return (struct attributes){
        .id = node->id,
        .mode = (mode_t)facts->mode,
        .uid = (uid_t)facts->uid,
        .gid = (gid_t)facts->gid,
        .size = facts->size,
        .mtime = {(time_t)facts->seconds, (long)facts->nanoseconds},
    };
}

int node_get(struct table *table, uint64_t id, struct node *node)
{
    struct buffer value = {0};
    struct address address;
    int err = db_get(table->db, address_in(&address, SPACE_NODE, table->id, id), &value);

    if (!err) {
        struct unpack in = unpack_of(buffer_text(&value));

        node->id = id;
        unpack_numbers(&in, &node->facts, sizeof node->facts);
        struct text name = unpack_bytes(&in, smaller((size_t)(in.end - in.at), NAME_MAX));
        memcpy(node->name, name.data, name.size);
        node->name[name.size] = '\0';
        err = db_check_unpacked(&address, &in);
    }
    buffer_release(&value);
    return err;
}

struct name_record {
    uint64_t id;
    uint64_t type;
};

static struct address *name_address(struct address *address, const struct table *table,
                                    struct file_place place)
{
    address_add_bytes(address_in(address, SPACE_NAME, table->id, place.parent),
                      text_of(place.name));
    return address;
}

int node_find(struct table *table, struct file_place place, struct node *node)
{
    struct name_record name;
    struct address address;

    if (strlen(place.name) > NAME_MAX)
        return error_plain(ENAMETOOLONG);
    int err = db_get_numbers(table->db, name_address(&address, table, place), &name, sizeof name);
    return err ? err : node_get(table, name.id, node);
}

struct listing {
    list_fn *take;
    void *context;
};

static int list_name(void *context, struct text rest, struct text value)
{
    const struct listing *listing = context;
    struct unpack in = unpack_of(value);
    struct name_record record;
    char name[NAME_MAX + 1];

    unpack_numbers(&in, &record, sizeof record);
    snprintf(name, sizeof name, "%.*s", (int)rest.size, rest.data);
    return listing->take(listing->context, name, (mode_t)record.type, record.id);
}

int node_list(struct table *table, uint64_t directory, list_fn *take, void *context)
{
    struct listing listing = {take, context};
    struct address prefix;

    return db_scan_all(table->db, address_in(&prefix, SPACE_NAME, table->id, directory), list_name,
                       &listing);
}

static int note_not_empty(void *is_empty, const char *name, mode_t type, uint64_t id)
{
    (void)name;
    (void)type;
    (void)id;
    *(bool *)is_empty = false;
    return DB_STOP;
}

int node_is_empty(struct table *table, uint64_t directory, bool *is_empty)
{
    *is_empty = true;
    return node_list(table, directory, note_not_empty, is_empty);
}

static void put_in_front(struct buffer *path, const char *directory)
{
    size_t size = strlen(directory) + 1;

    if (!buffer_reserve(path, size))
        return;
    memmove(path->data + size, path->data, path->size);
    memcpy(path->data, directory, size - 1);
    path->data[size - 1] = '/';
    path->size += size;
}

int node_path(struct table *table, struct file_place place, struct buffer *path)
{
    struct node directory;

    buffer_set(path, text_of(place.name));
    for (uint64_t id = place.parent; id > FILE_TABLE; id = directory.facts.parent) {
        if (id == FILE_STAGING || id == FILE_REVIEW) {
            put_in_front(path, id == FILE_STAGING ? "staging" : "review");
            break;
        }

        int err = node_get(table, id, &directory);
        if (err)
            return err;
        put_in_front(path, directory.name);
    }
    buffer_string(path);
    return buffer_status(path);
}

static int put_record(struct table *table, const struct node *node)
{
    struct buffer value = {0};
    struct address address;

    pack_numbers(&value, &node->facts, sizeof node->facts);
    buffer_add_string(&value, node->name);
    return db_put_packed(table->db, address_in(&address, SPACE_NODE, table->id, node->id), &value);
}

static int touch_directory(struct table *table, uint64_t id)
{
    struct node directory;
    int err = node_get(table, id, &directory);

    if (err)
        return err;
    node_touch(&directory);
    return put_record(table, &directory);
}

static int remove_name(struct table *table, const struct node *node)
{
    struct address address;
    int err = db_delete(table->db, name_address(&address, table, node_place(node)));

    return err ? err : touch_directory(table, node->facts.parent);
}

static int add_name(struct table *table, const struct node *node)
{
    struct name_record record = {node->id, node->facts.mode & S_IFMT};
    struct address address;
    struct node other;

    int err = node_find(table, node_place(node), &other);
    if (!err)
        err = node_delete(table, &other);
    if (!err || err == ENOENT)
        err = db_put_numbers(table->db, name_address(&address, table, node_place(node)), &record,
                             sizeof record);
    return err ? err : touch_directory(table, node->facts.parent);
}

static bool is_unsettled(const struct node *node)
{
    return node->facts.size && node->facts.parent != FILE_TABLE &&
           node->facts.standing != STANDING_APPLIED;
}

int node_put(struct table *table, const struct node *node)
{
    struct depot *depot = &table->store->depot;
    struct address mark;
    struct node old = {0};

    int err = node_get(table, node->id, &old);
    if (err && err != ENOENT)
        return err;
    err = 0;
    if (old.facts.parent != node->facts.parent || strcmp(old.name, node->name) != 0) {
        if (old.id)
            err = remove_name(table, &old);
        if (!err)
            err = add_name(table, node);
    }
    if (!err && old.facts.source != node->facts.source) {
        err = source_use(depot, node->facts.source);
        if (!err)
            err = source_stop_using(depot, old.facts.source);
    }
    address_in(&mark, SPACE_UNSETTLED, table->id, node->id);
    if (!err && is_unsettled(node) != is_unsettled(&old))
        err = is_unsettled(node) ? db_put(table->db, &mark, (struct text){0})
                                 : db_delete(table->db, &mark);
    return err ? err : put_record(table, node);
}

int node_delete(struct table *table, const struct node *node)
{
    struct address address;

    int err = source_stop_using(&table->store->depot, node->facts.source);
    if (!err)
        err = db_delete(table->db, address_in(&address, SPACE_UNSETTLED, table->id, node->id));
    if (!err)
        err = db_delete(table->db, address_in(&address, SPACE_NODE, table->id, node->id));
    return err ? err : remove_name(table, node);
}

size_t name_stem_size(struct text name)
{
    const char *dot = name.size ? memrchr(name.data, '.', name.size) : NULL;

    if (!dot || dot == name.data)
        return name.size;

    size_t at = (size_t)(dot - name.data);
    struct text ending = text_after(name, at);
    if (text_equal_any_case(ending, text_of(".gz")) || text_equal_any_case(ending, text_of(".zst")))
        dot = memrchr(name.data, '.', at);
    return dot && dot != name.data ? (size_t)(dot - name.data) : at;
}

static void number_name(struct node *node, struct text wanted, uint64_t number, unsigned attempt)
{
    size_t stem_size = name_stem_size(wanted);
    struct text extension = text_clip(text_after(wanted, stem_size), NAME_MAX / 2);
    char tag[48];

    snprintf(tag, sizeof tag, ".%" PRIu64, number);
    if (attempt > 1)
        snprintf(tag + strlen(tag), sizeof tag - strlen(tag), "-%u", attempt);

    struct text stem =
        text_clip((struct text){wanted.data, stem_size}, NAME_MAX - extension.size - strlen(tag));
    snprintf(node->name, sizeof node->name, "%.*s%s%.*s", (int)stem.size, stem.data, tag,
             (int)extension.size, extension.data);
}

int node_make_way(struct table *table, struct node *node, uint64_t number)
{
    const struct node wanted = *node;
    struct node other;

    for (unsigned attempt = 1;; attempt++) {
        int err = node_find(table, node_place(node), &other);

        if (err || other.id == node->id)
            return err == ENOENT ? 0 : err;
        number_name(node, text_of(wanted.name), number, attempt);
    }
}

/* Steps from a directory into the one called `name`, making it if need be. */
static int enter_directory(struct table *table, struct node *directory, const char *name)
{
    struct file_place place = {directory->id, name};
    struct caller owner = {(uid_t)directory->facts.uid, (gid_t)directory->facts.gid};
    struct node inner;

    int err = node_find(table, place, &inner);
    if (err == ENOENT) {
        node_init(&inner, table, place, (mode_t)directory->facts.mode, &owner);
        err = node_put(table, &inner);
    }
    /* If a file is in the way, what was to go inside it goes beside it. */
    if (!err && node_is_directory(&inner))
        *directory = inner;
    return err;
}

int node_settle(struct table *table, struct node *node, uint64_t top, struct text path,
                uint64_t number)
{
    struct node directory;
    char name[NAME_MAX + 1];
    int err = node_get(table, top, &directory);

    while (!err) {
        const char *slash = memchr(path.data, '/', path.size);
        size_t size = slash ? (size_t)(slash - path.data) : path.size;

        snprintf(name, sizeof name, "%.*s", (int)size, path.data);
        if (!slash)
            break;
        err = enter_directory(table, &directory, name);
        path = text_after(path, size + 1);
    }
    if (err)
        return err;
    node_move(node, (struct file_place){directory.id, name});
    return number ? node_make_way(table, node, number) : 0;
}
