#include "maintain/repair/rows.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/phrase.h"
#include "maintain/verify.h"
#include "storage/table/remembered.h"

int rows_examine(struct repair *repair, const struct version *version, struct row_damage *damage)
{
    const struct csv_stats indexed = block_index_stats(version->blocks);
    struct row_check check = {version};
    int err = 0;

    /* A block that has only tombstones adds nothing to the count. */
    damage->lacks_blocks = !csv_stats_agree(indexed, version_state(version)->rows) ||
                           repair_has_gap(repair, KEYSPACE_MANIFEST, version->table->id) ||
                           repair_has_gap(repair, KEYSPACE_GARBAGE, version->table->id);
    progress_start(&repair->job.progress, "checking rows", block_index_count(version->blocks));
    for (size_t position = 0; position < block_index_count(version->blocks) && !err; position++) {
        check.changed_in_digits = 0;
        err = verify_block(&check, position);
        damage->changed_in_digits += err ? 0 : check.changed_in_digits;
        if (err == EUCLEAN)
            err = number_list_add(&damage->positions, position);
        progress_add(&repair->job.progress, 1);
    }
    row_check_release(&check);
    return err;
}

static void add_bound(const struct version *version, const char *lead, size_t position,
                      struct buffer *out)
{
    struct buffer key = {0};

    definition_add_key(version->definition, block_index_at(version->blocks, position)->first_key,
                       &key);
    key.size -= key.size != 0;
    buffer_printf(out, "%s \"%s\"", lead, slice_escape(buffer_slice(&key)).string);
    buffer_release(&key);
}

/* The blocks from `first` up to `end`. */
static void report_range(struct repair *repair, const struct version *version, size_t first,
                         size_t end)
{
    const bool has_keys = version_schema(version)->key.count != 0;
    struct buffer range = {0};
    uint64_t before = 0;
    uint64_t rows = 0;

    for (size_t position = has_keys ? first : 0; position < end; position++)
        *(position < first ? &before : &rows) +=
            block_index_at(version->blocks, position)->stats.rows;
    if (!has_keys)
        buffer_printf(&range, "after the first %s", phrase_number(before).string);
    else if (key_is_of_version(block_index_at(version->blocks, first)->first_key))
        buffer_add_string(&range, "but some of versions.csv");
    else
        add_bound(version, "with the keys from", first, &range);
    if (has_keys && end < block_index_count(version->blocks) &&
        !key_is_of_version(block_index_at(version->blocks, end)->first_key))
        add_bound(version, " to before", end, &range);
    else if (has_keys)
        buffer_add_string(&range, " to the end");
    repair_lose(repair, version->table, "%s, %s", phrase_count(rows, "row", "rows").string,
                buffer_string(&range));
    buffer_release(&range);
}

static int drop_damaged(struct repair *repair, const struct version *version,
                        const struct number_list *positions, struct block_index **blocks)
{
    struct block_index_edit *edits = memory_zeroed(positions->count, sizeof *edits);

    if (!edits)
        return ENOMEM;
    for (size_t i = 0, first = 0; i < positions->count; i++) {
        edits[i].position = positions->items[i];
        if (i + 1 < positions->count && positions->items[i + 1] == positions->items[i] + 1)
            continue;
        report_range(repair, version, positions->items[first], positions->items[i] + 1);
        first = i + 1;
    }

    const int err = block_index_edit(version->blocks, edits, positions->count, blocks);
    memory_free(edits);
    return err;
}

int rows_give_up(struct repair *repair, const struct version *version, struct row_damage *damage,
                 struct block_index **blocks)
{
    const uint64_t recorded = version_state(version)->rows.rows;
    const uint64_t indexed = block_index_stats(version->blocks).rows;

    /* Without its list of garbage, a block that was replaced cannot be told from one that was not.
     */
    if (indexed > recorded || repair_has_gap(repair, KEYSPACE_GARBAGE, version->table->id)) {
        repair_lose(repair, version->table, "all %s", phrase_count(recorded, "row", "rows").string);
        damage->changed_in_digits = 0;
        *blocks = NULL;
        return 0;
    }
    if (damage->lacks_blocks)
        repair_lose(repair, version->table,
                    "%s, and perhaps what it remembered of deleted keys; which keys is not known",
                    phrase_count(recorded - indexed, "row", "rows").string);
    return drop_damaged(repair, version, &damage->positions, blocks);
}

struct pruning {
    const struct table *table;
    enum keyspace space;
    struct number_list needed;
    struct number_list stored;
};

static int delete_unneeded(struct kv *kv, void *context)
{
    const struct pruning *pruning = context;
    struct kv_key kv_key;
    int err = 0;

    for (size_t i = 0; i < pruning->stored.count && !err; i++)
        if (!number_list_has(&pruning->needed, pruning->stored.items[i]))
            err = kv_delete(kv, kv_key_in(&kv_key, pruning->space, pruning->table->id,
                                          pruning->stored.items[i]));
    return err;
}

static int prune(const struct table *table, const struct block_index *blocks, enum keyspace space)
{
    struct pruning pruning = {table, space};
    struct kv_key prefix;

    int err = kv_list_numbers(table->db, kv_key_of(&prefix, space, table->id), &pruning.stored);
    for (size_t position = 0; position < block_index_count(blocks) && !err; position++) {
        err = number_list_add(&pruning.needed, block_index_at(blocks, position)->id);
        if (!err && space == KEYSPACE_BLOCK)
            err = number_list_add(&pruning.needed, block_index_at(blocks, position)->base);
    }
    number_list_sort(&pruning.needed);
    if (!err)
        err = kv_update(table->db, delete_unneeded, &pruning);
    number_list_release(&pruning.needed);
    number_list_release(&pruning.stored);
    return err;
}

int rows_keep_only(const struct table *table, const struct block_index *blocks)
{
    struct kv_key prefix;

    int err = kv_delete_all(table->db, kv_key_of(&prefix, KEYSPACE_GARBAGE, table->id));
    if (!err)
        err = prune(table, blocks, KEYSPACE_MANIFEST);
    return err ? err : prune(table, blocks, KEYSPACE_BLOCK);
}
