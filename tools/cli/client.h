/*
 * Accesses a store's files and views by path. A store has only one owner, so this goes through its
 * mount if it has one. Otherwise it opens the store directly, and needs no FUSE. Errors are as in
 * store.h.
 */
#ifndef TOOLS_CLI_CLIENT_H
#define TOOLS_CLI_CLIENT_H

#include <limits.h>

#include "api/store.h"

enum client_purpose {
    CLIENT_OBSERVE, /* to read, and never through the mount */
    CLIENT_READ,
    CLIENT_WRITE,
    CLIENT_CREATE, /* to write, making the store if need be */
};

struct client {
    const char *path;
    struct store *store;       /* NULL when it goes through the mount */
    char mountpoint[PATH_MAX]; /* empty if there is none */
};

/* Either `fd` is open, or `table` and one of `handle` and `view` are. */
struct client_file {
    int fd;
    struct table *table;
    struct handle *handle;
    struct view *view;
    uint64_t size; /* when it was opened, plus what has been written */
    char name[PATH_MAX];
};

int client_open(struct client *client, const char *store, enum client_purpose purpose);

/* `options` count only if the store is not mounted. */
int client_open_with(struct client *client, const char *store, enum client_purpose purpose,
                     struct store_options options);

/* Goes through this mount, and never opens the store. */
void client_open_mount(struct client *client, const char *store, const char *mountpoint);
void client_close(struct client *client);

/* The ids that it lists mean nothing. */
int client_list_tables(struct client *client, list_fn *take, void *context);

/* ENOENT, with a message that names it, if there is no such table. */
int client_find_table(struct client *client, const char *table);
int client_make_table(struct client *client, const char *table);
int client_remove_table(struct client *client, const char *table);

/* The paths are within the table. */
int client_make_directory(struct client *client, const char *table, const char *path);
int client_remove(struct client *client, const char *table, const char *path, bool is_directory);
int client_rename(struct client *client, const char *table, const char *from, const char *to);

/*
 * `path` is within the table, and `purpose` is CLIENT_READ or CLIENT_WRITE. After a failure the
 * file is closed, and client_finish does nothing.
 */
int client_open_file(struct client *client, const char *table, const char *path,
                     enum client_purpose purpose, struct client_file *file);

/* Reads exactly `size` bytes, which must lie within the file's size. */
int client_read(struct client_file *file, void *into, size_t size, uint64_t offset);
int client_write(struct client_file *file, struct slice data);

/* Closes a file. For one that was written, returns the outcome of its delivery. */
int client_finish(struct client_file *file);

/* Gives up on a file that is only partly written, so that it is held. Exit non-zero next. */
void client_abandon(struct client_file *file);

#endif
