/* Opening and closing a store, and the periodic tasks that run while it is open. */
#include <errno.h>
#include <sys/resource.h>

#include "base/memory.h"
#include "base/thresholds.h"
#include "command/follow.h"
#include "command/overdue.h"
#include "command/retention.h"
#include "command/undo.h"
#include "files/being_written.h"
#include "files/recover.h"
#include "files/settle.h"
#include "files/stream.h"
#include "gc/compaction.h"
#include "gc/gc.h"
#include "load/commit/batch_lock.h"
#include "storage/store_dir.h"
#include "view/view.h"

#define DEFAULT_MEMORY_MIN ((size_t)16 << 20)
#define DEFAULT_MEMORY_MAX ((size_t)1 << 30)
#define COMPACTOR_NICENESS 10 /* more could starve it while it leads a commit */
#define RETRY_DELAY (30 * CLOCK_SECOND)

/* The delay before a periodic task's next run. A real error is reported, and gives RETRY_DELAY. */
static uint64_t delay_after(struct store *store, struct table *table, int err, const char *doing,
                            uint64_t usual)
{
    if (!err || err == ECANCELED || (table && table->is_dropped))
        return usual;
    store_report(store, table, doing);
    return RETRY_DELAY;
}

static uint64_t collect_garbage(void *store)
{
    return delay_after(store, NULL, gc_collect(store), "freeing space", thresholds.pause / 2);
}

/* It pauses first, since a command that has the store open for a moment would only cancel it. */
static uint64_t compact(void *context)
{
    struct store *store = context;

    if (store->compactor.runs)
        return delay_after(store, NULL, compaction_run(store, true), "compacting",
                           thresholds.pause);
    /* Linux applies it to this thread alone. */
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + COMPACTOR_NICENESS);
    return thresholds.pause;
}

static uint64_t maintain_tables(void *context)
{
    struct store *store = context;
    uint64_t delay = CLOCK_DAY / 24;

    for (struct table *table = NULL; (table = catalog_next(store, table));) {
        if (!table_is_usable(table) || store->catch_up.is_stopping)
            continue;

        int err = undo_resume(table);
        if (!err)
            err = follow_catch_up(table);
        if (!err)
            err = retention_enforce(table);
        delay = delay_after(store, table, err, "catching up", delay);
    }
    return delay;
}

/* It pauses first, so that the mount is ready for an on_batch program that reads it. */
static uint64_t check_overdue(void *context)
{
    struct store *store = context;
    uint64_t delay = CLOCK_SECOND;

    if (!store->overdue_checker.runs)
        return delay;
    for (struct table *table = NULL; (table = catalog_next(store, table));)
        if (table_is_usable(table))
            delay = delay_after(store, table, overdue_check(table), "checking expect_every", delay);
    return delay;
}

/*
 * A table that cannot be recovered now, on a full disk say, is tried again before its next batch.
 */
static int recover(struct store *store)
{
    for (struct table *table = NULL; (table = catalog_next(store, table));)
        if (table_is_usable(table) && (batch_lock_sweep(table) || undo_resume(table)))
            store_report(store, table, "recovering");

    int err = blob_store_sweep(&store->blobs);
    return err ? err : recover_write_buffers(store);
}

static int start_tasks(struct store *store)
{
    int err = periodic_task_start(&store->collector, collect_garbage, store);

    if (!err)
        err = periodic_task_start(&store->compactor, compact, store);
    if (!err)
        err = periodic_task_start(&store->catch_up, maintain_tables, store);
    if (!err)
        err = periodic_task_start(&store->settler, settle_due_files, store);
    if (!err && store->options.on_batch)
        err = periodic_task_start(&store->overdue_checker, check_overdue, store);
    return err ? err : periodic_task_start(&store->streamer, stream_start_due, store);
}

static int attach_layers(struct table *table)
{
    table->files = memory_zeroed(1, sizeof *table->files);
    table->view_cache = memory_zeroed(1, sizeof *table->view_cache);
    return table->files && table->view_cache ? 0 : ENOMEM;
}

static void detach_layers(struct table *table)
{
    view_cache_destroy(table->view_cache);
    assert(!table->files || !table->files->open_files);
    memory_free(table->files);
}

static void announce(const struct version *version)
{
    const struct store_options *options = &version->table->store->options;
    struct buffer values = {0};
    const char *fields[AUDIT_COLUMNS];

    if (!options->on_batch)
        return;
    batch_add_audit_fields(&version->batch, buffer_add_slice, '\0', &values);
    buffer_add_char(&values, '\0');
    if (!values.failed) {
        struct table_name name = table_name(version->table);

        for (size_t i = 0, at = 0; i < AUDIT_COLUMNS; at += strlen(fields[i++]) + 1)
            fields[i] = values.data + at;
        options->on_batch(options->context,
                          &(struct audit_line){name.string, AUDIT_COLUMNS, audit_names, fields});
    }
    buffer_release(&values);
}

/* A third, since the caches for reads, and the kernel's for what is being written, come on top. */
static size_t default_memory(void)
{
    return min(max(memory_available() / 3, DEFAULT_MEMORY_MIN), DEFAULT_MEMORY_MAX);
}

static struct store *store_new(const struct store_options *options)
{
    struct store *store = memory_zeroed(1, sizeof *store);

    if (!store)
        return NULL;
    store->options = *options;
    store->hooks = (struct table_hooks){attach_layers, detach_layers, announce, being_written_list};
    store->options.read_only |= options->observe;
    store->options.create &= !store->options.read_only;
    store->directory = store->lock_fd = store->removal_lock_fd = -1;
    blob_store_init(&store->blobs);
    budget_init(&store->budget, options->memory ? options->memory : default_memory());
    return store;
}

int store_open(struct store **opened, const char *path, const struct store_options *options)
{
    struct store *store = store_new(options);

    if (!store)
        return ENOMEM;
    int err = store_dir_open(store, path);
    if (!err)
        err = blob_store_open(&store->blobs, store->db, store->directory);
    if (!err)
        err = catalog_load(store);
    if (!err && !store->options.read_only && !options->is_bare)
        err = recover(store);
    if (!err && !store->options.read_only && !options->without_tasks)
        err = start_tasks(store);
    if (!err) {
        *opened = store;
        return 0;
    }
    store_close(store);
    return error_prefix(err, "%s: ", slice_escape(slice_of(path)).string);
}

void store_close(struct store *store)
{
    periodic_task_stop(&store->settler);
    settle_stop(store);

    /*
     * Followers catch up first, so that a closed store is up to date when it is opened read-only.
     */
    for (struct table *table = NULL;
         store->catch_up.is_started && (table = catalog_next(store, table));)
        if (table_is_usable(table) && follow_catch_up(table))
            store_report(store, table, "catching up");
    periodic_task_stop(&store->overdue_checker);
    periodic_task_stop(&store->streamer);
    periodic_task_stop(&store->catch_up);
    periodic_task_stop(&store->compactor);
    periodic_task_stop(&store->collector);
    catalog_unload(store);
    blob_store_release(&store->blobs);
    store_dir_close(store);
    number_list_release(&store->damaged_blobs);
    number_list_release(&store->damaged_segments);
    memory_free(store);
}

int store_space(struct store *store, struct statvfs *space)
{
    return fstatvfs(store->directory, space) ? error_system("cannot measure the store's disk") : 0;
}

int view_open(struct table *table, const char *path, struct view **opened)
{
    /* A follower that cannot catch up, on a full disk say, shows what it has. */
    if (!table->is_dropped)
        follow_catch_up(table);
    return view_new(table, path, opened);
}
