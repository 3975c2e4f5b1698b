#include "command/follow.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "load/commit/batch_lock.h"
#include "load/delivery.h"
#include "storage/table/checkpoint.h"
#include "storage/table/meta_blob.h"

int replay_batch(struct delivery *delivery, const struct batch *batch)
{
    struct buffer path = {0};

    buffer_add_text(&path, batch->file);
    delivery->arrival = ARRIVAL_REPLAY;
    delivery->path = buffer_string(&path);
    snprintf(delivery->user.string, sizeof delivery->user.string, "%.*s", (int)batch->user.size,
             batch->user.data);

    int err = path.failed ? buffer_status(&path) : deliver(delivery);
    buffer_release(&path);
    return delivery->is_recorded ? 0 : err;
}

/* What a follower is to read of one of its leader's batches. */
static int follower_cargo(const struct version *follower, const struct table *leader,
                          const struct batch *batch, struct cargo *cargo)
{
    const struct table *table = follower->table;
    const struct batch_facts *facts = &batch->facts;
    struct applied_path own;

    *cargo = facts->cargo;
    cargo->time = 0;
    cargo->skip = facts->skipped;
    if (version_schema(follower)->snapshot) {
        cargo->from = cargo->skip = 0;
        cargo->before = (struct progress){0};
    }
    cargo->fallback = facts->after.is_headless && !cargo->before.dialect ? facts->after.dialect : 0;

    /* An append is read under the header as the follower itself read it, if it did. */
    int err = path_get(table->db, table->id, path_below_top(batch->file), &own);
    if (!err && cargo->before.dialect && own.source == cargo->source) {
        cargo->before.dialect = own.progress.dialect;
        cargo->before.fingerprint = own.progress.fingerprint;
    } else if (!err) {
        err = document_copy(table->db, leader->id, table->id, &cargo->before.dialect);
    }
    return err ? err : document_copy(table->db, leader->id, table->id, &cargo->fallback);
}

static int follow_batch(const struct version *follower, const struct version *leader,
                        uint64_t number, struct batch *batch)
{
    struct following following = version_state(follower)->following;
    struct delivery delivery = {.table = follower->table, .following = &following};

    int err = batch_load(batch, leader->table->db, leader->table->id, number);
    /* What a later undo delivers again, the follower has had. */
    if (err || !batch_is_applied_delivery(&batch->facts) ||
        batch->facts.undo > following.attached ||
        (batch->facts.original && batch->facts.original <= following.had) ||
        number < version_state(leader)->first_batch)
        return err;

    following.cursor = number;
    err = follower_cargo(follower, leader->table, batch, &delivery.cargo);
    if (!delivery.cargo.before.dialect && batch->origin.size)
        delivery.origin = path_below_top(batch->file);
    delivery.is_stream = batch->facts.is_stream;

    uint64_t undone = 0;
    if (!err && delivery.cargo.from < batch->facts.cargo.from)
        err = undo_find_in_source(leader->table, following.attached, delivery.cargo.source,
                                  batch->facts.cargo.from, &undone);
    if (undone)
        delivery.spoiled =
            "as a snapshot it is the leader's whole file, which has rows that were undone there";
    return err ? err : replay_batch(&delivery, batch);
}

static int follow_leader(const struct version *follower, const struct version *leader)
{
    struct table *table = follower->table;
    const struct following *following = &version_state(follower)->following;
    const struct chore *chore = &table->store->follower;
    uint64_t done = larger(following->cursor, table->followed);
    struct number_list backlog = {0};
    struct batch batch = {0};

    int err =
        batch_list_in_effect(table->db, leader->table->id, done, following->attached, &backlog);
    for (uint64_t number = larger(done, following->attached) + 1;
         number <= version_number(leader) && !err; number++)
        err = number_list_add(&backlog, number);
    for (size_t i = 0; i < backlog.count && !err; i++)
        err = chore->is_stopping ? error_plain(ECANCELED)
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

static int follow(void *table)
{
    struct version *follower = version_working(table);
    struct version *leader = find_leader(follower);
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
            err = gate_pass(table, PASSAGE_LARGE, follow, table);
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

void follow_wake(struct table *leader)
{
    struct table_name follower;

    if (catalog_first_needed(leader, &follower) != UINT64_MAX)
        chore_wake(&leader->store->follower);
}

void follow_feed_all(struct table *leader)
{
    for (struct table *table = NULL; (table = catalog_next(leader->store, table));)
        if (table_is_usable(table) && table_follows(table, leader))
            follow_catch_up(table);
}
