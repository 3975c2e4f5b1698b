/*
 * The upsertfs engine: tables, their files and their views. It knows nothing of FUSE.
 *
 * Functions that return int give 0 or an errno value, with a message in error_message(). Any thread
 * may call anything, and calls may block for as long as a load takes, except where noted. A call
 * that changes something has made the change durable when it returns 0. Permissions are recorded
 * here and enforced by the caller.
 */
#ifndef API_STORE_H
#define API_STORE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/statvfs.h>
#include <sys/types.h>
#include <time.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/progress.h"

struct store;
struct table;
struct handle;
struct view;

/* Who is asking: the owner of what is made, and the user in audit.csv. */
struct caller {
    uid_t uid;
    gid_t gid;
    pid_t process; /* 0 if it is not known */
};

struct attributes {
    uint64_t id; /* a file's number within its table, not used again while the store is open */
    mode_t mode; /* with S_IFDIR, S_IFREG or S_IFLNK */
    uid_t uid;
    gid_t gid;
    uint64_t size;
    struct timespec mtime;
};

/* Which attributes to change. */
enum {
    CHANGE_MODE = 1,
    CHANGE_UID = 2,
    CHANGE_GID = 4,
    CHANGE_MTIME = 8,
};

/* Takes one name of a listing, with its S_IF type. An error stops the listing and is returned. */
typedef int list_fn(void *context, const char *name, mode_t type, uint64_t id);

/* ---- The store ---- */

/* One line of audit.csv, unquoted. */
struct audit_line {
    const char *table;
    size_t count;
    const char *const *names;
    const char *const *values;
};

struct store_options {
    bool create;            /* make the store if its directory is missing or empty */
    bool read_only;         /* every change gives EROFS */
    bool observe;           /* read-only, also beside a mount: the store as it was when opened */
    bool without_tasks;     /* start no background threads, so nothing streams or is reclaimed */
    bool is_bare;           /* with that: finish nothing that a crash cut short */
    bool is_unfinished;     /* with that: a repair is making it, so it has only "format.new" */
    bool is_for_copying;    /* the whole store is about to be read */
    size_t memory;          /* see base/budget.h; 0 for the default */
    const char *converters; /* the folder of the programs that `convert` may name; or NULL */
    unsigned converter_timeout; /* in seconds; 0 for a limit that grows with the file */
    const char *mountpoint;     /* what store_find_mount tells others; may be NULL */
    /*
     * Called once each batch is durable, in order per table. It must not block or call this API. A
     * table that becomes overdue gives a line with only a time, a message and the status "overdue".
     */
    void (*on_batch)(void *context, const struct audit_line *line);
    /* Called for an error that has no caller to return to. The text is safe to print. */
    void (*on_background_error)(void *context, const char *message);
    void *context;
};

/*
 * Takes the store's lock, recovers from any crash and starts threads: do not fork afterwards.
 * EBUSY if another process has it open; EINVAL if it is not a store, or of an unknown version.
 */
int store_open(struct store **opened, const char *path, const struct store_options *options);

/* Every handle and view must be closed, and every table released, first. */
void store_close(struct store *store);

/* Whether a process has the store open, and if so where it is mounted (left empty if nowhere). */
int store_find_mount(const char *path, bool *in_use, struct buffer *mountpoint);

int store_space(struct store *store, struct statvfs *space);

/* The attributes of the directory of tables. */
int store_stat(struct store *store, struct attributes *attributes);
int store_change(struct store *store, unsigned which, const struct attributes *wanted);

/* ---- Maintenance: these take a store that this process has not opened ---- */

/* Any member may be zero. */
struct maintenance {
    progress_fn *show_progress;
    /* Is told of each fault, loss or deleted file. The line is safe to print. */
    void (*report)(void *context, const char *line);
    void *context;
    size_t memory; /* as in struct store_options */
};

struct check_totals {
    uint64_t tables;
    uint64_t rows;
    uint64_t batches;
    uint64_t bytes;
};

/*
 * These two may run while another process has the store mounted; the others give EBUSY then.
 * Damage gives EUCLEAN, with the first fault as its message. `bytes` is how many were copied.
 */
int store_check(const char *path, const struct maintenance *options, struct check_totals *totals);
int store_backup(const char *path, const char *destination, bool updates,
                 const struct maintenance *options, uint64_t *bytes);

int store_compact(const char *path, const struct maintenance *options, uint64_t *bytes_before,
                  uint64_t *bytes_after);
int store_upgrade(const char *path, const struct maintenance *options, unsigned *version_before,
                  unsigned *version_after);

struct erase_request {
    const char *table;
    const char *column;
    char *const *values;
    size_t value_count;
    bool only_plans; /* it may then run beside a mount */
};

/* It reports what goes from each table. */
int store_erase(const char *path, const struct erase_request *request,
                const struct maintenance *options);

/* It reports what it has rebuilt, and each loss. `destination` is then sound. */
int store_repair(const char *path, const char *destination, const struct maintenance *options,
                 uint64_t *losses);

/* ---- Without a store ---- */

/* Like ".csv": a suffix that gives a data file's name under this definition, by default. */
const char *definition_text_suffix(struct slice text);

/* Whether a close leaves a file to settle under this definition, so that it takes a rename. */
bool definition_text_settles(struct slice text);

/* Adds a definition under which all the files would load, with its doubts as comments. */
int definition_suggest(char *const *paths, size_t count, struct buffer *out);

/* ---- Tables ---- */

/* The ids that are listed are those of table_id. */
int store_list(struct store *store, list_fn *take, void *context);

/* Both return a reference; free it with table_release. Calls on a dropped table give ENOENT. */
int table_find(struct store *store, const char *name, struct table **found);
int table_create(struct store *store, const char *name, mode_t mode, const struct caller *caller,
                 struct table **created);

/* These four never block. */
struct table *table_retain(struct table *table);
void table_release(struct table *table);
uint64_t table_id(const struct table *table); /* from 1, never used again */
bool table_is_dropped(struct table *table);

/* Whether FROM feeds `table` from `other`, directly or not. Never blocks. */
bool table_follows(struct table *table, struct table *other);

/* Only a table that never held a row can be removed, or replaced; any other gives ENOTEMPTY. */
int table_rename(struct store *store, const char *from, const char *to, bool may_replace);
int table_remove(struct store *store, const char *name);

/* Runs one line written to `control`. An invalid one gives EINVAL and records a failed batch. */
int table_command(struct table *table, struct slice line, const struct caller *caller);

/* ---- Files: schema.sql, scratch files beside it, and all in the inboxes ---- */

enum {
    FILE_TABLE = 1, /* the table's own directory; its views are not files in this sense */
    FILE_STAGING = 2,
    FILE_REVIEW = 3,
    FILE_SCHEMA = 4,
};

/* These three never wait for a load. A file that is open can be seen by id after its removal. */
int file_find(struct table *table, uint64_t parent, const char *name, struct attributes *found);
int file_stat(struct table *table, uint64_t id, struct attributes *attributes);
int file_list(struct table *table, uint64_t directory, list_fn *take, void *context);

int file_change(struct table *table, uint64_t id, unsigned which, const struct attributes *wanted);

/* truncate(2) by name. */
int file_resize(struct table *table, uint64_t id, uint64_t size, const struct caller *caller);

int file_make_directory(struct table *table, uint64_t parent, const char *name, mode_t mode,
                        const struct caller *caller, struct attributes *made);

/* unlink or rmdir. Refuses schema.sql and the three inboxes with EPERM. */
int file_remove(struct table *table, uint64_t parent, const char *name, bool is_directory);

struct file_place {
    uint64_t parent;
    const char *name;
};

/* In any table, a directory that is renamed into place with this file is one batch of the others.
 */
#define TOGETHER_MARKER ".together"

/*
 * Renames within a table. Depending on the paths, this delivers a file, approves one or defines the
 * table. After EBADMSG the file may have moved to review/. Renaming schema.sql away leaves it in
 * place, and gives the new name a copy.
 */
int file_rename(struct table *table, struct file_place from, struct file_place to, bool may_replace,
                const struct caller *caller);

/* ---- Open files ---- */

/* Only the access mode, O_APPEND, O_TRUNC and O_EXCL matter. Neither call waits for a load. */
int handle_open(struct table *table, uint64_t id, int flags, const struct caller *caller,
                struct handle **handle);
int handle_create(struct table *table, struct file_place place, mode_t mode, int flags,
                  const struct caller *caller, struct handle **handle, struct attributes *made);

int handle_read(struct handle *handle, void *into, size_t size, uint64_t offset, size_t *got);

/*
 * An O_APPEND handle ignores `offset`, and its records are loaded as they arrive. After a failed
 * write the file is held for review.
 */
int handle_write(struct handle *handle, const void *data, size_t size, uint64_t offset);

/* Whether handle_write would return at once: no load of this handle's bytes is in its way. */
bool handle_is_ready(struct handle *handle, uint64_t offset);

int handle_resize(struct handle *handle, uint64_t size);

/* For a close that may not be the last: what is written will survive a crash, in review/. */
int handle_persist(struct handle *handle);

/* For fsync: handle_persist, and an O_APPEND handle streams its whole records first. */
int handle_sync(struct handle *handle);

/* Has the file held because its writer died or failed. `why` is like "was killed by signal 9". */
void handle_taint(struct handle *handle, const char *why);

/* Notes that a writer may have exited with the file open, with an unknown status. Never blocks. */
void handle_note_hidden_exit(struct handle *handle);

/* Whether handle_finish has anything to do. Never blocks. */
bool handle_has_work(struct handle *handle);

/*
 * The file is complete: stores and delivers what was written, and returns the outcome (EBADMSG if
 * it is held or failed). The handle stays usable; finishing again with nothing new returns 0.
 */
int handle_finish(struct handle *handle);

/* Finishes and frees. A handle with no work closes at once. */
void handle_close(struct handle *handle);

/* ---- Views: the rest of a table's directory, by a path such as "batches/7/plan.csv" ---- */

enum view_kind {
    VIEW_FIXED,   /* a file whose bytes stay as they are for as long as it is open */
    VIEW_GROWING, /* a file that follows the table, only ever adding bytes, until it is replaced */
    VIEW_DIRECTORY, /* "" is the table's directory, and lists the views there */
    VIEW_LINK,      /* its bytes are its target */
    VIEW_CONTROL,   /* empty; lines written to it are for table_command */
};

/*
 * An open view keeps its table, and the storage of the version that it shows, alive. Opening is
 * cheap, with two exceptions: a table fed by FROM first catches up, and the first partition opened
 * in a version splits all of that version's rows.
 */
int view_open(struct table *table, const char *path, struct view **opened);
void view_close(struct view *view);

/* These three never block. */
enum view_kind view_kind(const struct view *view);

/* Two views of one path with the same stamp are the same file, so either can serve for both. */
uint64_t view_stamp(const struct view *view);

/* Whether it keeps storage alive that the table no longer needs: close it when nobody reads it. */
bool view_is_superseded(struct view *view);

/*
 * For callers that cache open views: the approximate memory that one view holds, and the limit for
 * the whole cache. view_trim frees what the view can rebuild; no other call on that view may run at
 * the same time.
 */
size_t view_footprint(const struct view *view);
size_t view_cache_size(const struct view *view);
void view_trim(struct view *view);

/* The size is exact; the id is 0. A directory's attributes and listing are always the newest. */
int view_stat(struct view *view, struct attributes *attributes);
int view_list(struct view *view, list_fn *take, void *context);

/* Fewer than `size` bytes come back only at the end. Damage gives EUCLEAN, never wrong bytes. */
int view_read(struct view *view, void *into, size_t size, uint64_t offset, size_t *got);

/* ---- A table at a glance ---- */

/* Gives what report.html shows, as docs/review.md describes it. Batch 0 is the newest with a plan.
 */
struct json_t;
int table_report(struct table *table, uint64_t batch, struct json_t **report);

#endif
