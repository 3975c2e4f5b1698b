/* partitions/COLUMN=VALUE/current.csv, and the directories on the way. */
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "view/memory.h"
#include "view/split.h"
#include "view/view.h"

/* Gives a reference to a version's partitions, which are made when they are first wanted. */
static int find_partitions(struct version *version, struct partitions **found)
{
    struct view_memory *memory = view_memory_of(version->table);
    uint64_t current = version_state(version)->touches.current;
    int err = 0;

    if (!memory)
        return ENOMEM;
    pthread_mutex_lock(&memory->partition_lock);
    struct partitions *newest = *found = memory->partitions;
    if (!newest || newest->current != current)
        err = partitions_make(version, newest, found);
    if (!err && (!newest || newest->current < current)) {
        partitions_release(newest);
        memory->partitions = *found;
    }
    if (!err && *found == memory->partitions)
        atomic_fetch_add(&(*found)->references, 1);
    pthread_mutex_unlock(&memory->partition_lock);
    if (err)
        *found = NULL;
    return err;
}

static bool is_under(const struct partitions *partitions, size_t at, struct text directory)
{
    return at < partitions->count && partitions->items[at].path.size >= directory.size &&
           text_equal((struct text){partitions->items[at].path.data, directory.size}, directory);
}

static int list_partitions(struct view *view, struct version *version, list_fn *take, void *context)
{
    struct text directory = buffer_text(&view->subject);
    struct partitions *partitions;
    char name[NAME_MAX + 1] = "";

    int err = find_partitions(version, &partitions);
    if (err)
        return err;
    for (size_t at = partitions_seek(partitions, directory);
         !err && is_under(partitions, at, directory); at++) {
        struct text rest = text_after(buffer_text(&partitions->items[at].path), directory.size);
        const char *slash = memchr(rest.data, '/', rest.size);

        if (!slash) {
            err = take(context, "current.csv", S_IFREG, 0);
        } else if (!text_equal(text_of(name),
                               (struct text){rest.data, (size_t)(slash - rest.data)})) {
            snprintf(name, sizeof name, "%.*s", (int)(slash - rest.data), rest.data);
            err = take(context, name, S_IFDIR, 0);
        }
    }
    partitions_release(partitions);
    return err;
}

const struct view_type partitions_view = {.kind = VIEW_DIRECTORY, .list = list_partitions};

int view_resolve_partition(struct view *view, struct text path)
{
    bool is_file = text_ends_with(path, "/current.csv");
    struct partitions *partitions;

    buffer_add(&view->subject, path.data, path.size - (is_file ? strlen("/current.csv") : 0));
    buffer_add_char(&view->subject, '/');
    int err = buffer_status(&view->subject);
    if (!err)
        err = find_partitions(view->version, &partitions);
    if (err)
        return err;

    size_t at = partitions_seek(partitions, buffer_text(&view->subject));
    if (!is_under(partitions, at, buffer_text(&view->subject)) ||
        (is_file && partitions->items[at].path.size != view->subject.size))
        err = error_plain(ENOENT);
    if (err || !is_file) {
        partitions_release(partitions);
        return err;
    }
    view->type = &partition_view;
    view->own = partitions;
    return 0;
}

static const struct partition *partition_of(const struct view *view)
{
    const struct partitions *partitions = view->own;

    return &partitions->items[partitions_seek(partitions, buffer_text(&view->subject))];
}

static int prepare_partition(struct view *view)
{
    layout_add_header(view->version->layout, &view->head);
    view->body_size = partition_of(view)->size;
    view->stamp = view->touched = partition_of(view)->touched;
    return 0;
}

static int read_partition(struct view *view, char *into, size_t size, uint64_t offset)
{
    return partition_read(view->own, partition_of(view), into, size, offset);
}

static void release_partition(struct view *view)
{
    partitions_release(view->own);
}

const struct view_type partition_view = {VIEW_FIXED, prepare_partition, .read = read_partition,
                                         .release = release_partition};
