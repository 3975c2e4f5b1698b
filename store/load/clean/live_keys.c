#include "load/clean/live_keys.h"

#include <errno.h>

#include "base/error.h"
#include "base/thresholds.h"
#include "format/csv/writer.h"
#include "value/key.h"

int lookup_check(const struct lookup *lookup, const struct schema *schema)
{
    const struct escaped table = slice_escape(slice_of(lookup->table));
    struct slice names = slice_of(lookup->columns ? lookup->columns : "");

    if (!schema || !schema->key.count)
        return error_set(EBADMSG, "the table \"%s\" has no key to look for; give it a PRIMARY KEY",
                         table.string);
    if (schema->key.count != lookup->width)
        return error_set(EBADMSG,
                         "the key of \"%s\" has %zu column%s, and %u %s looked for; write them all "
                         "in its order, like (a, b) IN t",
                         table.string, schema->key.count, schema->key.count == 1 ? "" : "s",
                         lookup->width, lookup->width == 1 ? "is" : "are");
    for (size_t i = 0; lookup->columns && i < schema->key.count; i++)
        if (!name_matches_loosely(slice_take_item(&names, '\n'), slice_of(schema->key.items[i])))
            return error_set(EBADMSG,
                             "REFERENCES can look only for the key of \"%s\", in its order, and "
                             "column %zu of that is \"%s\"",
                             table.string, i + 1,
                             slice_escape(slice_of(schema->key.items[i])).string);
    return 0;
}

int live_keys_open(struct live_keys *keys, struct kv *kv, struct version *own,
                   const struct lookup *lookup)
{
    struct table *table;

    int err = table_find(own->table->store, lookup->table, &table);
    if (err)
        return error_prefix(EBADMSG, "schema.sql looks for keys in another table: ");
    keys->kv = kv;
    keys->version = table == own->table ? version_retain(own) : version_published(table);

    const struct schema *schema = version_schema(keys->version);
    err = lookup_check(lookup, schema);
    if (err) {
        live_keys_release(keys);
        return err;
    }
    uuid_key_init(&keys->uuids, keys->version->definition, keys->version->columns);
    keys->soft_column = schema->soft_delete ? name_index_find(&keys->version->columns->names,
                                                              slice_of(schema->soft_delete))
                                            : NAME_UNKNOWN;
    return 0;
}

static void forget_keys(struct live_keys *keys)
{
    buffer_release(&keys->keys);
    number_list_release(&keys->ends);
    budget_give_back(&keys->version->table->store->budget, keys->reserved);
    keys->reserved = 0;
}

void live_keys_release(struct live_keys *keys)
{
    if (!keys->version)
        return;

    struct table *table = keys->version->table;
    forget_keys(keys);
    version_release(keys->version);
    table_release(table);
    keys->version = NULL;
}

static bool is_live(const struct live_keys *keys, const struct row *row)
{
    if (!row_is_live(row) || keys->soft_column >= keys->version->columns->count)
        return row_is_live(row);

    const struct slice flag = csv_field_at(row->text, keys->soft_column);
    return !slice_equal(flag, slice_of("0")) && !slice_equal(flag, slice_of("false"));
}

/* ENOSPC if the keys would take more than half of the budget, or more than is left of it. */
static int add_keys(struct live_keys *keys, struct block *block)
{
    struct budget *budget = &keys->version->table->store->budget;
    struct entry entry;
    int err = 0;

    while (!err && block_next(block, &entry)) {
        if (!is_live(keys, &entry.row))
            continue;
        buffer_add_slice(&keys->keys, entry.key);
        err = number_list_add(&keys->ends, keys->keys.size);
    }
    if (err || keys->keys.failed)
        return error_plain(ENOMEM);

    const size_t size = keys->keys.capacity + keys->ends.capacity * sizeof *keys->ends.items;
    if (size > budget->for_rows / 2 || !budget_take(budget, size - keys->reserved, false))
        return ENOSPC;
    keys->reserved = size;
    return 0;
}

static int read_keys(struct live_keys *keys)
{
    const struct version *version = keys->version;
    struct block block = {0};
    int err = 0;

    for (size_t i = 0; i < block_index_count(version->blocks) && !err; i++) {
        err = block_load(&block, keys->kv, version->table->id, block_index_at(version->blocks, i));
        if (!err)
            err = add_keys(keys, &block);
    }
    block_release(&block);
    trace_path(err ? "keys_on_disk" : "keys_in_memory");
    if (err)
        forget_keys(keys);
    keys->is_in_memory = !err;
    return err == ENOSPC ? 0 : err;
}

static bool search_memory(const struct live_keys *keys, struct slice key)
{
    for (size_t low = 0, high = keys->ends.count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        const size_t start = middle ? keys->ends.items[middle - 1] : 0;
        const int order = slice_compare(
            (struct slice){keys->keys.data + start, keys->ends.items[middle] - start}, key);

        if (order == 0)
            return true;
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return false;
}

/* Encodes the key as its table would. Returns its size, or 0 if that table can have no such key. */
static size_t encode(const struct live_keys *keys, const struct call *call, char *key)
{
    const struct definition *definition = keys->version->definition;
    size_t text_size = 0;
    char *end = key;

    for (size_t i = 0; i < call->node->argument_count; i++) {
        const struct expr_node *part = expr_argument(call->program, call->node, i);
        const struct slice text = slice_trim(call->arguments[i].text);
        struct value_options options = *call->options;
        char scratch[VALUE_MAX];
        struct slice value = text;

        if (part->op == OP_CAST && expr_argument(call->program, part, 0)->type.kind != TYPE_TEXT)
            options.decimal_mark = '.';
        if (text.size && definition->key_types[i].kind != TYPE_TEXT &&
            value_clean(definition->key_types[i], &options, text, scratch, &value))
            return 0;
        text_size += value.size;
        if (text_size > KEY_TEXT_MAX)
            return 0;
        end = key_write_part(end, definition->key_types[i], value);
    }

    const size_t size = (size_t)(end - key) - definition_key_suffix_size(definition);
    uuid_key_fold(&keys->uuids, key, size);
    return size;
}

int live_keys_find(struct live_keys *keys, struct finder *finder, const struct call *call,
                   bool *found)
{
    const struct version *version = keys->version;
    char bytes[KEY_TEXT_MAX + SCHEMA_KEY_COLUMNS_MAX * KEY_PART_OVERHEAD];
    const struct slice key = {bytes, encode(keys, call, bytes)};
    struct entry entry = {0};
    int err = 0;

    /* Each question may read a block, so by now reading them all costs no more than they have. */
    if (!keys->is_in_memory && keys->questions++ == block_index_count(version->blocks))
        err = read_keys(keys);
    if (!err && key.size && keys->is_in_memory) {
        *found = search_memory(keys, key);
        return 0;
    }
    if (!err && key.size)
        err = finder_find(finder, keys->kv, version->table->id, version->blocks, key, &entry);
    *found = is_live(keys, &entry.row);
    return err;
}
