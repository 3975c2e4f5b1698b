#include "load/read/speculation.h"

#include <errno.h>

#include "base/disk.h"
#include "base/memory.h"
#include "load/read/read.h"
#include "storage/table/checkpoint.h"

enum {
    FORGET_SIZE = 8 << 20,
    FORGET_AGAIN_SIZE = 256 << 20,
    WAKE_SIZE = 1 << 20, /* so that small writes do not each wake the reader */
};

struct speculation {
    struct budget *budget;
    struct scan_request request;
    struct buffer path;
    int fd;
    pthread_t thread;
    bool is_running;
    uint64_t announced; /* the size last passed on; only the writer uses it */

    /* Only the reading thread uses these, until it is joined. */
    uint64_t offset;
    uint64_t forgotten;
    struct file_scan *scan;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    uint64_t size;
    bool is_complete;
    bool is_cancelled;
};

static int read_as_it_comes(void *context, void *into, size_t room, size_t *got)
{
    struct speculation *speculation = context;

    pthread_mutex_lock(&speculation->lock);
    while (speculation->offset == speculation->size && !speculation->is_complete &&
           !speculation->is_cancelled)
        pthread_cond_wait(&speculation->changed, &speculation->lock);
    bool is_cancelled = speculation->is_cancelled;
    *got = min(room, speculation->size - speculation->offset);
    pthread_mutex_unlock(&speculation->lock);
    if (is_cancelled)
        return error_plain(ECANCELED);

    /* Drop the pages already read from the page cache, to make room for the parsed rows. */
    if (speculation->offset - speculation->forgotten >= FORGET_SIZE) {
        /* Go over earlier pages again: those that were dirty last time may be clean by now. */
        uint64_t start = speculation->forgotten - min(speculation->forgotten, FORGET_AGAIN_SIZE);

        speculation->forgotten += FORGET_SIZE;
        disk_evict(speculation->fd, start, speculation->forgotten - start);
    }
    speculation->offset += *got;
    return disk_read(speculation->fd, into, *got, speculation->offset - *got);
}

static int seek(void *context, uint64_t offset)
{
    struct speculation *speculation = context;

    /* Only a reader that knows the file's size seeks forwards. */
    if (offset > speculation->offset)
        return error_plain(ESPIPE);
    speculation->offset = offset;
    speculation->forgotten = min(speculation->forgotten, offset);
    return 0;
}

static void *speculate(void *context)
{
    struct speculation *speculation = context;

    if (scan_read(&speculation->scan, &speculation->request)) {
        scan_destroy(speculation->scan);
        speculation->scan = NULL;
    }
    return NULL;
}

/* A system column's value is not known until the file is delivered. */
static bool uses_system_columns(const struct schema *schema)
{
    bool uses = false;

    for (size_t i = 0; i < schema->mapping_count; i++)
        uses |= system_column_of(schema->mappings[i].source) != SYSTEM_NONE;
    for (size_t i = 0; i < schema->sequence.count; i++)
        uses |= system_column_of(schema->sequence.items[i]) != SYSTEM_NONE;
    for (size_t i = 0; i < schema->partitioning.count; i++)
        uses |= system_column_of(schema->partitioning.items[i]) != SYSTEM_NONE;
    for (size_t i = 0; i < schema->query.input_count; i++)
        uses |= system_column_of(schema->query.inputs[i]) != SYSTEM_NONE;
    return uses;
}

static bool prepare(struct speculation *speculation, struct table *table, struct slice path)
{
    const struct schema *schema = version_schema(speculation->request.version);
    struct checkpoint_record applied = {0};

    if (!schema || schema->converter || schema->query.lookup_count || uses_system_columns(schema))
        return false;
    buffer_set(&speculation->path, path);
    speculation->request.path = buffer_slice(&speculation->path);
    if (speculation->path.failed || file_format_of(&schema->reading, path) == FORMAT_XLSX)
        return false;
    if (!schema->key.count && checkpoint_get(table->db, table->id, path, &applied))
        return false;
    speculation->request.seen = applied.position;
    return true;
}

struct speculation *speculation_start(struct table *table, const struct write_buffer *write_buffer,
                                      struct slice path)
{
    struct speculation *speculation = memory_new(sizeof *speculation);

    if (!speculation)
        return NULL;
    *speculation = (struct speculation){
        .budget = &table->store->budget,
        .request = {.kv = table->db,
                    .version = version_published(table),
                    .input = {read_as_it_comes, speculation, seek}},
        .fd = write_buffer->fd,
        .size = write_buffer->size,
    };
    pthread_mutex_init(&speculation->lock, NULL);
    pthread_cond_init(&speculation->changed, NULL);
    speculation->is_running =
        atomic_fetch_add(&speculation->budget->speculating, 1) < speculation->budget->slots &&
        prepare(speculation, table, path) &&
        pthread_create(&speculation->thread, NULL, speculate, speculation) == 0;
    if (speculation->is_running)
        return speculation;
    speculation_destroy(speculation);
    return NULL;
}

static void notify_reader(struct speculation *speculation, uint64_t size, bool is_complete,
                          bool is_cancelled)
{
    pthread_mutex_lock(&speculation->lock);
    speculation->size = max(speculation->size, size);
    speculation->is_complete |= is_complete;
    speculation->is_cancelled |= is_cancelled;
    pthread_cond_signal(&speculation->changed);
    pthread_mutex_unlock(&speculation->lock);
}

void speculation_advance(struct speculation *speculation, uint64_t size)
{
    if (size - speculation->announced < WAKE_SIZE)
        return;
    speculation->announced = size;
    notify_reader(speculation, size, false, false);
}

void speculation_finish(struct speculation *speculation, uint64_t size)
{
    if (speculation)
        notify_reader(speculation, size, true, false);
}

static void join(struct speculation *speculation)
{
    if (speculation->is_running)
        pthread_join(speculation->thread, NULL);
    speculation->is_running = false;
}

struct file_scan *speculation_take(struct speculation *speculation,
                                   const struct scan_request *request)
{
    if (!speculation)
        return NULL;
    join(speculation);

    struct file_scan *scan = speculation->scan;
    speculation->scan = NULL;
    if (scan && scan_fits(scan, request))
        return scan;
    scan_destroy(scan);
    return NULL;
}

void speculation_destroy(struct speculation *speculation)
{
    if (!speculation)
        return;
    notify_reader(speculation, 0, false, true);
    join(speculation);
    scan_destroy(speculation->scan);
    version_release(speculation->request.version);
    atomic_fetch_sub(&speculation->budget->speculating, 1);
    pthread_mutex_destroy(&speculation->lock);
    pthread_cond_destroy(&speculation->changed);
    buffer_release(&speculation->path);
    memory_free(speculation);
}
