#include "maintain/erase/relatives.h"

#include "base/memory.h"
#include "command/follow.h"
#include "storage/table/catalog.h"

struct member *relatives_find(const struct erasure *erasure, uint64_t table)
{
    struct member *member = erasure->target;

    while (member && member->table->id != table)
        member = member->next;
    return member;
}

int relatives_add(struct erasure *erasure, struct table *table)
{
    struct member **end = &erasure->target;

    for (; *end; end = &(*end)->next)
        if ((*end)->table == table)
            return 0;
    if (!(*end = memory_zeroed(1, sizeof **end)))
        return ENOMEM;
    (*end)->table = table_retain(table);
    (*end)->version = version_published(table);
    (*end)->searched_at = UINT64_MAX;
    return 0;
}

/* The one column that an item of SELECT reads, or NULL. */
static const char *find_only_input(const struct query *query, const struct select_item *item)
{
    const struct expr_node *first = query_next_input(query, item->root, NULL);

    for (const struct expr_node *input = first; input;
         input = query_next_input(query, item->root, input))
        if (input->index != first->index)
            return NULL;
    return first ? query->inputs[first->index] : NULL;
}

/* What the files call a column of a table that `schema` defines; NULL if it is computed from
 * several. */
static const char *name_in_files(const struct schema *schema, const char *name)
{
    const struct select_item *item = name ? query_item(&schema->query, name) : NULL;

    for (size_t i = 0; name && i < schema->mapping_count; i++)
        if (name_matches_loosely(slice_of(schema->mappings[i].target), slice_of(name)))
            return schema->mappings[i].source;
    return item ? find_only_input(&schema->query, item) : name;
}

/* What such a table calls a column of the files. One that it does not load keeps its name. */
static const char *name_in_table(const struct member *member, const char *name)
{
    const struct schema *schema = version_schema(member->version);
    const struct column_set *columns = member->version->columns;
    const char *new_name = name ? schema_new_name(schema, slice_of(name)) : NULL;
    const char *found = NULL;
    bool is_taken = false;

    if (!name || new_name)
        return new_name;
    for (size_t i = columns->count; i--;) {
        const char *column = columns->items[i].name.data;
        const char *origin = name_in_files(schema, column);
        const bool has_name = name_matches_loosely(slice_of(column), slice_of(name));
        const bool is_given = origin && name_matches_loosely(slice_of(origin), slice_of(name));

        if (has_name && is_given)
            return column;
        found = is_given ? column : found;
        is_taken |= has_name;
    }
    return found || is_taken ? found : name;
}

/* A leader may have renamed a column that its follower knows by an earlier name. */
static const char *name_known_to(const struct member *member, const struct schema *target,
                                 const char *name)
{
    const char *found = name_in_table(member, name_in_files(target, name));

    for (size_t i = 0; name && i < target->rename_count; i++)
        if (strcmp(target->renames[i].target, name) == 0 &&
            (!found ||
             name_index_find(&member->version->columns->names, slice_of(found)) == NAME_UNKNOWN))
            found = name_in_table(member, target->renames[i].source);
    return found;
}

static uint64_t leader_of(const struct table *table)
{
    return version_state(table->published)->follow_cursor.leader;
}

static bool is_related(const struct erasure *erasure, const struct table *table)
{
    for (const struct member *member = erasure->target; member; member = member->next)
        if (leader_of(table) == member->table->id || leader_of(member->table) == table->id)
            return true;
    return false;
}

/* Whether a file has ever been applied to it that its leader did not give it. */
static int has_own_files(const struct member *member, bool *has)
{
    uint64_t cursor = 0;
    int err = 0;

    *has = false;
    for (uint64_t number = 1; number <= version_number(member->version) && !err && !*has;
         number++) {
        struct batch_meta meta;

        err = batch_load_meta(&meta, member->table->db, member->table->id, number);
        *has = !err && batch_is_applied_delivery(&meta) && !meta.original &&
               meta.state.follow_cursor.cursor == cursor;
        cursor = err ? 0 : meta.state.follow_cursor.cursor;
    }
    return err;
}

static bool has_finer_key(const struct erasure *erasure, const struct member *member)
{
    const struct name_list *key = &version_schema(member->version)->key;
    const size_t count = erasure->patterns[BY_KEY].count;
    size_t shared = 0;

    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; member->names[BY_KEY][i] && j < key->count; j++)
            shared +=
                name_matches_loosely(slice_of(key->items[j]), slice_of(member->names[BY_KEY][i]));
    return shared == count && key->count > count;
}

/*
 * Every table of a family is given the same files, so their names are what the tables share. But
 * where the key is (tenant, id), an id from the table's own files may be somebody else's.
 */
static int translate_names(const struct erasure *erasure, struct member *member)
{
    bool has_other_ids = false;

    for (size_t kind = 0; kind < PATTERN_KINDS; kind++)
        for (size_t i = 0; i < erasure->patterns[kind].count; i++)
            member->names[kind][i] = name_known_to(member, version_schema(erasure->target->version),
                                                   erasure->target->names[kind][i]);

    const int err =
        has_finer_key(erasure, member) && !table_follows(erasure->target->table, member->table)
            ? has_own_files(member, &has_other_ids)
            : 0;
    if (has_other_ids)
        memset(member->names[BY_KEY], 0, sizeof member->names[BY_KEY]);
    return err;
}

int relatives_add_all(struct erasure *erasure)
{
    int err = 0;

    for (bool has_grown = true; has_grown && !err;) {
        has_grown = false;
        for (struct table *table = NULL; (table = catalog_next(erasure->store, table));) {
            if (err || !table_is_usable(table) || relatives_find(erasure, table->id) ||
                !is_related(erasure, table))
                continue;
            err = relatives_add(erasure, table);
            has_grown = true;
        }
    }
    for (struct member *member = erasure->target->next; member && !err; member = member->next)
        if (member->version->definition)
            err = translate_names(erasure, member);
    return err;
}
