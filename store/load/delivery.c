#include "load/delivery.h"

#include "base/state_machine.h"
#include "base/thresholds.h"
#include "base/utf8.h"
#include "format/archive.h"
#include "load/commit/batch_lock.h"
#include "load/input.h"
#include "load/pass.h"
#include "storage/table/registry.h"

static const struct state_rule machine[] = {
    [DELIVERY_NEW] = {"new", STATE_BIT(DELIVERY_LOADING) | STATE_BIT(DELIVERY_SAVING) |
                                 STATE_BIT(DELIVERY_ABANDONED)},
    [DELIVERY_LOADING] = {"loading",
                          STATE_BIT(DELIVERY_RECORDED) | STATE_BIT(DELIVERY_QUARANTINING) |
                              STATE_BIT(DELIVERY_NEEDS_WHOLE) | STATE_BIT(DELIVERY_SAVING) |
                              STATE_BIT(DELIVERY_ABANDONED)},
    [DELIVERY_QUARANTINING] = {"quarantining", STATE_BIT(DELIVERY_RECORDED) |
                                                   STATE_BIT(DELIVERY_SAVING) |
                                                   STATE_BIT(DELIVERY_ABANDONED)},
    [DELIVERY_SAVING] = {"saving", STATE_BIT(DELIVERY_RECORDED) | STATE_BIT(DELIVERY_ABANDONED)},
    [DELIVERY_RECORDED] = {"recorded", 0},
    [DELIVERY_NEEDS_WHOLE] = {"needs the whole file", 0},
    [DELIVERY_ABANDONED] = {"abandoned", 0},
};

enum {

    /* A small batch holds up every other table's, and all that it writes is on the heap at once. */
    SMALL_FILE = 32 << 10,
    SMALL_TABLE_BLOCKS = 256,
};

/* Whether a file's first bytes show that it may give far more than its size. */
static bool is_packed(struct slice start)
{
    return compression_of(start) != COMPRESSION_NONE || archive_kind_of(start) != ARCHIVE_KIND_NONE;
}

static bool is_small(const struct load_state *load)
{
    const struct delivery *delivery = load->delivery;
    const struct content content = delivery_content(delivery);
    struct buffer start = {0};

    if (load->conversion.output || load->conversion.kept)
        return false;

    struct version *version = version_published(delivery->table);
    const struct original *original = original_to_follow(delivery->original);
    const struct definition *definition = original ? original->definition : version->definition;
    size_t limit = SMALL_FILE;
    if (block_index_count(version->blocks) <= SMALL_TABLE_BLOCKS)
        limit = WRITE_BUFFER_MEMORY_MAX;
    else if (definition_for(definition, delivery_is_fix(delivery))->schema->snapshot)
        limit = 0;
    version_release(version);

    bool is_small = content.to - content.from <= min(limit, thresholds.small) &&
                    content_load(delivery->table->db, &delivery->table->store->blobs, content,
                                 ARCHIVE_START_SIZE, &start) == 0 &&
                    !is_packed(buffer_slice(&start));
    buffer_release(&start);
    return is_small;
}

static int prepare(struct load_state *load)
{
    struct delivery *delivery = load->delivery;
    struct buffer path = {0};
    int err = 0;

    utf8_add_any(&load->escaped_path, slice_of(delivery->path));
    if (delivery->origin == ORIGIN_RENAME)
        err = inode_path(delivery->table->db, delivery->table, inode_place(&delivery->file.inode),
                         &path);
    utf8_add_any(&load->review_path, buffer_slice(&path));
    buffer_release(&path);
    if (!err && (load->escaped_path.failed || load->review_path.failed))
        err = error_plain(ENOMEM);
    if (!err && delivery->write_buffer) {
        speculation_finish(delivery->speculation, delivery->write_buffer->size);
        err = write_buffer_start_sync(delivery->write_buffer);
    }
    if (!err)
        err = conversion_prepare(&load->conversion, delivery);
    if (!err && delivery->catch_up)
        err = delivery->catch_up(delivery->table);
    load->is_small = !err && is_small(load);
    return err;
}

static int run_large_pass(struct kv *kv, void *context)
{
    struct load_state *load = context;
    struct budget *budget = &load->delivery->table->store->budget;

    trace_path("large");
    budget_admit(budget);
    int err = pass_run(kv, load);
    budget_leave(budget);
    return err;
}

static int run_under_lock(struct load_state *load, enum batch_lock_mode mode)
{
    const struct delivery *delivery = load->delivery;
    kv_update_fn *work = mode == BATCH_LOCK_LARGE ? run_large_pass : pass_run;

    return delivery->has_batch_lock ? batch_run_locked(delivery->table, mode, work, load)
                                    : batch_lock_run(delivery->table, mode, work, load);
}

static int run_pass(struct load_state *load)
{
    struct table *table = load->delivery->table;

    int err = run_under_lock(load, load->is_small ? BATCH_LOCK_SMALL : BATCH_LOCK_LARGE);
    if (load->restart_in == DELIVERY_QUARANTINING && err == ECANCELED) {
        int failure = input_quarantine(load);

        err = failure ? failure : err;
    }
    scan_destroy(load->scan);
    load->scan = NULL;
    source_unpin(&table->store->blobs, load->pinned);
    load->pinned = 0;
    return err;
}

static int save(struct load_state *load)
{
    struct delivery *delivery = load->delivery;

    int err = write_buffer_sync(delivery->write_buffer);
    if (!err && delivery->origin == ORIGIN_APPEND && !load->is_quarantined)
        err = input_quarantine(load);
    return err ? err : run_under_lock(load, BATCH_LOCK_URGENT);
}

/* Does the work of the state that the delivery is in, and returns the next. */
static enum delivery_state step(struct load_state *load)
{
    const struct delivery *delivery = load->delivery;

    if (delivery->state == DELIVERY_SAVING)
        return save(load) ? DELIVERY_ABANDONED : DELIVERY_RECORDED;

    load->restart_in = DELIVERY_NEW;
    int err = delivery->state == DELIVERY_NEW ? prepare(load) : run_pass(load);
    if (!err)
        return delivery->state == DELIVERY_NEW ? DELIVERY_LOADING : DELIVERY_RECORDED;
    if (err == ECANCELED && load->restart_in != DELIVERY_NEW)
        return load->restart_in;
    error_save(&load->failure, err);
    return delivery->write_buffer && !load->escaped_path.failed ? DELIVERY_SAVING
                                                                : DELIVERY_ABANDONED;
}

static int report(struct load_state *load)
{
    const struct delivery *delivery = load->delivery;
    const char *message = buffer_string(&load->message);

    if (load->failure.kind != ERROR_NONE)
        return error_restore(&load->failure);
    if (delivery->state == DELIVERY_NEEDS_WHOLE)
        return 0;
    if (load->is_stale)
        return error_set(EAGAIN, "%s", message);
    if (load->status < STATUS_HELD)
        return 0;
    return error_set(delivery->write_error ? delivery->write_error : EBADMSG, "%s: %s",
                     batch_status_name(load->status), message);
}

static void load_release(struct load_state *load)
{
    batch_release(&load->approved);
    buffer_release(&load->escaped_path);
    buffer_release(&load->review_path);
    buffer_release(&load->head);
    buffer_release(&load->line_end);
    resumption_release(&load->resumption);
    buffer_release(&load->warnings);
    buffer_release(&load->message);
}

int delivery_run(struct delivery *delivery)
{
    struct load_state load = {.delivery = delivery};

    while (!state_is_final(machine, delivery->state))
        delivery->state = state_move(machine, delivery->state, step(&load));

    int err = report(&load);
    if (delivery->state == DELIVERY_RECORDED) {
        registry_wake_followers(delivery->table);
        write_buffer_detach(load.copy);
    } else {
        delivery->file_is_stored = delivery->file.is_stored;
        write_buffer_destroy(load.copy);
    }
    conversion_release(&load.conversion, &delivery->table->store->blobs,
                       delivery->state == DELIVERY_RECORDED && load.keeps_conversion);
    load_release(&load);
    return err;
}

int delivery_try(struct delivery *delivery)
{
    struct load_state load = {.delivery = delivery};

    int err = prepare(&load);
    if (!err)
        err = run_large_pass(delivery->table->db, &load);
    if (err == ECANCELED && load.restart_in == DELIVERY_QUARANTINING)
        err = error_restore(&load.cause);
    scan_destroy(load.scan);
    load_release(&load);
    return err;
}
