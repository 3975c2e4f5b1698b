#include "view/view.h"

#include <errno.h>
#include <inttypes.h>

#include "base/lock.h"
#include "base/memory.h"
#include "review/planned_batch.h"
#include "storage/table/inode.h"

enum {
    LARGE_WINDOW_SIZE = 1 << 20, /* a window this large is freed when the view's end is read */
    /* Generous estimates, for view_footprint. */
    COLUMN_FOOTPRINT = 256,
    DEFINITION_FOOTPRINT = 16 << 10,
};

int view_prepare(struct view *view)
{
    view->head.size = 0;

    int err = view->type->prepare ? view->type->prepare(view) : 0;
    return err ? err : buffer_status(&view->head);
}

static void chain_index_release(struct chain_index *index)
{
    buffer_release(&index->key);
    number_list_release(&index->marks);
    number_list_release(&index->segment);
    number_list_release(&index->starts);
}

void view_close(struct view *view)
{
    if (!view)
        return;
    if (view->type && view->type->release)
        view->type->release(view);
    history_release(&view->history);
    seek_index_release(&view->seek_index);
    plan_reader_release(&view->plan);
    chain_index_release(&view->chain);
    column_set_release(view->columns);
    definition_release(view->definition);
    batch_release(&view->batch);
    buffer_release(&view->subject);
    buffer_release(&view->head);
    if (view->keeps_only_rows)
        version_keep_only_rows(view->version, false);
    version_release(view->version);
    table_release(view->table);
    memory_free(view);
}

enum view_kind view_kind(const struct view *view)
{
    return view->type->kind == VIEW_GROWING && view_is_of_batch(view) ? VIEW_FIXED
                                                                      : view->type->kind;
}

uint64_t view_stamp(const struct view *view)
{
    return view->stamp;
}

/*
 * Advances a growing view to the newest version. Returns false, and changes nothing, if that
 * version's view is a different file or cannot be prepared. The caller holds the view's lock.
 */
static bool grow(struct view *view)
{
    struct view newest = {
        .type = view->type, .table = view->table, .version = version_published(view->table)};
    bool is_same_file = newest.version == view->version;

    if (!is_same_file && view_prepare(&newest) == 0 && newest.stamp == view->stamp) {
        struct version *older = view->version;

        is_same_file = true;
        /* Expiry masks messages of audit.csv. */
        if (version_state(older)->first_batch != version_state(newest.version)->first_batch)
            seek_index_trim(&view->seek_index);
        view->version = newest.version;
        view->body_size = newest.body_size;
        view->changed_in_batch = newest.changed_in_batch;
        newest.version = older;
        history_release(&view->history);
        history_init(&view->history, view->version->table->db, view->version);
    }
    column_set_release(newest.columns);
    buffer_release(&newest.head);
    version_release(newest.version);
    return is_same_file;
}

bool view_is_superseded(struct view *view)
{
    bool is_superseded = view->table->is_dropped;

    if (is_superseded || !mutex_try_lock(&view->lock, RANK_VIEW))
        return is_superseded;
    if (view_kind(view) == VIEW_GROWING) {
        is_superseded = !grow(view);
    } else if (view->version) {
        struct version *newest = version_published(view->table);

        is_superseded =
            newest->blocks != view->version->blocks ||
            version_state(newest)->first_batch != version_state(view->version)->first_batch;
        version_release(newest);
    }
    mutex_unlock(&view->lock);
    return is_superseded;
}

/* Brings the head and the size up to date. The caller holds the view's lock. */
static int refresh(struct view *view)
{
    if (view_kind(view) == VIEW_GROWING)
        grow(view);
    if (!view->type->fill || view->is_filled)
        return 0;

    int err = view->type->fill(view);
    if (!err)
        err = buffer_status(&view->head);
    view->is_filled = !err;
    if (err)
        buffer_release(&view->head);
    if (err || !view->body_size)
        chain_index_release(&view->chain);
    history_trim(&view->history);
    return err;
}

static int find_mtime(const struct view *view, uint64_t changed_in_batch, uint64_t *mtime)
{
    struct batch_meta meta = {0};

    if (view_kind(view) == VIEW_DIRECTORY && !view_is_of_batch(view)) {
        struct version *newest = version_published(view->table);

        meta.time = newest->batch.meta.time;
        version_release(newest);
    } else if (view->mtime || view_is_of_batch(view)) {
        meta.time = view->mtime ? view->mtime : view->batch.meta.time;
    } else {
        int err = batch_load_meta(&meta, view->table->db, view->table->id, changed_in_batch);

        if (err)
            return err;
    }
    *mtime = meta.time ? meta.time : view->table->created;
    return 0;
}

/* A view belongs to whoever owns its table, and may be read by those who may read that. */
int view_stat(struct view *view, struct attributes *attributes)
{
    static const struct {
        mode_t type;
        mode_t permitted;
    } modes[] = {
        [VIEW_FIXED] = {S_IFREG, 0444},     [VIEW_GROWING] = {S_IFREG, 0444},
        [VIEW_DIRECTORY] = {S_IFDIR, 0555}, [VIEW_LINK] = {S_IFLNK | 0777, 0},
        [VIEW_CONTROL] = {S_IFREG, 0222},
    };
    struct inode directory;
    uint64_t mtime = 0;

    mutex_lock(&view->lock, RANK_VIEW);
    int err = refresh(view);
    uint64_t size = view->head.size + view->body_size;
    uint64_t changed_in_batch = view->changed_in_batch;
    mutex_unlock(&view->lock);
    if (!err)
        err = find_mtime(view, changed_in_batch, &mtime);
    if (!err)
        err = inode_get(view->table->db, view->table, FILE_TABLE, &directory);
    if (err)
        return err;

    *attributes = inode_attributes(&directory);
    attributes->id = 0;
    attributes->mode =
        modes[view_kind(view)].type | (attributes->mode & modes[view_kind(view)].permitted);
    attributes->size = size;
    attributes->mtime = clock_to_timespec(mtime);
    return 0;
}

int view_list(struct view *view, list_fn *take, void *context)
{
    if (!view->type->list)
        return view_kind(view) == VIEW_DIRECTORY ? 0 : error_plain(ENOTDIR);

    struct version *version = version_published(view->table);
    int err = view->type->list(view, version, take, context);
    version_release(version);
    return err;
}

static void release_buffers(struct view *view)
{
    seek_index_trim(&view->seek_index);
    history_trim(&view->history);
    plan_reader_release(&view->plan);
}

void view_trim(struct view *view)
{
    release_buffers(view);
    if (view->type->trim)
        view->type->trim(view);
    /* A filled view that has a body stays filled, because finding its size took a long walk. */
    if (view->is_filled && !view->body_size) {
        buffer_release(&view->head);
        view->is_filled = false;
    }
}

static size_t chain_index_footprint(const struct chain_index *index)
{
    size_t numbers = index->marks.capacity + index->segment.capacity + index->starts.capacity;

    return index->key.capacity + numbers * sizeof(uint64_t);
}

size_t view_footprint(const struct view *view)
{
    /* The view may be all that keeps its version in memory. */
    size_t size = sizeof *view + sizeof *view->version + view->own_size +
                  view->batch.storage.capacity + view->subject.capacity + view->head.capacity +
                  seek_index_footprint(&view->seek_index) + history_footprint(&view->history) +
                  plan_reader_footprint(&view->plan) + chain_index_footprint(&view->chain);

    if (view->columns && view->columns != view->version->columns)
        size += view->columns->count * COLUMN_FOOTPRINT;
    if (view->definition && view->definition != view->version->definition)
        size += DEFINITION_FOOTPRINT;
    return size;
}

size_t view_cache_size(const struct view *view)
{
    return view->table->store->budget.cache_size;
}

int view_read(struct view *view, void *into, size_t size, uint64_t offset, size_t *got)
{
    mutex_lock(&view->lock, RANK_VIEW);
    int err = refresh(view);
    uint64_t end = view->head.size + view->body_size;
    size_t wanted = !err && offset < end ? min(size, end - offset) : 0;
    size_t of_head = offset < view->head.size ? min(wanted, view->head.size - offset) : 0;
    uint64_t body_offset = offset + of_head - view->head.size;

    if (of_head)
        memcpy(into, view->head.data + offset, of_head);
    if (wanted > of_head && view->type->render) {
        struct view_body body = {view, view->type->render, view->type->locate, view->body_size};

        err = seek_index_read(&view->seek_index, &body, (char *)into + of_head, wanted - of_head,
                              body_offset);
        /* A buffer that has run out of memory keeps failing until it is freed. */
        if (err)
            chain_index_release(&view->chain);
        if (err ||
            (offset + wanted == end && view->seek_index.window.capacity >= LARGE_WINDOW_SIZE))
            release_buffers(view);
    }
    mutex_unlock(&view->lock);

    if (wanted > of_head && view->type->read)
        err = view->type->read(view, (char *)into + of_head, wanted - of_head, body_offset);
    *got = err ? 0 : wanted;
    return err;
}

int view_measure(struct view *view, uint64_t *size)
{
    struct position position = {0};
    struct buffer piece = {0};
    int err = 0;

    *size = 0;
    for (bool more = true; more && !err; *size += piece.size) {
        piece.size = 0;
        err = view->type->render(view, &position, &piece, &more);
    }
    if (!err)
        err = buffer_status(&piece);
    buffer_release(&piece);
    return err;
}

int view_verify(struct view *view)
{
    uint64_t size;
    const int err = view_measure(view, &size);

    if (err || size == view->body_size)
        return err;
    return error_set(EUCLEAN,
                     "the store is damaged: its rows come to %" PRIu64
                     " bytes, and not the %" PRIu64 " recorded",
                     size, view->body_size);
}

int view_prepare_planned(struct view *view)
{
    return batch_has_planned_rows(&view->batch.meta) ? 0 : error_plain(ENOENT);
}

int view_load_columns(struct view *view)
{
    const struct table_state *state = &view->batch.meta.state;

    if (view_is_of_batch(view) && state->columns != version_state(view->version)->columns)
        return column_set_load(view->table->db, view->table->id, state->columns, &view->columns);
    view->columns = column_set_retain(view->version->columns);
    return 0;
}

int view_batch_at(struct view *view, struct position *position, struct batch *batch, bool *more)
{
    uint64_t own = view->batch.meta.number;
    uint64_t first = own ? own : version_state(view->version)->first_batch;
    uint64_t last = own ? own : version_number(view->version);

    if (position->batch < first)
        *position = (struct position){.batch = first};
    for (; (*more = position->batch <= last); position->batch++) {
        int err = batch_load(batch, view->table->db, view->table->id, position->batch);

        if (err || own || batch->meta.status == STATUS_APPLIED)
            return err;
    }
    return 0;
}

int view_locate_batch(struct view *view, uint64_t first,
                      uint64_t (*size_after)(const struct view *view,
                                             const struct table_state *state),
                      uint64_t offset, struct position *position, uint64_t *start)
{
    uint64_t last = view_is_of_batch(view) ? 0 : version_number(view->version);

    while (first <= last) {
        uint64_t middle = first + (last - first) / 2;
        struct batch_meta meta;
        int err = batch_load_meta(&meta, view->table->db, view->table->id, middle);

        if (err)
            return err;
        uint64_t size = size_after(view, &meta.state);
        if (size > offset) {
            last = middle - 1;
        } else {
            *start = size;
            first = position->batch = middle + 1;
        }
    }
    return 0;
}

int view_next_chunk(struct view *view, uint64_t batch, struct position *position, bool *found)
{
    struct plan_reader *reader = &view->plan;

    plan_reader_start(reader, view->table->db, view->table->id, batch);
    int err =
        plan_reader_load_after(reader, (struct slice){position->key, position->key_size}, found);
    if (!err && *found) {
        position->key_size = min(reader->last_key.size, sizeof position->key);
        memcpy(position->key, reader->last_key.data, position->key_size);
    }
    return err;
}
