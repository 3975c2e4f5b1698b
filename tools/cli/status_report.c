#include "status_report.h"

#include <errno.h>

#include "client.h"
#include "mounts.h"

/* A store, and where it is mounted. */
struct subject {
    char store[PATH_MAX];
    char mountpoint[PATH_MAX];      /* empty unless it has a live mount */
    char dead_mountpoint[PATH_MAX]; /* empty unless it has a dead one */
    bool may_open_store;            /* false if only the mount says that this is its store */
};

static void find_subject(struct subject *subject, const char *path)
{
    char resolved[PATH_MAX];
    char mountpoint[PATH_MAX];
    const enum mount_state state =
        path_resolve(path, resolved) ? MOUNT_ABSENT : mount_inspect(resolved, subject->store);

    if (state == MOUNT_ABSENT)
        snprintf(subject->store, PATH_MAX, "%s", path);
    if (mount_of_store(subject->store, mountpoint))
        memcpy(subject->mountpoint, mountpoint, PATH_MAX);
    if (mount_find_dead(subject->store, mountpoint))
        memcpy(subject->dead_mountpoint, mountpoint, PATH_MAX);
    subject->may_open_store =
        state == MOUNT_ABSENT || subject->mountpoint[0] || subject->dead_mountpoint[0];

    if (state == MOUNT_DEAD)
        memcpy(subject->dead_mountpoint, resolved, PATH_MAX);
    else if (state == MOUNT_LIVE && strcmp(subject->dead_mountpoint, resolved) != 0)
        memcpy(subject->mountpoint, resolved, PATH_MAX);
}

static int read_whole(struct client_file *file, struct buffer *text)
{
    char *room = buffer_reserve(text, file->size + 1);

    if (!room)
        return buffer_status(text);
    text->size = file->size;
    return client_read(file, room, file->size, 0);
}

static int add_table(struct client *client, const char *name, json_t *tables)
{
    struct client_file file;
    struct buffer text = {0};
    json_error_t fault;

    int code = client_open_file(client, name, "status.json", CLIENT_READ, &file);
    if (code == ENOENT && client_find_table(client, name) == ENOENT)
        return 0; /* it has been removed since the tables were listed */
    if (code == ENOENT)
        return error_set(code, "the daemon of %s is of an earlier release; restart it",
                         client->mountpoint);
    if (!code)
        code = read_whole(&file, &text);
    if (!code) {
        json_t *table = json_loadb(text.data, text.size, JSON_ALLOW_NUL, &fault);

        code = table ? json_status(json_array_append_new(tables, table))
                     : error_set(EIO, "%s: %s", file.name, fault.text);
    }

    struct error outcome;
    error_save(&outcome, code);
    client_finish(&file);
    buffer_release(&text);
    return error_restore(&outcome);
}

/* Puts a name among the sorted ones, which are held as strings of any bytes. */
static int add_name(void *names, const char *name, mode_t type, uint64_t id)
{
    size_t place = json_array_size(names);

    (void)type;
    (void)id;
    while (place > 0 && strcmp(json_string_value(json_array_get(names, place - 1)), name) > 0)
        place--;
    return json_status(json_array_insert_new(names, place, json_string_nocheck(name)));
}

static int read_tables(struct client *client, json_t *tables)
{
    json_t *names = json_array();
    int code = client_list_tables(client, add_name, names);

    json_array_clear(tables);
    for (size_t i = 0; !code && i < json_array_size(names); i++)
        code = add_table(client, json_string_value(json_array_get(names, i)), tables);
    json_decref(names);
    return code;
}

static int read_from_mount(const struct subject *subject, json_t *tables)
{
    struct client client;

    client_open_mount(&client, subject->store, subject->mountpoint);

    const int code = read_tables(&client, tables);
    return code == EACCES ? error_prefix(code, "cannot read the tables of %s: ", client.mountpoint)
                          : code;
}

static int read_from_store(const struct subject *subject, json_t *tables)
{
    struct client client;
    struct error outcome;
    const int code = client_open(&client, subject->store, CLIENT_OBSERVE);

    error_save(&outcome, code ? code : read_tables(&client, tables));
    client_close(&client);
    return error_restore(&outcome);
}

/*
 * Only the daemon knows what is being written, so it is asked first. The store serves those whom
 * the mount shuts out, and beside a daemon of an earlier release.
 */
static int read_subject(const struct subject *subject, json_t *tables)
{
    struct error from_mount;

    if (!subject->mountpoint[0])
        return subject->may_open_store ? read_from_store(subject, tables) : error_plain(ENOTCONN);
    error_save(&from_mount, read_from_mount(subject, tables));
    if (!from_mount.code || !subject->may_open_store)
        return error_restore(&from_mount);

    const int code = read_from_store(subject, tables);
    return code == EACCES ? error_restore(&from_mount) : code;
}

size_t status_count_waiting(const json_t *table, const char *status)
{
    const json_t *files = json_object_get(table, "waiting");
    size_t count = 0;

    for (size_t i = 0; i < json_array_size(files); i++)
        count += strcmp(json_string_at(json_array_get(files, i), "status"), status) == 0;
    return count;
}

static json_t *json_of_path(const char *path)
{
    return path[0] ? json_of_text(path) : json_null();
}

int status_report_new(json_t **report, const char *path)
{
    struct subject subject = {0};
    json_t *tables = json_array();
    size_t held_or_failed = 0;
    size_t overdue = 0;

    find_subject(&subject, path);

    const int code = tables ? read_subject(&subject, tables) : error_plain(ENOMEM);
    if (code) {
        json_decref(tables);
        tables = json_null();
    }
    if (code && !subject.dead_mountpoint[0])
        return code;

    for (size_t i = 0; i < json_array_size(tables); i++) {
        const json_t *table = json_array_get(tables, i);

        held_or_failed +=
            status_count_waiting(table, "held") + status_count_waiting(table, "failed");
        overdue += json_is_true(json_object_get(table, "overdue"));
    }
    *report =
        json_pack("{s:o, s:o, s:o, s:I, s:I, s:o}", "store", json_of_text(subject.store),
                  "mountpoint", json_of_path(subject.mountpoint), "dead_mountpoint",
                  json_of_path(subject.dead_mountpoint), "held_or_failed",
                  (json_int_t)held_or_failed, "overdue", (json_int_t)overdue, "tables", tables);
    return json_status(!*report);
}
