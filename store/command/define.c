#include "command/define.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>

#include "base/memory.h"
#include "command/follow.h"
#include "command/rewrite.h"
#include "load/commit/batch_lock.h"
#include "storage/table/meta_blob.h"

#define USE_FROM                                                                                   \
    " cannot change once the table has held rows; make a new table with FROM this one, and swap "  \
    "it in with mv"

struct change {
    struct defining *defining;
    struct buffer text;
};

static bool list_names(const struct name_list *list, struct text name)
{
    for (size_t i = 0; i < list->count; i++)
        if (name_matches_loosely(text_of(list->items[i]), name))
            return true;
    return false;
}

bool schema_names_column(const struct schema *schema, struct text name)
{
    bool is_named =
        list_names(&schema->key, name) || list_names(&schema->sequence, name) ||
        list_names(&schema->partitioning, name) ||
        (schema->soft_delete && name_matches_loosely(text_of(schema->soft_delete), name));

    for (size_t i = 0; i < schema->column_count; i++)
        is_named |= text_equal(text_of(schema->columns[i].name), name);
    for (size_t i = 0; i < schema->mapping_count; i++)
        is_named |= text_equal(text_of(schema->mappings[i].target), name);
    return is_named;
}

static bool is_same_type(struct type a, struct type b)
{
    return a.kind == b.kind && a.precision == b.precision && a.scale == b.scale;
}

static int refuse_type(struct text name, struct type old)
{
    struct buffer type = {0};

    type_add_name(&type, old);
    error_format("the type of \"%s\", %s," USE_FROM, text_show(name).string, buffer_string(&type));
    buffer_release(&type);
    return EBADMSG;
}

/* Keys and sequences are stored in a form that depends on their types. */
static int check_fixed_list(const struct definition *old, const struct name_list *old_list,
                            const struct definition *new, const struct name_list *new_list,
                            const char *clause)
{
    for (size_t i = 0; i < larger(old_list->count, new_list->count); i++) {
        if (old_list->count != new_list->count ||
            !name_matches_loosely(text_of(old_list->items[i]), text_of(new_list->items[i])))
            return error_set(EBADMSG, "%s" USE_FROM, clause);

        const struct declared_column *before = definition_column(old, old_list->items[i]);
        const struct declared_column *after = definition_column(new, new_list->items[i]);
        struct type old_type = before ? before->type : (struct type){0};
        if (!is_same_type(old_type, after ? after->type : (struct type){0}) ||
            (old_list == &old->schema->sequence && !before != !after))
            return refuse_type(text_of(old_list->items[i]), old_type);
    }
    return 0;
}

static int check_fixed(const struct definition *old, const struct definition *new)
{
    const struct schema *a = old->schema;
    const struct schema *b = new->schema;

    int err = check_fixed_list(old, &a->key, new, &b->key, "the primary key (PRIMARY KEY)");
    if (!err)
        err = check_fixed_list(old, &a->sequence, new, &b->sequence, "the sequence (SEQUENCE BY)");
    if (!err)
        err = check_fixed_list(old, &a->partitioning, new, &b->partitioning,
                               "the partitioning (PARTITIONED BY)");
    return err;
}

/* The columns that a definition lists, first, and then the table's others. */
struct arranging {
    const struct version *base;
    const struct definition *definition;
    struct layout *layout;
    struct text *names;
    size_t count;
    size_t *origins; /* for each name, its place among the old columns, or past them */
};

static void list_columns(struct arranging *arranging)
{
    const struct schema *schema = arranging->definition->schema;
    const struct layout *old = arranging->base->layout;

    for (size_t i = 0; i < schema->column_count + schema->mapping_count; i++) {
        bool is_declared = i < schema->column_count;
        const char *name = is_declared ? schema->columns[i].name
                                       : schema->mappings[i - schema->column_count].target;
        /* Rows may have values in what now becomes the delete column. They are not thrown away. */
        bool is_marker =
            schema->delete_column && strcmp(name, schema->delete_column) == 0 &&
            !(arranging->base->tree && name_index_find(&old->names, text_of(name)) < old->count);

        if (!is_marker && (is_declared || !definition_column(arranging->definition, name)))
            arranging->names[arranging->count++] = text_of(name);
    }
}

static int add_listed(struct arranging *arranging, size_t index, const struct layout *old)
{
    struct text name = arranging->names[index];
    const struct declared_column *declared = definition_column(arranging->definition, name.data);
    struct column column = {0};

    if (arranging->origins[index] < old->count)
        column = old->columns[arranging->origins[index]];
    if (arranging->base->tree && column.id && declared &&
        !is_same_type(column.type, declared->type))
        return refuse_type(column.name, column.type);
    if (declared || !arranging->base->tree)
        column.type = declared ? declared->type : (struct type){0};
    column.name = name;
    column.is_declared = declared != NULL;
    return layout_add(arranging->layout, column);
}

static int arrange(struct arranging *arranging)
{
    const struct layout *old = arranging->base->layout;
    struct layout *matching = NULL;

    list_columns(arranging);
    int err = layout_copy(old, &matching);
    if (!err)
        err = layout_merge(matching, arranging->names, arranging->count, arranging->origins);
    layout_release(matching);
    for (size_t i = 0; i < arranging->count && !err; i++)
        err = add_listed(arranging, i, old);

    /* Until there are rows, a column that the definition no longer lists has nothing to lose. */
    for (size_t i = 0; i < old->count && arranging->base->tree && !err; i++) {
        struct column column = old->columns[i];
        size_t listed = 0;

        while (listed < arranging->count && arranging->origins[listed] != i)
            listed++;
        column.is_declared = false;
        if (listed == arranging->count)
            err = layout_add(arranging->layout, column);
    }
    if (!err && arranging->layout->count > CSV_COLUMNS_MAX)
        err = error_set(EBADMSG, "the table would have more than %d columns", CSV_COLUMNS_MAX);
    return err;
}

static int change_columns(struct pending *pending)
{
    const struct schema *schema = pending->definition->schema;
    size_t most = schema->column_count + schema->mapping_count;
    struct arranging arranging = {
        .base = pending->base,
        .definition = pending->definition,
        .names = memory_zeroed(most, sizeof *arranging.names),
        .origins = memory_zeroed(most, sizeof *arranging.origins),
    };

    int err = arranging.names && arranging.origins ? layout_new(pending->layout, &arranging.layout)
                                                   : ENOMEM;
    if (!err)
        err = arrange(&arranging);
    if (!err && !pending->base->tree)
        definition_collate(pending->definition, arranging.layout);
    if (!err)
        err = reshape(pending, arranging.layout);
    layout_release(arranging.layout);
    memory_free(arranging.names);
    memory_free(arranging.origins);
    return err;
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

static bool may_read(const struct caller *caller, const struct node_facts *directory)
{
    uint64_t wanted = S_IROTH | S_IXOTH;

    if (caller->uid == directory->uid)
        wanted = S_IRUSR | S_IXUSR;
    else if (is_in_group(caller, (gid_t)directory->gid))
        wanted = S_IRGRP | S_IXGRP;
    return caller->uid == 0 || (directory->mode & wanted) == wanted;
}

static int check_leader(const struct defining *defining, struct table *leader,
                        struct following *following)
{
    struct version *version = version_working(leader);
    const struct table_state *state = version_state(version);
    struct node directory;

    if (following->leader != leader->id)
        *following = (struct following){.leader = leader->id};
    following->attached = version_number(version);
    following->had = following->cursor;

    int err = node_get(leader, FILE_TABLE, &directory);
    if (!err && !may_read(&defining->caller, &directory.facts))
        err = error_set(EBADMSG, "you may not read that table");
    if (!err && (leader == defining->table || table_follows(leader, defining->table)))
        err = error_set(EBADMSG, "that would make a cycle: this table would feed itself");
    if (!err && state->expired.events.rows && following->cursor + 1 < state->first_batch)
        err = error_set(EBADMSG, "its first files have expired, so they cannot be delivered here; "
                                 "copy its current.csv to staging/ instead");
    version_release(version);
    return err;
}

/* A follower keeps its leader, even through a rename, for as long as the clause stays the same. */
static int attach(const struct defining *defining, const struct pending *pending,
                  struct following *following)
{
    const struct schema *old = version_schema(pending->base);
    const char *name = pending->definition->schema->from;
    struct table *leader;

    if (!name || (old && old->from && strcmp(old->from, name) == 0))
        return 0;
    int err = table_find(defining->table->store, name, &leader);
    if (!err) {
        err = check_leader(defining, leader, following);
        table_release(leader);
    }
    defining->table->followed = 0;
    return err == ENOENT || err == EBADMSG
               ? error_prefix(EBADMSG, "FROM %s: ", text_show(text_of(name)).string)
               : err;
}

static int keep_text(void *context, struct pending *pending, struct batch *batch)
{
    struct change *change = context;
    struct cargo *cargo = &batch->facts.cargo;
    int err = draft_forget(change->defining->draft);

    cargo->to = change->text.size;
    return err ? err
               : source_add_bytes(&pending->table->store->depot, &cargo->source,
                                  buffer_text(&change->text));
}

/* Gives schema.sql the writer's attributes and, unless `source` is 0, its new bytes. */
static int update_file(const struct change *change, uint64_t source)
{
    const struct defining *defining = change->defining;
    struct table *table = defining->table;
    struct node written;
    struct node file;

    int err = written_file_refresh(table, &defining->file, &written);
    if (!err)
        err = node_get(table, FILE_SCHEMA, &file);
    if (!err && written.id != FILE_SCHEMA)
        err = node_delete(table, &written);
    if (err)
        return err;

    struct attributes attributes = node_attributes(&written);
    node_change(&file, CHANGE_MODE | CHANGE_UID | CHANGE_GID | CHANGE_MTIME, &attributes);
    if (source) {
        file.facts.source = source;
        file.facts.size = change->text.size;
    }
    return node_put(table, &file);
}

static int keep_as_it_is(void *context)
{
    const struct change *change = context;
    int err = draft_forget(change->defining->draft);

    return err ? err : update_file(change, 0);
}

static int install(void *context, struct pending *pending, struct batch *batch)
{
    struct change *change = context;
    struct table *table = pending->table;
    struct table_state *state = &batch->facts.state;

    int err = attach(change->defining, pending, &state->following);
    if (!err)
        err = document_put(table->db, table->id, buffer_text(&change->text), &state->definition);
    if (!err)
        err = keep_text(change, pending, batch);
    return err ? err : update_file(change, batch->facts.cargo.source);
}

static bool is_shift_jis(const char *encoding)
{
    return name_matches_loosely(text_of(encoding), text_of("shift_jis")) ||
           name_matches_loosely(text_of(encoding), text_of("sjis"));
}

static enum collation collation_of(const struct layout *layout, const char *name)
{
    size_t at = name_index_find_exact(&layout->names, text_of(name));

    return at == NAME_UNKNOWN ? COLLATION_BYTES : layout->columns[at].collation;
}

static void explain_collations(struct pending *pending)
{
    const struct schema *schema = pending->definition->schema;

    for (size_t i = 0; i < schema->sequence.count; i++) {
        const char *name = schema->sequence.items[i];
        const struct declared_column *declared = definition_column(pending->definition, name);

        if (declared && declared->type.kind == TYPE_TEXT &&
            !collation_has_order(collation_of(pending->layout, name)))
            pending_say(pending, "the sequence \"%s\" compares as bytes, so 9 is newer than 10%s",
                        text_show(text_of(name)).string,
                        collation_has_order(declared->collation)
                            ? "; a new table with FROM this one would compare it by value"
                            : "");
    }
    for (size_t i = 0; i < schema->key.count; i++) {
        const char *name = schema->key.items[i];
        const struct declared_column *declared = definition_column(pending->definition, name);

        if (declared && declared->collation == COLLATION_UUID &&
            collation_of(pending->layout, name) != COLLATION_UUID)
            pending_say(pending,
                        "the key \"%s\" compares as bytes, so letter case matters; a new table "
                        "with FROM this one would ignore it",
                        text_show(text_of(name)).string);
    }
}

/* Says what the definition asks for that will not do what its writer may expect. */
static void explain_definition(struct pending *pending)
{
    const struct schema *schema = pending->definition->schema;

    if (schema->unenforced)
        pending_say(pending, "%s", schema->unenforced);
    explain_collations(pending);
    if (schema->max_delete.is_set && !schema->snapshot)
        pending_say(pending, "max_delete_percent does nothing without load = 'snapshot'");
    if (is_shift_jis(schema->csv.encoding))
        pending_say(pending,
                    "%s reads a backslash as a yen sign; for files from Windows, or with \\N, use "
                    "encoding = 'cp932'",
                    schema->csv.encoding);
}

static int change_definition(struct change *change, struct pending *pending)
{
    struct store *store = pending->table->store;
    struct definition *definition;

    int err = definition_parse(store->db, buffer_text(&change->text), &definition);
    if (err)
        return err;
    definition_release(pending->definition);
    pending->definition = definition;
    if (pending->base->tree)
        err = check_fixed(pending->base->definition, definition);
    else
        pending_state(pending)->habits = (struct habits){0};
    if (!err)
        err = change_columns(pending);
    if (err)
        return err;
    explain_definition(pending);

    /* No table is dropped, and no other starts to follow, between the checks and the commit. */
    mutex_lock(&store->catalog_lock, RANK_CATALOG);
    err = pending_publish(pending, install, change);
    mutex_unlock(&store->catalog_lock);
    return err;
}

static int try_definition(void *context)
{
    struct change *change = context;
    struct table *table = change->defining->table;
    struct user_name user = user_name(change->defining->caller.uid);
    struct buffer old = {0};
    struct pending pending;

    pending_begin(&pending, table, BATCH_DEFINITION, text_of("schema.sql"), text_of(user.string));
    int err = document_get(table->db, table->id, pending_state(&pending)->definition, &old);
    if (!err && (!change->text.size || text_equal(buffer_text(&old), buffer_text(&change->text))))
        err = db_write(table->db, keep_as_it_is, change);
    else if (!err)
        err = change_definition(change, &pending);
    buffer_release(&old);
    pending_release(&pending);
    return err;
}

int define(struct defining *defining)
{
    struct table *table = defining->table;
    struct change change = {.defining = defining};

    int err =
        content_load(&table->store->depot, defining->content, SCHEMA_SIZE_MAX + 1, &change.text);
    if (!err) {
        follow_catch_up(table);
        err = undo_resume(table);
    }
    if (!err && defining->spoiled)
        err = error_set(EBADMSG, "%s", defining->spoiled);
    if (!err)
        err = gate_pass(table, PASSAGE_LARGE, try_definition, &change);
    if (err == EBADMSG) {
        error_prefix(err, text_starts_with(text_of(error_message()), "line ") ? "schema.sql "
                                                                              : "schema.sql: ");

        int failure = audit_failure(table, BATCH_DEFINITION, "schema.sql", defining->caller.uid,
                                    keep_text, &change);
        err = failure ? failure : err;
    }
    if (defining->draft && (!err || err == EBADMSG))
        defining->draft->has_record = false;
    buffer_release(&change.text);
    if (!err)
        chore_wake(&table->store->follower);
    return err;
}
