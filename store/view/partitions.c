/* partitions/COLUMN=VALUE/current.csv, and the directories above it. */
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/lock.h"
#include "base/memory.h"
#include "view/split.h"
#include "view/view.h"

/* What the view of one partition owns. */
struct open_partition {
    struct partitions *partitions;
    struct partition_cursor cursor; /* it stays at that partition */
};

/* Gives a reference to a version's partitions, which are made when they are first wanted. */
static int find_partitions(struct version *version, struct partitions **found)
{
    struct view_cache *cache = version->table->view_cache;
    uint64_t current = version_state(version)->view_versions.current;
    int err = 0;

    mutex_lock(&cache->partition_lock, RANK_PARTITIONS);
    struct partitions *newest = *found = cache->partitions;
    if (!newest || newest->current != current)
        err = partitions_make(version, newest, found);
    if (!err && (!newest || newest->current < current)) {
        partitions_release(newest);
        cache->partitions = *found;
    }
    if (!err && *found == cache->partitions)
        atomic_fetch_add(&(*found)->references, 1);
    mutex_unlock(&cache->partition_lock);
    if (err)
        *found = NULL;
    return err;
}

void view_cache_destroy(struct view_cache *cache)
{
    if (!cache)
        return;
    partitions_release(cache->partitions);
    buffer_release(&cache->changed_lines);
    memory_free(cache);
}

static bool is_under(const struct partition_cursor *cursor, struct slice directory)
{
    struct slice path = cursor->partition.path;

    return cursor->has_partition && path.size >= directory.size &&
           slice_equal((struct slice){path.data, directory.size}, directory);
}

static int list_partitions(struct view *view, struct version *version, list_fn *take, void *context)
{
    struct slice directory = buffer_slice(&view->subject);
    struct partitions *partitions;
    struct partition_cursor cursor = {0};
    char name[NAME_MAX + 1] = "";

    int err = find_partitions(version, &partitions);
    if (err)
        return err;
    err = partition_cursor_seek(&cursor, &partitions->index, directory);
    while (!err && is_under(&cursor, directory)) {
        struct slice rest = slice_after(cursor.partition.path, directory.size);
        const char *slash = memchr(rest.data, '/', rest.size);

        if (!slash) {
            err = take(context, "current.csv", S_IFREG, 0);
        } else if (!slice_equal(slice_of(name),
                                (struct slice){rest.data, (size_t)(slash - rest.data)})) {
            snprintf(name, sizeof name, "%.*s", (int)(slash - rest.data), rest.data);
            err = take(context, name, S_IFDIR, 0);
        }
        if (!err)
            err = partition_cursor_next(&cursor);
    }
    partition_cursor_release(&cursor);
    partitions_release(partitions);
    return err;
}

const struct view_type partitions_view = {.kind = VIEW_DIRECTORY, .list = list_partitions};

static void open_partition_destroy(struct open_partition *open)
{
    partition_cursor_release(&open->cursor);
    partitions_release(open->partitions);
    memory_free(open);
}

int view_resolve_partition(struct view *view, struct slice path)
{
    bool is_file = slice_ends_with(path, "/current.csv");
    struct open_partition *open = memory_zeroed(1, sizeof *open);

    if (!open)
        return ENOMEM;
    buffer_add(&view->subject, path.data, path.size - (is_file ? strlen("/current.csv") : 0));
    buffer_add_char(&view->subject, '/');

    struct slice directory = buffer_slice(&view->subject);
    int err = buffer_status(&view->subject);
    if (!err)
        err = find_partitions(view->version, &open->partitions);
    if (!err)
        err = partition_cursor_seek(&open->cursor, &open->partitions->index, directory);
    if (!err && (!is_under(&open->cursor, directory) ||
                 (is_file && open->cursor.partition.path.size != directory.size)))
        err = error_plain(ENOENT);
    if (err || !is_file) {
        open_partition_destroy(open);
        return err;
    }
    view->type = &partition_view;
    view->own = open;
    view->own_size = sizeof *open + open->cursor.window.capacity;
    return 0;
}

static int prepare_partition(struct view *view)
{
    const struct open_partition *open = view->own;

    column_set_add_header(view->version->columns, &view->head);
    view->body_size = open->cursor.partition.meta.size;
    view->stamp = view->changed_in_batch = open->cursor.partition.meta.changed_in_batch;
    return 0;
}

static int read_partition(struct view *view, char *into, size_t size, uint64_t offset)
{
    const struct open_partition *open = view->own;

    return partition_read(open->partitions, &open->cursor.partition, into, size, offset);
}

static void release_partition(struct view *view)
{
    open_partition_destroy(view->own);
}

const struct view_type partition_view = {VIEW_FIXED, prepare_partition, .read = read_partition,
                                         .release = release_partition};
