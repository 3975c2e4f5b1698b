#include "storage/table/inode.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "storage/blob/source.h"

static const struct serial_field inode_meta_fields[] = {
    {MEMBER(inode_meta, parent)},
    {MEMBER(inode_meta, mode)},
    {MEMBER(inode_meta, uid)},
    {MEMBER(inode_meta, gid)},
    {MEMBER(inode_meta, seconds)},
    {MEMBER(inode_meta, nanoseconds)},
    {MEMBER(inode_meta, source)},
    {MEMBER(inode_meta, size)},
    {MEMBER(inode_meta, state)},
    {MEMBER(inode_meta, batch)},
    {MEMBER(inode_meta, is_tainted)},
    {MEMBER(inode_meta, is_append_fragment)},
    {MEMBER(inode_meta, position), SERIAL_STRUCT, &read_position_type},
    {MEMBER(inode_meta, waits_with_directory), SERIAL_FLAG},
    {MEMBER(inode_meta, is_fix), SERIAL_FLAG},
};
const struct serial_type inode_meta_type = {FIELDS(inode_meta, inode_meta_fields),
                                            .tagged_only = 2};

static const struct serial_field inode_fields[] = {
    {MEMBER(inode, meta), SERIAL_STRUCT, &inode_meta_type},
    {MEMBER(inode, name), SERIAL_CHARS},
};
const struct serial_type inode_type = {FIELDS(inode, inode_fields), .is_open_ended = true};

static const struct serial_field name_record_fields[] = {
    {MEMBER(name_record, id)},
    {MEMBER(name_record, type)},
};
const struct serial_type name_record_type = {FIELDS(name_record, name_record_fields)};

void inode_init(struct inode *inode, struct table *table, struct file_place place, mode_t mode,
                const struct caller *owner)
{
    *inode = (struct inode){
        .id = atomic_fetch_add(&table->next_file, 1),
        .meta = {.mode = mode, .uid = owner->uid, .gid = owner->gid},
    };
    inode_move(inode, place);
    inode_touch(inode);
}

void inode_move(struct inode *inode, struct file_place place)
{
    size_t size = strlen(place.name);

    assert(size <= NAME_MAX);
    inode->meta.parent = place.parent;
    memmove(inode->name, place.name, size + 1);
}

void inode_note_event(struct inode *inode, enum file_event event)
{
    /* For each event, what a file that was unapplied, applied or waiting becomes. */
    static const enum file_state next[][FILE_WAITING + 1] = {
        [FILE_GOT_BYTES] = {FILE_UNAPPLIED, FILE_UNAPPLIED, FILE_UNAPPLIED},
        [FILE_WAS_APPLIED] = {FILE_APPLIED, FILE_APPLIED, FILE_APPLIED},
        [FILE_WAS_NOT_APPLIED] = {FILE_WAITING, FILE_WAITING, FILE_WAITING},
        [FILE_FOUND_ROTATED] = {FILE_APPLIED, FILE_APPLIED, FILE_APPLIED},
        [FILE_MOVED_TO_STAGING] = {FILE_UNAPPLIED, FILE_APPLIED, FILE_UNAPPLIED},
        [FILE_MOVED_TO_REVIEW] = {FILE_UNAPPLIED, FILE_UNAPPLIED, FILE_WAITING},
        [FILE_MOVED_OUT] = {FILE_UNAPPLIED, FILE_UNAPPLIED, FILE_UNAPPLIED},
    };

    assert(inode->meta.state <= FILE_WAITING);

    inode->meta.state = next[event][inode->meta.state];
    inode->meta.waits_with_directory = false;
}

void inode_touch(struct inode *inode)
{
    struct attributes now = {0};

    clock_gettime(CLOCK_REALTIME, &now.mtime);
    inode_change(inode, CHANGE_MTIME, &now);
}

void inode_change(struct inode *inode, unsigned which, const struct attributes *wanted)
{
    struct inode_meta *meta = &inode->meta;

    if (which & CHANGE_MODE)
        meta->mode = (meta->mode & S_IFMT) | (wanted->mode & ~(mode_t)S_IFMT);
    if (which & CHANGE_UID)
        meta->uid = wanted->uid;
    if (which & CHANGE_GID)
        meta->gid = wanted->gid;
    if (which & CHANGE_MTIME) {
        meta->seconds = (uint64_t)wanted->mtime.tv_sec;
        meta->nanoseconds = (uint64_t)wanted->mtime.tv_nsec;
    }
}

struct attributes inode_attributes(const struct inode *inode)
{
    const struct inode_meta *meta = &inode->meta;

    return (struct attributes){
        .id = inode->id,
        .mode = (mode_t)meta->mode,
        .uid = (uid_t)meta->uid,
        .gid = (gid_t)meta->gid,
        .size = meta->size,
        .mtime = {(time_t)meta->seconds, (long)meta->nanoseconds},
    };
}

int inode_get(struct kv *kv, struct table *table, uint64_t id, struct inode *inode)
{
    struct kv_key kv_key;
    int err =
        kv_get_struct(kv, kv_key_in(&kv_key, KEYSPACE_INODE, table->id, id), &inode_type, inode);

    if (err)
        return err;
    inode->id = id;
    return inode->meta.state > FILE_WAITING ? kv_damaged(kv_key_slice(&kv_key), "is malformed") : 0;
}

static struct kv_key *name_kv_key(struct kv_key *kv_key, const struct table *table,
                                  struct file_place place)
{
    kv_key_add_bytes(kv_key_in(kv_key, KEYSPACE_NAME, table->id, place.parent),
                     slice_of(place.name));
    return kv_key;
}

int inode_find(struct kv *kv, struct table *table, struct file_place place, struct inode *inode)
{
    struct name_record name;
    struct kv_key kv_key;

    if (strlen(place.name) > NAME_MAX)
        return error_plain(ENAMETOOLONG);
    int err = kv_get_struct(kv, name_kv_key(&kv_key, table, place), &name_record_type, &name);
    return err ? err : inode_get(kv, table, name.id, inode);
}

struct listing {
    enum serial_encoding encoding;
    list_fn *take;
    void *context;
};

static int list_name(void *context, struct slice rest, struct slice value)
{
    const struct listing *listing = context;
    struct name_record record;
    char name[NAME_MAX + 1];

    int err = serial_unpack(value, listing->encoding, &name_record_type, &record);
    snprintf(name, sizeof name, "%.*s", (int)rest.size, rest.data);
    return err ? err : listing->take(listing->context, name, (mode_t)record.type, record.id);
}

int inode_list(struct kv *kv, struct table *table, uint64_t directory, list_fn *take, void *context)
{
    struct listing listing = {kv_encoding(kv), take, context};
    struct kv_key prefix;

    return kv_scan_all(kv, kv_key_in(&prefix, KEYSPACE_NAME, table->id, directory), list_name,
                       &listing);
}

int inode_list_named_like(struct kv *kv, struct table *table, struct file_place start,
                          list_fn *take, void *context)
{
    struct listing listing = {kv_encoding(kv), take, context};
    struct kv_key prefix;

    return kv_scan_all(kv, name_kv_key(&prefix, table, start), list_name, &listing);
}

static int note_not_empty(void *is_empty, const char *name, mode_t type, uint64_t id)
{
    (void)name;
    (void)type;
    (void)id;
    *(bool *)is_empty = false;
    return KV_STOP;
}

static int add_id(void *ids, const char *name, mode_t type, uint64_t id)
{
    (void)name;
    (void)type;
    return number_list_add(ids, id);
}

int inode_list_ids(struct kv *kv, struct table *table, uint64_t directory, struct number_list *ids)
{
    return inode_list(kv, table, directory, add_id, ids);
}

int inode_is_empty(struct kv *kv, struct table *table, uint64_t directory, bool *is_empty)
{
    *is_empty = true;
    return inode_list(kv, table, directory, note_not_empty, is_empty);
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

int inode_path(struct kv *kv, struct table *table, struct file_place place, struct buffer *path)
{
    struct inode directory;

    buffer_set(path, slice_of(place.name));
    for (uint64_t id = place.parent; id > FILE_TABLE; id = directory.meta.parent) {
        if (id == FILE_STAGING || id == FILE_REVIEW) {
            put_in_front(path, id == FILE_STAGING ? "staging" : "review");
            break;
        }

        int err = inode_get(kv, table, id, &directory);
        if (err)
            return err;
        put_in_front(path, directory.name);
    }
    buffer_string(path);
    return buffer_status(path);
}

static int put_record(struct kv *kv, struct table *table, const struct inode *inode)
{
    struct kv_key kv_key;

    return kv_put_struct(kv, kv_key_in(&kv_key, KEYSPACE_INODE, table->id, inode->id), &inode_type,
                         inode);
}

static int touch_directory(struct kv *kv, struct table *table, uint64_t id)
{
    struct inode directory;
    int err = inode_get(kv, table, id, &directory);

    if (err)
        return err;
    inode_touch(&directory);
    return put_record(kv, table, &directory);
}

static int remove_name(struct kv *kv, struct table *table, const struct inode *inode)
{
    struct kv_key kv_key;
    int err = kv_delete(kv, name_kv_key(&kv_key, table, inode_place(inode)));

    return err ? err : touch_directory(kv, table, inode->meta.parent);
}

static int add_name(struct kv *kv, struct table *table, const struct inode *inode)
{
    struct name_record record = {inode->id, inode->meta.mode & S_IFMT};
    struct kv_key kv_key;
    struct inode other;

    int err = inode_find(kv, table, inode_place(inode), &other);
    if (!err)
        err = inode_delete(kv, table, &other);
    if (!err || err == ENOENT)
        err = kv_put_struct(kv, name_kv_key(&kv_key, table, inode_place(inode)), &name_record_type,
                            &record);
    return err ? err : touch_directory(kv, table, inode->meta.parent);
}

static bool is_unapplied(const struct inode *inode)
{
    if (inode_is_directory(inode))
        return inode->meta.state == FILE_WAITING;
    return inode->meta.size && inode->meta.parent != FILE_TABLE &&
           inode->meta.state != FILE_APPLIED && !inode->meta.waits_with_directory;
}

int inode_put(struct kv *kv, struct table *table, const struct inode *inode)
{
    struct kv_key mark;
    struct inode old = {0};

    int err = inode_get(kv, table, inode->id, &old);
    if (err && err != ENOENT)
        return err;
    err = 0;
    if (old.meta.parent != inode->meta.parent || strcmp(old.name, inode->name) != 0) {
        if (old.id)
            err = remove_name(kv, table, &old);
        if (!err)
            err = add_name(kv, table, inode);
    }
    if (!err && old.meta.source != inode->meta.source) {
        err = source_use(kv, inode->meta.source);
        if (!err)
            err = source_stop_using(kv, old.meta.source);
    }
    kv_key_in(&mark, KEYSPACE_UNAPPLIED, table->id, inode->id);
    if (!err && is_unapplied(inode) != is_unapplied(&old))
        err = is_unapplied(inode) ? kv_put(kv, &mark, (struct slice){0}) : kv_delete(kv, &mark);
    return err ? err : put_record(kv, table, inode);
}

int inode_delete(struct kv *kv, struct table *table, const struct inode *inode)
{
    struct kv_key kv_key;

    int err = source_stop_using(kv, inode->meta.source);
    if (!err)
        err = kv_delete(kv, kv_key_in(&kv_key, KEYSPACE_UNAPPLIED, table->id, inode->id));
    if (!err)
        err = kv_delete(kv, kv_key_in(&kv_key, KEYSPACE_INODE, table->id, inode->id));
    return err ? err : remove_name(kv, table, inode);
}

size_t name_stem_size(struct slice name)
{
    const struct slice plain = compression_strip_suffix(name);
    const char *dot = plain.size ? memrchr(plain.data, '.', plain.size) : NULL;

    if (dot && dot != name.data)
        return (size_t)(dot - name.data);
    return plain.size ? plain.size : name.size;
}

static void number_name(struct inode *inode, struct slice wanted, uint64_t number, unsigned attempt)
{
    size_t stem_size = name_stem_size(wanted);
    struct slice extension = slice_clip(slice_after(wanted, stem_size), NAME_MAX / 2);
    char tag[48];

    snprintf(tag, sizeof tag, ".%" PRIu64, number);
    if (attempt > 1)
        snprintf(tag + strlen(tag), sizeof tag - strlen(tag), "-%u", attempt);

    struct slice stem =
        slice_clip((struct slice){wanted.data, stem_size}, NAME_MAX - extension.size - strlen(tag));
    snprintf(inode->name, sizeof inode->name, "%.*s%s%.*s", (int)stem.size, stem.data, tag,
             (int)extension.size, extension.data);
}

int inode_avoid_name_clash(struct kv *kv, struct table *table, struct inode *inode, uint64_t number)
{
    const struct inode wanted = *inode;
    struct inode other;

    for (unsigned attempt = 1;; attempt++) {
        int err = inode_find(kv, table, inode_place(inode), &other);

        if (err || other.id == inode->id)
            return err == ENOENT ? 0 : err;
        number_name(inode, slice_of(wanted.name), number, attempt);
    }
}

struct numbered {
    struct slice extension;
    struct number_list *ids;
};

/* `rest` is what follows the stem. */
static int add_if_numbered(void *context, const char *rest, mode_t type, uint64_t id)
{
    const struct numbered *numbered = context;
    const size_t tag_size = rest[0] == '.' ? 1 + strspn(rest + 1, "0123456789-") : 0;

    (void)type;
    return slice_equal(slice_of(rest), numbered->extension) ||
                   (tag_size > 1 && slice_equal(slice_of(rest + tag_size), numbered->extension))
               ? number_list_add(numbered->ids, id)
               : 0;
}

int inode_list_numbered(struct kv *kv, struct table *table, struct file_place place,
                        struct number_list *ids)
{
    const struct slice name = slice_of(place.name);
    const size_t stem_size = name_stem_size(name);
    char stem[NAME_MAX + 1];

    snprintf(stem, sizeof stem, "%.*s", (int)stem_size, name.data);
    return inode_list_named_like(kv, table, (struct file_place){place.parent, stem},
                                 add_if_numbered,
                                 &(struct numbered){slice_after(name, stem_size), ids});
}

/* Steps from a directory into the one called `name`, making it if need be. */
static int enter_directory(struct kv *kv, struct table *table, struct inode *directory,
                           const char *name)
{
    struct file_place place = {directory->id, name};
    struct caller owner = {(uid_t)directory->meta.uid, (gid_t)directory->meta.gid};
    struct inode inner;

    int err = inode_find(kv, table, place, &inner);
    if (err == ENOENT) {
        inode_init(&inner, table, place, (mode_t)directory->meta.mode, &owner);
        err = inode_put(kv, table, &inner);
    }
    /* If a file has the directory's name, stay in the parent directory. */
    if (!err && inode_is_directory(&inner))
        *directory = inner;
    return err;
}

int inode_move_to_path(struct kv *kv, struct table *table, struct inode *inode, uint64_t top,
                       struct slice path, uint64_t number)
{
    struct inode directory;
    char name[NAME_MAX + 1];
    int err = inode_get(kv, table, top, &directory);

    while (!err) {
        const char *slash = memchr(path.data, '/', path.size);
        size_t size = slash ? (size_t)(slash - path.data) : path.size;

        snprintf(name, sizeof name, "%.*s", (int)size, path.data);
        if (!slash)
            break;
        err = enter_directory(kv, table, &directory, name);
        path = slice_after(path, size + 1);
    }
    if (err)
        return err;
    inode_move(inode, (struct file_place){directory.id, name});
    return number ? inode_avoid_name_clash(kv, table, inode, number) : 0;
}

int inode_update_fixes(struct kv *kv, struct table *table)
{
    struct inode staging;
    struct inode fixes;

    if (kv_encoding(kv) != SERIAL_TAGGED)
        return 0;

    int err = inode_get(kv, table, FILE_STAGING, &staging);
    if (err)
        return err;
    err = inode_find(kv, table, FIXES_PLACE, &fixes);
    if (err == ENOENT)
        inode_init(&fixes, table, FIXES_PLACE, S_IFDIR, &(struct caller){0});
    else if (err)
        return err;

    const struct attributes attributes = inode_attributes(&staging);
    inode_change(&fixes, CHANGE_MODE | CHANGE_UID | CHANGE_GID, &attributes);
    return inode_put(kv, table, &fixes);
}
