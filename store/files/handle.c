#include "files/handle.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/memory.h"
#include "files/commit.h"
#include "files/directory.h"
#include "files/marker.h"
#include "files/role.h"
#include "files/stream.h"

static int refuse_second_writer(void)
{
    return error_set(EBUSY, "the file has another writer; only appenders can share a file");
}

/* Makes the handle the file's writer, until it next finishes. The caller holds the files_lock. */
static int claim(struct handle *handle, bool beside_appenders)
{
    struct open_file *file = handle->file;

    if (file->writer != handle && (file->writer || (file->appenders && !beside_appenders)))
        return refuse_second_writer();
    file->writer = handle;
    return 0;
}

/* The caller holds the files_lock. */
static void count_appender(struct handle *handle, bool is_counted)
{
    handle->file->appenders += (size_t)is_counted - (size_t)handle->is_counted;
    handle->is_counted = is_counted;
}

/* The caller holds the files_lock. */
static void note_drafted(struct open_file *file, uint64_t size)
{
    file->is_drafted = true;
    file->size = size;
    file->known.changes |= CHANGE_MTIME;
    node_touch(&file->known.node);
}

/* A handle that has finished is in nobody's way, though its release may be yet to come. */
static void step_aside(struct handle *handle)
{
    pthread_mutex_lock(&handle->table->files_lock);
    count_appender(handle, false);
    if (handle->file->writer == handle)
        handle->file->writer = NULL;
    pthread_mutex_unlock(&handle->table->files_lock);
}

static int start_writing(struct handle *handle, int flags)
{
    bool truncates = (flags & O_TRUNC) && !handle->appends;
    int err = 0;

    pthread_mutex_lock(&handle->table->files_lock);
    /* logrotate's copytruncate opens a live log O_RDWR, and then only truncates it. */
    if (handle->appends)
        count_appender(handle, true);
    else
        err = claim(handle, (flags & O_ACCMODE) == O_RDWR && !truncates);
    if (!err && truncates) {
        note_drafted(handle->file, 0);
        handle->has_work = true;
    }
    pthread_mutex_unlock(&handle->table->files_lock);
    if (handle->appends)
        stream_watch(handle);
    return !err && handle->appends && (flags & O_TRUNC) ? handle_resize(handle, 0) : err;
}

/* Takes over the caller's count on the open file. */
static int handle_new(struct open_file *file, int flags, const struct caller *caller,
                      struct handle **opened)
{
    struct handle *handle = memory_zeroed(1, sizeof *handle);
    bool writes = (flags & O_ACCMODE) != O_RDONLY;
    struct file_state state = {0};

    if (!handle) {
        open_file_leave(file);
        return ENOMEM;
    }
    handle->file = file;
    handle->table = file->table;
    handle->appends = writes && (flags & O_APPEND);
    handle->authorship.caller = *caller;
    pthread_mutex_init(&handle->lock, NULL);
    pthread_mutex_init(&handle->commit_lock, NULL);
    source_reader_init(&handle->reader, &file->table->store->depot);

    int err = open_file_look(file, &state);
    handle->id = state.written.node.id;
    if (!err && node_is_directory(&state.written.node))
        err = error_plain(EISDIR);
    if (!err && writes)
        err = file->table->store->options.read_only ? error_plain(EROFS)
                                                    : start_writing(handle, flags);

    enum role role = role_of(file->table, buffer_string(&state.path));
    buffer_release(&state.path);
    if (err) {
        handle_close(handle);
        return err;
    }
    handle->authorship.delivers = role == ROLE_DATA;
    handle->is_touched = (flags & O_CREAT) || (writes && role == ROLE_MARKER);
    if (handle->is_touched)
        handle->has_work = true;
    *opened = handle;
    return 0;
}

int handle_open(struct table *table, uint64_t id, int flags, const struct caller *caller,
                struct handle **handle)
{
    struct open_file *file;
    int err = table->is_dropped ? error_plain(ENOENT) : open_file_join(table, id, &file);

    return err ? err : handle_new(file, flags & ~O_CREAT, caller, handle);
}

int handle_create(struct table *table, struct file_place place, mode_t mode, int flags,
                  const struct caller *caller, struct handle **handle, struct attributes *made)
{
    struct open_file *file;
    struct node node;

    int err = file_find(table, place.parent, place.name, made);
    if (!err && (flags & O_EXCL))
        return error_plain(EEXIST);
    if (!err) {
        err = handle_open(table, made->id, flags, caller, handle);
        made->size = flags & O_TRUNC ? 0 : made->size;
        return err;
    }
    if (err == ENOENT)
        err = table->store->options.read_only ? error_plain(EROFS) : role_check_place(place);
    if (!err)
        err = file_init_node(table, place, S_IFREG | (mode & 07777), caller, &node);
    if (!err)
        err = open_file_create(table, &node, &file);
    if (err)
        return err;
    *made = node_attributes(&node);
    return handle_new(file, (flags | O_CREAT) & ~O_TRUNC, caller, handle);
}

int handle_read(struct handle *handle, void *into, size_t size, uint64_t offset, size_t *got)
{
    struct open_file *file = handle->file;
    struct file_state state = {0};
    const struct node_facts *stored = &state.written.node.facts;

    pthread_mutex_lock(&handle->lock);
    pthread_rwlock_rdlock(&file->turn);
    int err = open_file_look(file, &state);
    pthread_mutex_lock(&handle->table->files_lock);
    uint64_t base = file->is_drafted ? file->base : stored->size;
    pthread_mutex_unlock(&handle->table->files_lock);

    uint64_t end = base + (file->draft ? file->draft->size : 0);
    *got = offset < end ? smaller(size, end - offset) : 0;
    size_t from_source = offset < base ? smaller(*got, base - offset) : 0;
    if (!err)
        err = source_read(&handle->reader, stored->source, into, from_source, offset);
    if (!err && file->draft && *got > from_source)
        err = draft_read(file->draft, (char *)into + from_source, *got - from_source,
                         offset + from_source - base);
    pthread_rwlock_unlock(&file->turn);
    pthread_mutex_unlock(&handle->lock);
    buffer_release(&state.path);
    return err;
}

/* Gives the file a draft, at first empty and after all its stored bytes. The caller has the turn.
 */
static int start_draft(struct handle *handle, bool beside_appenders)
{
    struct open_file *file = handle->file;
    struct file_state state = {0};

    pthread_mutex_lock(&handle->table->files_lock);
    bool was_truncated = file->is_drafted;
    int err = file->appenders && !beside_appenders && !was_truncated ? refuse_second_writer()
                                                                     : claim(handle, true);
    pthread_mutex_unlock(&handle->table->files_lock);
    if (err || file->draft)
        return err;

    err = open_file_look(file, &state);
    if (!err)
        err = draft_new(&handle->table->store->depot, &file->draft);
    if (!err) {
        file->base = was_truncated ? 0 : state.written.node.facts.size;
        handle->has_work = true;
    }
    buffer_release(&state.path);
    return err;
}

static void publish_size(struct open_file *file)
{
    if (!file->draft)
        return;
    pthread_mutex_lock(&file->table->files_lock);
    note_drafted(file, file->base + file->draft->size);
    pthread_mutex_unlock(&file->table->files_lock);
}

static void stop_reading_ahead(struct open_file *file)
{
    ahead_destroy(file->ahead);
    file->ahead = NULL;
}

static void start_reading_ahead(struct open_file *file)
{
    struct file_state state = {0};
    enum role role =
        open_file_look(file, &state) ? ROLE_PLAIN : role_of(file->table, state.path.data);

    if (role == ROLE_DATA || role == ROLE_PROPOSAL)
        file->ahead =
            ahead_start(file->table, file->draft, path_below_top(buffer_text(&state.path)));
    buffer_release(&state.path);
}

static int write_draft(struct handle *handle, struct text bytes, uint64_t offset)
{
    struct open_file *file = handle->file;

    int err = start_draft(handle, false);
    if (!err && offset < file->base)
        err = commit_unshare(file, UINT64_MAX);
    if (err)
        return err;

    bool is_in_order = !file->base && offset == file->draft->size;
    bool was_in_memory = file->draft->fd < 0;
    if (!is_in_order)
        stop_reading_ahead(file);
    err = draft_write(file->draft, bytes, offset - file->base);
    if (err)
        stop_reading_ahead(file);
    else if (file->ahead)
        ahead_advance(file->ahead, file->draft->size);
    else if (is_in_order && was_in_memory && file->draft->fd >= 0)
        start_reading_ahead(file);
    return err;
}

static int write_pending(struct handle *handle, struct text bytes)
{
    int err = handle->pending ? 0 : draft_new(&handle->table->store->depot, &handle->pending);

    pthread_mutex_lock(&handle->table->files_lock);
    count_appender(handle, true);
    pthread_mutex_unlock(&handle->table->files_lock);
    handle->has_work = true;
    stream_note_write(handle);
    return err ? err : draft_add(handle->pending, bytes);
}

/* The caller holds the handle's lock. */
static int note_outcome(struct handle *handle, int err)
{
    struct authorship *authorship = &handle->authorship;

    if (err && err != EBUSY && !authorship->write_error) {
        authorship->write_error = err;
        snprintf(authorship->spoiled, sizeof authorship->spoiled, "a write failed: %.100s",
                 error_message());
    }
    return err;
}

static int take_stream_error(struct handle *handle)
{
    int err = handle->stream_error;

    handle->stream_error = 0;
    return err ? error_prefix(error_plain(err), "earlier records were not applied: ") : 0;
}

int handle_write(struct handle *handle, const void *data, size_t size, uint64_t offset)
{
    struct text bytes = {data, size};
    int err;

    if (handle->table->is_dropped)
        return error_plain(ENOENT);
    pthread_mutex_lock(&handle->lock);
    if (handle->appends) {
        err = take_stream_error(handle);
        if (!err)
            err = note_outcome(handle, write_pending(handle, bytes));
    } else {
        pthread_rwlock_wrlock(&handle->file->turn);
        err = note_outcome(handle, write_draft(handle, bytes, offset));
        if (err != EBUSY)
            publish_size(handle->file);
        pthread_rwlock_unlock(&handle->file->turn);
    }
    pthread_mutex_unlock(&handle->lock);
    return err;
}

bool handle_is_ready(struct handle *handle, uint64_t offset)
{
    struct open_file *file = handle->file;
    bool is_ready = handle->appends;

    if (pthread_mutex_trylock(&handle->lock))
        return false;
    if (!is_ready && pthread_rwlock_trywrlock(&file->turn) == 0) {
        pthread_mutex_lock(&handle->table->files_lock);
        is_ready = offset >= (file->is_drafted ? file->base : file->known.node.facts.size);
        pthread_mutex_unlock(&handle->table->files_lock);
        pthread_rwlock_unlock(&file->turn);
    }
    pthread_mutex_unlock(&handle->lock);
    return is_ready;
}

/* The caller has the turn. */
static int resize_draft(struct handle *handle, uint64_t size)
{
    struct open_file *file = handle->file;
    struct attributes now;

    int err = file_stat(handle->table, handle->id, &now);
    if (err || now.size == size)
        return err;
    err = start_draft(handle, size == 0 || handle->appends);
    if (err)
        return err;
    stop_reading_ahead(file);
    if (size < file->base)
        err = commit_unshare(file, size);
    if (!err)
        err = draft_resize(file->draft, size - file->base);
    publish_size(file);
    return err;
}

int handle_resize(struct handle *handle, uint64_t size)
{
    /* An appender has no close to wait for: what it wrote comes first, and then this at once. */
    int err = handle->appends && handle->has_work ? handle_finish(handle) : 0;

    if (err)
        return err;
    pthread_mutex_lock(&handle->lock);
    pthread_rwlock_wrlock(&handle->file->turn);
    err = resize_draft(handle, size);
    if (!handle->appends) {
        note_outcome(handle, err);
    } else if (err != EBUSY && handle->file->draft && handle->has_work) {
        int outcome = commit_draft(handle->file, &handle->authorship);

        err = err ? err : outcome;
        step_aside(handle);
    }
    pthread_rwlock_unlock(&handle->file->turn);
    pthread_mutex_unlock(&handle->lock);
    return err;
}

static bool is_writer(struct handle *handle)
{
    pthread_mutex_lock(&handle->table->files_lock);
    bool is_writer = handle->file->writer == handle;
    pthread_mutex_unlock(&handle->table->files_lock);
    return is_writer;
}

int handle_keep(struct handle *handle)
{
    struct open_file *file = handle->file;
    const struct caller *caller = &handle->authorship.caller;
    int err = 0;

    pthread_mutex_lock(&handle->lock);
    if (handle->pending) {
        err = commit_keep(file, handle->pending, true, caller);
    } else if (is_writer(handle)) {
        pthread_rwlock_wrlock(&file->turn);
        if (file->draft)
            err = commit_keep(file, file->draft, file->base != 0, caller);
        pthread_rwlock_unlock(&file->turn);
    }
    note_outcome(handle, err);
    pthread_mutex_unlock(&handle->lock);
    return err;
}

int handle_sync(struct handle *handle)
{
    struct error outcome;

    error_save(&outcome, handle->appends ? stream_now(handle) : 0);
    int err = handle_keep(handle);
    return outcome.code ? error_restore(&outcome) : err;
}

void handle_spoil(struct handle *handle, const char *why)
{
    struct authorship *authorship = &handle->authorship;

    pthread_mutex_lock(&handle->lock);
    if (!authorship->spoiled[0])
        snprintf(authorship->spoiled, sizeof authorship->spoiled, "its writer %s", why);
    pthread_mutex_unlock(&handle->lock);
}

bool handle_has_work(struct handle *handle)
{
    return handle->has_work;
}

/* Stores a file that was made, or touched, and nothing more. A marker needs no more. */
static int finish_touch(struct handle *handle)
{
    struct file_state state = {0};

    int err = open_file_store(handle->file);
    if (!err)
        err = open_file_look(handle->file, &state);
    if (!err && !state.is_removed && !handle->authorship.spoiled[0] &&
        role_of(handle->table, state.path.data) == ROLE_MARKER)
        err = marker_deliver(handle->table, node_place(&state.written.node),
                             &handle->authorship.caller);
    buffer_release(&state.path);
    return err;
}

/* The caller holds the handle's lock. */
static int finish_draft(struct handle *handle, bool *had_bytes)
{
    struct open_file *file = handle->file;
    int err = 0;

    pthread_rwlock_wrlock(&file->turn);
    pthread_mutex_lock(&handle->table->files_lock);
    *had_bytes = file->is_drafted || file->draft;
    pthread_mutex_unlock(&handle->table->files_lock);
    if (*had_bytes) {
        /* A file that was only truncated has no draft yet. */
        err = start_draft(handle, true);

        int outcome = commit_draft(file, &handle->authorship);
        err = err ? err : outcome;
    }
    pthread_rwlock_unlock(&file->turn);
    return err;
}

int handle_finish(struct handle *handle)
{
    bool had_bytes = false;
    int err = 0;

    pthread_mutex_lock(&handle->commit_lock);
    pthread_mutex_lock(&handle->lock);
    handle->first_write = 0;
    if (handle->pending && handle->pending->size) {
        had_bytes = true;
        err = commit_append(handle->file, handle->pending, &handle->authorship);
    } else {
        draft_discard(handle->pending);
        if (is_writer(handle))
            err = finish_draft(handle, &had_bytes);
    }
    if (!had_bytes && handle->is_touched)
        err = finish_touch(handle);
    if (!err && handle->authorship.write_error)
        err = error_plain(handle->authorship.write_error);
    if (!err)
        err = take_stream_error(handle);

    handle->pending = NULL;
    handle->is_touched = false;
    handle->authorship.spoiled[0] = '\0';
    handle->authorship.write_error = 0;
    step_aside(handle);
    handle->has_work = false;
    pthread_mutex_unlock(&handle->lock);
    pthread_mutex_unlock(&handle->commit_lock);
    return err;
}

void handle_close(struct handle *handle)
{
    if (handle->appends)
        stream_unwatch(handle);

    int err = handle->has_work ? handle_finish(handle) : 0;
    if (err && err != EBADMSG && !handle->table->is_dropped)
        store_report(handle->table->store, handle->table, "finishing a file after its last close");
    step_aside(handle);
    source_reader_release(&handle->reader);
    pthread_mutex_destroy(&handle->lock);
    pthread_mutex_destroy(&handle->commit_lock);
    open_file_leave(handle->file);
    memory_free(handle);
}

int file_resize(struct table *table, uint64_t id, uint64_t size, const struct caller *caller)
{
    struct handle *handle;
    int err = handle_open(table, id, O_RDWR, caller, &handle);

    if (err)
        return err;
    err = handle_resize(handle, size);
    if (!err)
        err = handle_finish(handle);
    handle_close(handle);
    return err;
}
