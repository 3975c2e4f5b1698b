#include "load/read/speculation.h"

#include <errno.h>

#include "base/disk.h"
#include "base/memory.h"
#include "storage/table/checkpoint.h"

enum {
    FORGET_SIZE = 8 << 20,
    FORGET_AGAIN_SIZE = 256 << 20,
    WAKE_SIZE = 1 << 20, /* so that small writes do not each wake the reader */
};

struct ahead {
    struct budget *budget;
    struct intake_request request;
    int fd;
    pthread_t thread;
    bool is_running;
    uint64_t announced; /* the writer's own */

    /* The thread's own, until it is joined. */
    uint64_t offset;
    uint64_t forgotten;
    struct intake *intake;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    uint64_t size;
    bool is_complete;
    bool is_cancelled;
};

static int read_as_it_comes(void *context, void *into, size_t room, size_t *got)
{
    struct ahead *ahead = context;

    pthread_mutex_lock(&ahead->lock);
    while (ahead->offset == ahead->size && !ahead->is_complete && !ahead->is_cancelled)
        pthread_cond_wait(&ahead->changed, &ahead->lock);
    bool is_cancelled = ahead->is_cancelled;
    *got = smaller(room, ahead->size - ahead->offset);
    pthread_mutex_unlock(&ahead->lock);
    if (is_cancelled)
        return error_plain(ECANCELED);

    /* The rows are about to take as much memory again, and can have the file's pages. */
    if (ahead->offset - ahead->forgotten >= FORGET_SIZE) {
        /* Those that were not on disk last time may be by now. */
        uint64_t start = ahead->forgotten - smaller(ahead->forgotten, FORGET_AGAIN_SIZE);

        ahead->forgotten += FORGET_SIZE;
        disk_forget(ahead->fd, start, ahead->forgotten - start);
    }
    ahead->offset += *got;
    return disk_read(ahead->fd, into, *got, ahead->offset - *got);
}

static void *read_ahead(void *context)
{
    struct ahead *ahead = context;

    if (intake_read(&ahead->intake, &ahead->request)) {
        intake_destroy(ahead->intake);
        ahead->intake = NULL;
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
    return uses;
}

static bool prepare(struct ahead *ahead, struct table *table, struct text path)
{
    const struct schema *schema = version_schema(ahead->request.version);
    struct applied_path applied = {0};

    if (!schema || uses_system_columns(schema))
        return false;
    if (!schema->key.count && path_get(table->db, table->id, path, &applied))
        return false;
    ahead->request.seen = applied.progress;
    return true;
}

struct ahead *ahead_start(struct table *table, const struct draft *draft, struct text path)
{
    struct ahead *ahead = memory_new(sizeof *ahead);

    if (!ahead)
        return NULL;
    *ahead = (struct ahead){
        .budget = &table->store->budget,
        .request = {.version = version_published(table), .input = {read_as_it_comes, ahead}},
        .fd = draft->fd,
        .size = draft->size,
    };
    pthread_mutex_init(&ahead->lock, NULL);
    pthread_cond_init(&ahead->changed, NULL);
    ahead->is_running = atomic_fetch_add(&ahead->budget->reading_ahead, 1) < ahead->budget->seats &&
                        prepare(ahead, table, path) &&
                        pthread_create(&ahead->thread, NULL, read_ahead, ahead) == 0;
    if (ahead->is_running)
        return ahead;
    ahead_destroy(ahead);
    return NULL;
}

static void tell(struct ahead *ahead, uint64_t size, bool is_complete, bool is_cancelled)
{
    pthread_mutex_lock(&ahead->lock);
    ahead->size = larger(ahead->size, size);
    ahead->is_complete |= is_complete;
    ahead->is_cancelled |= is_cancelled;
    pthread_cond_signal(&ahead->changed);
    pthread_mutex_unlock(&ahead->lock);
}

void ahead_advance(struct ahead *ahead, uint64_t size)
{
    if (size - ahead->announced < WAKE_SIZE)
        return;
    ahead->announced = size;
    tell(ahead, size, false, false);
}

void ahead_finish(struct ahead *ahead, uint64_t size)
{
    if (ahead)
        tell(ahead, size, true, false);
}

static void join(struct ahead *ahead)
{
    if (ahead->is_running)
        pthread_join(ahead->thread, NULL);
    ahead->is_running = false;
}

struct intake *ahead_take(struct ahead *ahead, const struct intake_request *request)
{
    if (!ahead)
        return NULL;
    join(ahead);

    struct intake *intake = ahead->intake;
    ahead->intake = NULL;
    if (intake && intake_fits(intake, request))
        return intake;
    intake_destroy(intake);
    return NULL;
}

void ahead_destroy(struct ahead *ahead)
{
    if (!ahead)
        return;
    tell(ahead, 0, false, true);
    join(ahead);
    intake_destroy(ahead->intake);
    version_release(ahead->request.version);
    atomic_fetch_sub(&ahead->budget->reading_ahead, 1);
    pthread_mutex_destroy(&ahead->lock);
    pthread_cond_destroy(&ahead->changed);
    memory_free(ahead);
}
