#include "load/warnings.h"

#include "load/similar_keys.h"
#include "storage/table/meta_blob.h"

enum {
    ROWS_OF_SMALL_BATCH = 4096,
    BLOCKS_OF_SMALL_TABLE = 256,
    KEYS_IN_BRIEF = 3,
};

static bool has_name(const struct dialect *header, struct slice name)
{
    for (size_t i = 0; i < header->name_count; i++)
        if (name_matches_loosely(header->names[i], name))
            return true;
    return false;
}

static int warn_of_rename(const struct table_txn *txn, const struct file_scan *scan,
                          struct buffer *warnings)
{
    const size_t seen_before = txn->base->event_columns->count;
    struct dialect last = {0};

    if (scan->event_columns->count == seen_before || scan->range.is_fix)
        return 0;

    const int err = meta_blob_get_dialect(txn->kv, txn->table->id,
                                          version_state(txn->base)->inferred.dialect, &last);
    for (size_t i = 0; i < last.name_count && !err; i++) {
        if (has_name(scan->binding.header, last.names[i]))
            continue;
        buffer_printf(
            buffer_start_clause(warnings),
            "it lacks the column \"%s\", which the last file had, and brings \"%s\"; if that "
            "is a rename, undo this batch and map the name in schema.sql",
            slice_escape(last.names[i]).string,
            slice_escape(scan->event_columns->items[seen_before].name).string);
        break;
    }
    dialect_release(&last);
    return err;
}

/* With its invisible characters spelled out. */
static void add_key(const struct definition *definition, struct slice key, unsigned differences,
                    struct buffer *out)
{
    struct buffer text = {0};

    definition_add_key(definition, key, &text);
    text.size -= min(text.size, 1);
    buffer_add_char(out, '"');
    for (struct slice rest = slice_clip(buffer_slice(&text), 100); rest.size;) {
        char spelled[8];
        const size_t size = slice_escape_character(rest, spelled);

        if ((differences & DIFFERS_IN_SPACES) &&
            character_is_invisible((struct slice){rest.data, size}))
            buffer_add_string(out, "<invisible space>");
        else
            buffer_add_string(out, spelled);
        rest = slice_after(rest, size);
    }
    buffer_add_char(out, '"');
    out->failed |= text.failed;
    buffer_release(&text);
}

static int warn_of_similar_keys(const struct table_txn *txn, const struct key_sample *sample,
                                struct buffer *warnings)
{
    static const char *const ways[] = {
        [DIFFERS_IN_CASE] = "letter case",
        [DIFFERS_IN_SPACES] = "invisible spaces",
        [DIFFERS_IN_CASE | DIFFERS_IN_SPACES] = "letter case or invisible spaces",
    };
    /* Each key costs a few blocks, which a small batch for a large table would feel. */
    const bool is_brief = txn->batch.meta.counts.rows < ROWS_OF_SMALL_BATCH &&
                          block_index_count(txn->base->blocks) > BLOCKS_OF_SMALL_TABLE;
    const size_t tried = min(sample->count, is_brief ? KEYS_IN_BRIEF : KEY_SAMPLE_SIZE);
    struct key_search search = {txn->kv, txn->base};
    struct buffer example = {0};
    unsigned differences = 0;
    size_t count = 0;
    int err = 0;

    for (size_t i = 0; i < tried && !err; i++) {
        const struct slice key = {sample->keys[i].bytes, sample->keys[i].size};

        err = key_search_run(&search, key);
        if (err || !search.differences)
            continue;
        differences |= search.differences;
        if (count++)
            continue;
        add_key(txn->definition, key, search.differences, &example);
        buffer_add_string(&example, " from ");
        add_key(txn->definition, buffer_slice(&search.spelling), search.differences, &example);
    }
    if (count)
        buffer_printf(buffer_start_clause(warnings),
                      "%zu of %zu new keys looked at differ%s from a stored key only in %s: %s",
                      count, tried, count == 1 ? "s" : "", ways[differences],
                      buffer_string(&example));
    key_search_release(&search);
    buffer_release(&example);
    return err;
}

int warnings_find(const struct table_txn *txn, const struct file_scan *scan,
                  const struct key_sample *new_keys, struct buffer *warnings)
{
    const struct counts *counts = &txn->batch.meta.counts;

    warnings->size = 0;
    if (counts->late && counts->late + counts->duplicates + counts->rejected == counts->rows)
        buffer_add_string(warnings,
                          "every row is late: the table has seen a higher sequence for each key");

    int err = warn_of_rename(txn, scan, warnings);
    if (!err)
        err = warn_of_similar_keys(txn, new_keys, warnings);
    return err ? err : buffer_status(warnings);
}
