#include "command/define.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>

#include "base/memory.h"
#include "command/advice.h"
#include "command/columns.h"
#include "command/follow.h"
#include "command/undo.h"
#include "load/clean/live_keys.h"
#include "load/commit/batch_lock.h"

struct change {
    struct define_request *request;
    struct buffer text;
};

bool schema_names_column(const struct schema *schema, struct slice name)
{
    bool is_named =
        name_list_has(&schema->key, name) || name_list_has(&schema->sequence, name) ||
        name_list_has(&schema->partitioning, name) || name_list_has(&schema->snapshot_by, name) ||
        (schema->soft_delete && name_matches_loosely(slice_of(schema->soft_delete), name));

    for (size_t i = 0; i < schema->column_count; i++)
        is_named |= !schema->columns[i].is_only_input &&
                    slice_equal(slice_of(schema->columns[i].name), name);
    for (size_t i = 0; i < schema->mapping_count; i++)
        is_named |= slice_equal(slice_of(schema->mappings[i].target), name);
    for (size_t i = 0; i < schema->query.item_count; i++)
        is_named |= slice_equal(slice_of(schema->query.items[i].name), name);
    return is_named;
}

static bool is_in_group(const struct caller *caller, gid_t group)
{
    struct passwd entry;
    struct passwd *found = NULL;
    char room[4096];
    gid_t groups[256];
    int count = COUNT_OF(groups);

    if (caller->gid == group)
        return true;
    if (getpwuid_r(caller->uid, &entry, room, sizeof room, &found) || !found ||
        getgrouplist(found->pw_name, found->pw_gid, groups, &count) < 0)
        return false;
    while (count && groups[count - 1] != group)
        count--;
    return count > 0;
}

static bool may_read(const struct caller *caller, const struct inode_meta *directory)
{
    uint64_t wanted = S_IROTH | S_IXOTH;

    if (caller->uid == directory->uid)
        wanted = S_IRUSR | S_IXUSR;
    else if (is_in_group(caller, (gid_t)directory->gid))
        wanted = S_IRGRP | S_IXGRP;
    return caller->uid == 0 || (directory->mode & wanted) == wanted;
}

static int check_leader(struct kv *kv, const struct define_request *request, struct table *leader,
                        struct follow_cursor *follow_cursor)
{
    struct version *version = version_working(leader);
    const struct table_state *state = version_state(version);
    struct inode directory;

    if (follow_cursor->leader != leader->id)
        *follow_cursor = (struct follow_cursor){.leader = leader->id};
    follow_cursor->attached = version_number(version);
    follow_cursor->cursor_at_attach = follow_cursor->cursor;

    int err = inode_get(kv, leader, FILE_TABLE, &directory);
    if (!err && !may_read(&request->caller, &directory.meta))
        err = error_set(EBADMSG, "you may not read that table");
    if (!err && (leader == request->table || table_follows(leader, request->table)))
        err = error_set(EBADMSG, "that would make a cycle: this table would feed itself");
    if (!err && state->expired.events.rows && follow_cursor->cursor + 1 < state->first_batch)
        err = error_set(EBADMSG, "its first files have expired, so they cannot be delivered here; "
                                 "leave FROM out, and copy its current.csv to staging/");
    version_release(version);
    return err;
}

/* A follower keeps its leader, even through a rename, for as long as the clause stays the same. */
static int attach(const struct define_request *request, const struct table_txn *txn,
                  struct follow_cursor *follow_cursor)
{
    const struct schema *old = version_schema(txn->base);
    const char *name = txn->definition->schema->from;
    struct table *leader;

    if (!name || (old && old->from && strcmp(old->from, name) == 0))
        return 0;
    int err = table_find(request->table->store, name, &leader);
    if (!err) {
        err = check_leader(txn->kv, request, leader, follow_cursor);
        table_release(leader);
    }
    request->table->followed = 0;
    return err == ENOENT || err == EBADMSG
               ? error_prefix(EBADMSG, "FROM %s: ", slice_escape(slice_of(name)).string)
               : err;
}

/* Whoever can write rows here learns which keys a table has, so the definer must be able to read
 * it. */
static int check_lookup(const struct define_request *request, const struct table_txn *txn,
                        const struct lookup *lookup)
{
    struct table *table;
    struct inode directory;

    int err = table_find(request->table->store, lookup->table, &table);
    if (err)
        return error_prefix(EBADMSG, "IN or REFERENCES cannot look for keys: ");

    struct version *version = version_published(table);
    err = inode_get(txn->kv, table, FILE_TABLE, &directory);
    if (!err && !may_read(&request->caller, &directory.meta))
        err = error_set(EBADMSG, "you may not read the table \"%s\"",
                        slice_escape(slice_of(lookup->table)).string);
    if (!err)
        err = lookup_check(lookup, table == request->table ? txn->definition->schema
                                                           : version_schema(version));
    version_release(version);
    table_release(table);
    return err;
}

static int store_schema_text(void *context, struct table_txn *txn, struct batch *batch)
{
    struct change *change = context;
    struct input_range *range = &batch->meta.range;
    int err = write_buffer_delete_record(txn->kv, change->request->write_buffer);

    range->to = change->text.size;
    return err ? err
               : source_add_bytes(txn->kv, &txn->table->store->blobs, &range->source,
                                  buffer_slice(&change->text));
}

/* Gives schema.sql the writer's attributes and, unless `source` is 0, its new bytes. */
static int update_file(struct kv *kv, const struct change *change, uint64_t source)
{
    const struct define_request *request = change->request;
    struct table *table = request->table;
    struct inode written;
    struct inode file;

    int err = written_file_refresh(kv, table, &request->file, &written);
    if (!err)
        err = inode_get(kv, table, FILE_SCHEMA, &file);
    if (!err && written.id != FILE_SCHEMA)
        err = inode_delete(kv, table, &written);
    if (err)
        return err;

    struct attributes attributes = inode_attributes(&written);
    inode_change(&file, CHANGE_MODE | CHANGE_UID | CHANGE_GID | CHANGE_MTIME, &attributes);
    if (source) {
        file.meta.source = source;
        file.meta.size = change->text.size;
    }
    return inode_put(kv, table, &file);
}

static int keep_definition(struct kv *kv, void *context)
{
    const struct change *change = context;
    int err = write_buffer_delete_record(kv, change->request->write_buffer);

    return err ? err : update_file(kv, change, 0);
}

static int install(void *context, struct table_txn *txn, struct batch *batch)
{
    struct change *change = context;
    struct table *table = txn->table;
    struct table_state *state = &batch->meta.state;
    const struct query *query = &txn->definition->schema->query;

    int err = attach(change->request, txn, &state->follow_cursor);
    for (size_t i = 0; i < query->lookup_count && !err; i++)
        err = check_lookup(change->request, txn, &query->lookups[i]);
    if (!err)
        err = definition_store(txn->definition, txn->kv, table->id, &state->definition);
    if (!err)
        err = store_schema_text(change, txn, batch);
    return err ? err : update_file(txn->kv, change, batch->meta.range.source);
}

/* Formats 1 and 2 have no room to record how such a file was read. */
static int check_fits_store(const struct kv *kv, const struct schema *schema)
{
    const struct {
        const char *name;
        bool is_used;
    } features[] = {
        {"this format", schema->reading.format != FORMAT_CSV},
        {"an expression", schema->query.program.node_count != 0},
        {"snapshot_by", schema->snapshot_by.count != 0},
        {"load = 'partial'", schema->partial},
        {"versions", schema->versions},
        {"FORMERLY", schema->rename_count != 0},
        {"AS READ", schema->is_from_as_read},
        {"$occurrence", schema->has_occurrence},
        {"directory_marker", schema->directory_marker != NULL},
        {"convert", schema->converter != NULL},
        {"sheet", schema->reading.sheet != NULL},
        {"a delimiter of several bytes", schema->reading.delimiter_rest[0] != 0},
    };

    for (size_t i = 0; i < COUNT_OF(features) && kv_encoding(kv) != SERIAL_TAGGED; i++)
        if (features[i].is_used)
            return error_set(
                EBADMSG,
                "%s needs a store of the newest format; unmount it, and run upsertfs upgrade",
                features[i].name);
    return 0;
}

static int change_definition(struct change *change, struct table_txn *txn)
{
    struct store *store = txn->table->store;
    struct definition *definition;

    int err = definition_parse(txn->kv, buffer_slice(&change->text), &definition);
    if (err)
        return err;
    definition_release(txn->definition);
    txn->definition = definition;
    err = check_fits_store(txn->kv, definition->schema);
    if (!err)
        err = columns_redefine(txn);
    if (err)
        return err;
    advice_add_notes(txn);

    /* The lock stops tables being dropped, or starting to follow, between checks and commit. */
    mutex_lock(&store->catalog_lock, RANK_CATALOG);
    err = txn_commit(txn, install, change);
    mutex_unlock(&store->catalog_lock);
    return err;
}

static int try_definition(struct kv *kv, void *context)
{
    struct change *change = context;
    struct table *table = change->request->table;
    struct user_name user = user_name(change->request->caller.uid);
    struct table_txn txn;

    txn_begin(&txn, kv, table, BATCH_DEFINITION, slice_of("schema.sql"), slice_of(user.string));

    const struct schema *old = version_schema(txn.base);
    bool is_same =
        !change->text.size || (old && slice_equal(old->text, buffer_slice(&change->text)));
    int err = is_same ? kv_update(kv, keep_definition, change) : change_definition(change, &txn);
    txn_release(&txn);
    return err;
}

int command_define(struct define_request *request)
{
    struct table *table = request->table;
    struct change change = {.request = request};

    int err = content_load(table->db, &table->store->blobs, request->content, SCHEMA_SIZE_MAX + 1,
                           &change.text);
    if (!err) {
        follow_catch_up(table);
        err = undo_resume(table);
    }
    if (!err && request->tainted)
        err = error_set(EBADMSG, "%s", request->tainted);
    if (!err)
        err = batch_lock_run(table, BATCH_LOCK_LARGE, try_definition, &change);
    if (err == EBADMSG) {
        error_in_file(err, "schema.sql");

        int failure = txn_record_failure(table, BATCH_DEFINITION, "schema.sql", request->caller.uid,
                                         store_schema_text, &change);
        err = failure ? failure : err;
    }
    if (request->write_buffer && (!err || err == EBADMSG))
        request->write_buffer->has_record = false;
    buffer_release(&change.text);
    if (!err)
        periodic_task_wake(&table->store->catch_up);
    return err;
}
