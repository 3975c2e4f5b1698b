#include "files/settle.h"

#include <errno.h>
#include <stdio.h>

#include "files/finalize.h"
#include "files/marker.h"

#define MARKER_DELAY (CLOCK_SECOND / 5)
#define ANY_TIME UINT64_MAX

uint64_t settle_period(struct table *table, const char *path)
{
    struct version *version = version_published(table);
    const struct schema *schema = version_schema(version);
    const uint64_t period = schema && path_area(slice_of(path)) != AREA_TOP ? schema->settle : 0;

    version_release(version);
    return period && role_is_marker(role_of(table, path)) ? MARKER_DELAY : period;
}

/* The store's list has a reference to each of its files, so they outlast their handles. */
void settle_after(struct open_file *file, uint64_t period)
{
    struct store *store = file->table->store;

    file->is_overtaken = false;
    if (atomic_exchange(&file->settles_at, clock_steady() + period))
        return;
    mutex_lock(&file->table->files->lock, RANK_FILES);
    file->handles++;
    mutex_lock(&store->lock, RANK_STORE);
    file->next_settling = store->settling;
    store->settling = file;
    mutex_unlock(&store->lock);
    mutex_unlock(&file->table->files->lock);
    periodic_task_wake(&store->settler);
}

/* The caller holds `write_lock` exclusively, and a reference of its own. */
static void stop_waiting(struct open_file *file)
{
    struct store *store = file->table->store;
    struct open_file **link = &store->settling;

    mutex_lock(&store->lock, RANK_STORE);
    while (*link != file)
        link = &(*link)->next_settling;
    *link = file->next_settling;
    mutex_unlock(&store->lock);
    file->settles_at = 0;
    open_file_leave(file);
}

void settle_note_overtaking(struct table *table)
{
    mutex_lock(&table->files->lock, RANK_FILES);
    for (struct open_file *file = table->files->open_files; file; file = file->next)
        file->is_overtaken = true;
    mutex_unlock(&table->files->lock);
}

void settle_open_marker(struct open_file *marker, const struct writer_info *writer)
{
    rwlock_write(&marker->write_lock, RANK_WRITE_LOCK);
    open_file_note_writer(marker, writer);
    settle_after(marker, MARKER_DELAY);
    rwlock_unlock(&marker->write_lock);
}

static enum role role_of_open(struct open_file *file)
{
    struct file_info state = {0};
    const enum role role =
        open_file_get_info(file, &state) ? ROLE_PLAIN : role_of(file->table, state.path.data);

    buffer_release(&state.path);
    return role;
}

static bool is_loaded_alone(enum role role)
{
    return role == ROLE_DATA || role == ROLE_PROPOSAL;
}

/* Whether the later of two files wins, whatever their rows say. */
static bool goes_by_arrival(struct table *table)
{
    struct version *version = version_published(table);
    const struct schema *schema = version_schema(version);
    const bool by_arrival = schema && schema->key.count && !schema->sequence.count;

    version_release(version);
    return by_arrival;
}

/* Why a file must not be applied, or NULL. The caller holds `write_lock`. */
static const char *find_doubt(struct open_file *file, bool is_stopping)
{
    const enum role role = role_of_open(file);

    if (!is_loaded_alone(role))
        return NULL;
    if (is_stopping)
        return "the mount stopped before this file had settled, so it may be incomplete";
    if (holes_exist(&file->holes))
        return "a part of this file was never written, so its upload is incomplete";
    if (role == ROLE_DATA && file->writer_info.edits_planned)
        return "it was changed in review/ after its plan was made";
    if (role == ROLE_DATA && file->is_overtaken && goes_by_arrival(file->table))
        return "a later file was delivered while this one waited to settle, so its rows may be "
               "older";
    return NULL;
}

/* What became of a file that was asked to commit. */
struct settled {
    bool is_sound; /* it was committed, and none of its writers had failed */
    struct caller writer;
};

/* Commits a file that is due by `time`. */
static int commit(struct open_file *file, uint64_t time, bool is_stopping, struct settled *settled)
{
    struct writer_info *writers = &file->writer_info;
    int err = 0;

    rwlock_write(&file->write_lock, RANK_WRITE_LOCK);
    const uint64_t due = file->settles_at;
    *settled = (struct settled){due && due <= time && !writers->tainted[0], writers->caller};
    if (due && due <= time) {
        const char *why_held = find_doubt(file, is_stopping);

        if (why_held && !writers->tainted[0])
            snprintf(writers->tainted, sizeof writers->tainted, "%s", why_held);
        err = file->write_buffer ? finalize_write_buffer(file) : open_file_store(file);
        stop_waiting(file);
    }
    rwlock_unlock(&file->write_lock);
    return err;
}

static int commit_and_deliver(struct open_file *file, uint64_t time, bool is_stopping)
{
    struct settled settled;
    const int err = commit(file, time, is_stopping, &settled);

    return err || !settled.is_sound ? err : settle_deliver_marked(file, &settled.writer);
}

int settle_now(struct table *table, uint64_t id)
{
    struct open_file *file;
    int err = open_file_join(table, id, &file);

    if (err)
        return err;
    file->is_overtaken = false; /* it comes now, at its owner's wish */
    if (file->settles_at)
        err = commit_and_deliver(file, ANY_TIME, false);
    open_file_leave(file);
    return err;
}

int settle_if_marker(struct open_file *file)
{
    return role_is_marker(role_of_open(file)) ? commit_and_deliver(file, ANY_TIME, false) : 0;
}

static void report(struct open_file *file, int err)
{
    if (err && err != EBADMSG && !file->table->is_dropped)
        store_report(file->table->store, file->table, "finishing a file that has settled");
}

void settle_in_background(struct open_file *file)
{
    report(file, commit_and_deliver(file, ANY_TIME, false));
}

typedef bool wanted_fn(struct open_file *file, const void *context);

/* Commits the table's waiting files that are wanted, oldest first, and returns the first error. */
static int commit_each(struct table *table, wanted_fn *is_wanted, const void *context)
{
    struct number_list ids = {0};
    struct error outcome = {0};
    int err = 0;

    mutex_lock(&table->files->lock, RANK_FILES);
    for (const struct open_file *file = table->files->open_files; file && !err; file = file->next)
        if (file->settles_at)
            err = number_list_add(&ids, file->id);
    mutex_unlock(&table->files->lock);

    while (ids.count && !err) {
        struct open_file *file;

        err = open_file_join(table, ids.items[--ids.count], &file);
        if (err)
            break;

        const int result =
            is_wanted(file, context) ? commit(file, ANY_TIME, false, &(struct settled){0}) : 0;
        if (result && !outcome.code)
            error_save(&outcome, result);
        open_file_leave(file);
    }
    number_list_release(&ids);
    return outcome.code ? error_restore(&outcome) : err;
}

static bool is_stored_under(struct open_file *file, const void *directory)
{
    struct file_info state = {0};
    bool is_under = !open_file_get_info(file, &state) &&
                    slice_starts_with(buffer_slice(&state.path), directory);

    if (is_under) {
        const enum role role = role_of(file->table, state.path.data);
        is_under = !is_loaded_alone(role) && !role_is_marker(role);
    }
    buffer_release(&state.path);
    return is_under;
}

int settle_directory(struct table *table, struct file_place directory)
{
    struct buffer path = {0};
    int err = inode_path(table->db, table, directory, &path);

    if (directory.name[0])
        buffer_add_char(&path, '/');
    buffer_string(&path);
    if (!err)
        err = buffer_status(&path);
    if (!err)
        err = commit_each(table, is_stored_under, path.data);
    buffer_release(&path);
    return err;
}

static bool is_marked(struct open_file *file, const void *context)
{
    (void)context;
    return file->write_state == WRITE_MARKED;
}

int settle_deliver_marker(struct table *table, enum role role, struct file_place place,
                          const struct caller *caller)
{
    struct error outcome;

    if (!role_is_marker(role))
        return 0;

    int err = role == ROLE_DIRECTORY_MARKER
                  ? settle_directory(table, (struct file_place){place.parent, ""})
                  : 0;
    error_save(&outcome, err ? err : marker_deliver(table, role, place, caller));
    err = commit_each(table, is_marked, NULL);
    /* What was added to a stored file has only been stored too. */
    if (!err && !outcome.code && role == ROLE_MARKER && settle_period(table, "staging/"))
        err = marker_deliver(table, role, place, caller);
    return outcome.code ? error_restore(&outcome) : err;
}

int settle_deliver_marked(struct open_file *file, const struct caller *caller)
{
    struct file_info state = {0};

    if (!marker_is_required(file->table))
        return 0;

    int err = open_file_get_info(file, &state);
    if (!err && !state.is_removed)
        err = settle_deliver_marker(file->table, role_of(file->table, state.path.data),
                                    inode_place(&state.written.inode), caller);
    buffer_release(&state.path);
    return err;
}

/* The file that is due first, with a reference; NULL if none is waiting. */
static struct open_file *take_first(struct store *store)
{
    const struct open_file *first = NULL;
    struct open_file *file = NULL;
    struct table *table = NULL;
    uint64_t id = 0;

    mutex_lock(&store->lock, RANK_STORE);
    for (const struct open_file *each = store->settling; each; each = each->next_settling)
        if (!first || each->settles_at <= first->settles_at)
            first = each;
    if (first) {
        table = table_retain(first->table);
        id = first->id;
    }
    mutex_unlock(&store->lock);
    if (table)
        open_file_join(table, id, &file);
    table_release(table);
    return file;
}

uint64_t settle_due_files(void *context)
{
    struct open_file *file = take_first(context);

    if (!file)
        return CLOCK_DAY;

    const uint64_t now = clock_steady();
    const uint64_t due = file->settles_at;
    if (due <= now)
        report(file, commit_and_deliver(file, now, false));
    open_file_leave(file);
    return due <= now ? 0 : due - now;
}

void settle_stop(struct store *store)
{
    for (struct open_file *file; (file = take_first(store)); open_file_leave(file))
        report(file, commit_and_deliver(file, ANY_TIME, true));
}
