#include "command/follow.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "command/replay.h"
#include "command/undo.h"
#include "load/commit/batch_lock.h"
#include "storage/table/catalog.h"
#include "storage/table/checkpoint.h"
#include "storage/table/meta_blob.h"

static bool takes_as_read(const struct schema *follower, const struct schema *leader)
{
    return follower->is_from_as_read || leader->converter ||
           (leader->reading.has_format && !follower->reading.has_format);
}

/*
 * A follower reads plain CSV by its own options, and a format that it sets itself. It reads any
 * other file by the definition that its leader read it by.
 */
static bool is_read_as_leader(const struct schema *follower, const struct schema *leader,
                              const struct dialect *dialect, enum batch_parts parts)
{
    const bool is_archived = dialect->is_archived || parts == PARTS_OF_ARCHIVE;
    const bool is_packed = is_archived || dialect->compression > COMPRESSION_ZSTD;

    if (takes_as_read(follower, leader) || follower->converter ||
        (is_packed && !follower->files.count))
        return true;
    return !follower->reading.has_format && (dialect->format != FORMAT_CSV || is_archived ||
                                             leader->fields.count || dialect->delimiter_rest[0]);
}

static int choose_form(const struct version *follower, const struct table *leader,
                       const struct batch_meta *meta, struct input_range *range)
{
    struct definition *definition = NULL;
    struct dialect dialect = {0};
    struct batch_meta before;

    int err = batch_load_meta(&before, leader->db, leader->id, batch_read_as(meta) - 1);
    const uint64_t form =
        err || meta->range.read_under ? meta->range.read_under : before.state.definition;
    if (!err)
        err = definition_load(leader->db, leader->id, form, &definition);
    if (!err)
        err = meta_blob_get_dialect(leader->db, leader->id, meta->after.dialect, &dialect);
    range->read_under = !err && is_read_as_leader(version_schema(follower), definition->schema,
                                                  &dialect, range->parts)
                            ? form
                            : 0;
    range->is_approved &= !err && takes_as_read(version_schema(follower), definition->schema);
    if (range->read_under && !definition->schema->reading.header)
        range->fallback = meta->after.dialect;
    definition_release(definition);
    dialect_release(&dialect);
    return err ? err
               : meta_blob_copy(leader->db, leader->id, follower->table->id, &range->read_under);
}

/* What a follower is to read of one of its leader's batches. */
static int follower_range(const struct version *follower, const struct table *leader,
                          const struct batch *batch, struct input_range *range)
{
    const struct table *table = follower->table;
    const struct batch_meta *meta = &batch->meta;
    struct checkpoint_record own;

    *range = meta->range;
    range->time = 0;
    range->skip = meta->skipped;
    range->is_approved &= !range->is_fix || version_schema(follower)->is_from_as_read;
    if (version_schema_for(follower, range->is_fix)->snapshot) {
        range->from = range->skip = 0;
        range->before = (struct read_position){0};
    }
    range->fallback = meta->after.is_headless && !range->before.dialect ? meta->after.dialect : 0;

    int err = kv_encoding(table->db) == SERIAL_TAGGED && !range->is_fix
                  ? choose_form(follower, leader, meta, range)
                  : 0;
    if (!err)
        err = meta_blob_copy(table->db, leader->id, table->id, &range->edits);
    if (err)
        return err;

    /* An append is read under the header as the follower itself read it, if it did. */
    err = checkpoint_get(table->db, table->id, path_of_checkpoint(batch->file), &own);
    if (!err && range->before.dialect && own.source == range->source) {
        range->before.dialect = own.position.dialect;
        range->before.fingerprint = own.position.fingerprint;
    } else if (!err) {
        err = meta_blob_copy(table->db, leader->id, table->id, &range->before.dialect);
    }
    return err ? err : meta_blob_copy(table->db, leader->id, table->id, &range->fallback);
}

/* AS READ finds no header or footer anew, so it cannot find another. */
static int copy_reading(const struct table *leader, const struct batch_meta *meta,
                        struct delivery *delivery)
{
    struct reading *reading = &delivery->reading;
    uint64_t *const blobs[] = {&reading->dialect, &reading->other_lines, &reading->parts};
    int err = 0;

    *reading = meta->reading;
    for (size_t i = 0; i < COUNT_OF(blobs) && !err; i++)
        err = meta_blob_copy(leader->db, leader->id, delivery->table->id, blobs[i]);
    return err;
}

static int follow_batch(const struct version *follower, const struct version *leader,
                        uint64_t number, struct batch *batch)
{
    struct follow_cursor follow_cursor = version_state(follower)->follow_cursor;
    struct delivery delivery = {.table = follower->table, .follow_cursor = &follow_cursor};

    int err = batch_load(batch, leader->table->db, leader->table->id, number);
    /* Skip batches that an undo replayed, if the follower has already had the original. */
    if (err || !batch_is_applied_delivery(&batch->meta) ||
        batch->meta.undo > follow_cursor.attached ||
        (batch->meta.original && batch->meta.original <= follow_cursor.cursor_at_attach) ||
        number < version_state(leader)->first_batch)
        return err;

    follow_cursor.cursor = number;
    err = follower_range(follower, leader->table, batch, &delivery.range);
    if (!delivery.range.before.dialect && batch->checkpoint_path.size)
        delivery.checkpoint_path = path_of_checkpoint(batch->file);
    delivery.is_stream = batch->meta.is_stream;

    if (!err && version_schema(follower)->is_from_as_read &&
        delivery.range.from == batch->meta.range.from)
        err = copy_reading(leader->table, &batch->meta, &delivery);
    if (delivery.range.edits && delivery.range.from != batch->meta.range.from)
        delivery.tainted = "since an erasure it has only the rows that were appended to the "
                           "leader's file, so it is no whole snapshot";

    uint64_t undone = 0;
    if (!err && delivery.range.from < batch->meta.range.from)
        err = batch_find_undone(leader->table->db, leader->table->id, follow_cursor.attached,
                                delivery.range.source, batch->meta.range.from, &undone);
    if (undone)
        delivery.tainted =
            "as a snapshot it is the leader's whole file, which has rows that were undone there";
    if (delivery.range.omits_parts && version_schema(follower)->snapshot)
        delivery.tainted = "it has only the parts that were added to the leader's directory, so it "
                           "is no whole snapshot";
    delivery.catch_up = undo_resume_locked;
    return err ? err : replay_batch(&delivery, batch);
}

static int follow_leader(const struct version *follower, const struct version *leader)
{
    struct table *table = follower->table;
    const struct follow_cursor *follow_cursor = &version_state(follower)->follow_cursor;
    const struct periodic_task *task = &table->store->catch_up;
    uint64_t done = max(follow_cursor->cursor, table->followed);
    struct number_list backlog = {0};
    struct batch batch = {0};

    int err =
        batch_list_in_effect(table->db, leader->table->id, done, follow_cursor->attached, &backlog);
    for (uint64_t number = max(done, follow_cursor->attached) + 1;
         number <= version_number(leader) && !err; number++)
        err = number_list_add(&backlog, number);
    for (size_t i = 0; i < backlog.count && !err; i++)
        err = task->is_stopping ? error_plain(ECANCELED)
                                : follow_batch(follower, leader, backlog.items[i], &batch);
    if (!err)
        table->followed = version_number(leader);
    batch_release(&batch);
    number_list_release(&backlog);
    return err;
}

/* Gives the leader's newest version, with a reference to it and to its table; or NULL. */
static struct version *find_leader(const struct version *follower)
{
    uint64_t id = version_leader(follower);
    struct table *leader = id ? catalog_find(follower->table->store, id) : NULL;

    return leader ? version_published(leader) : NULL;
}

static void release_leader(struct version *leader)
{
    struct table *table = leader ? leader->table : NULL;

    version_release(leader);
    table_release(table);
}

static int follow(struct kv *kv, void *table)
{
    struct version *follower = version_working(table);
    struct version *leader = find_leader(follower);

    (void)kv;
    int err = leader ? follow_leader(follower, leader) : 0;

    release_leader(leader);
    version_release(follower);
    return err;
}

/* NOLINTNEXTLINE(misc-no-recursion): definitions cannot make a cycle. */
int follow_catch_up(struct table *table)
{
    struct version *follower = version_published(table);
    struct version *leader = find_leader(follower);
    int err = 0;

    if (leader && !table->store->options.read_only) {
        err = follow_catch_up(leader->table);
        release_leader(leader);
        leader = find_leader(follower);
        if (!err && leader && table->followed < version_number(leader))
            err = batch_lock_run(table, BATCH_LOCK_LARGE, follow, table);
    }
    release_leader(leader);
    version_release(follower);
    return err;
}

bool table_follows(struct table *table, struct table *other)
{
    struct version *version = version_published(table_retain(table));

    while (version && version_leader(version) != other->id) {
        struct version *leader = find_leader(version);

        release_leader(version);
        version = leader;
    }
    release_leader(version);
    return version != NULL;
}

void follow_feed_all(struct table *leader)
{
    for (struct table *table = NULL; (table = catalog_next(leader->store, table));)
        if (table_is_usable(table) && table_follows(table, leader))
            follow_catch_up(table);
}

static bool asks(struct table *table, const char *name)
{
    struct version *version = version_published(table);
    const struct schema *schema = version_schema(version);
    bool is_found = false;

    for (size_t i = 0; schema && i < schema->query.lookup_count; i++)
        is_found |= strcmp(schema->query.lookups[i].table, name) == 0;
    version_release(version);
    return is_found;
}

void follow_feed_askers(struct table *asked)
{
    const struct table_name name = table_name(asked);

    for (struct table *table = NULL; (table = catalog_next(asked->store, table));)
        if (table_is_usable(table) && asks(table, name.string))
            follow_catch_up(table);
}
