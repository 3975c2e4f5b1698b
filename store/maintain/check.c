/* Verifies a store as it is at one moment: every checksum, order and count. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "storage/blob/source.h"
#include "storage/table/inode.h"
#include "view/view.h"

struct checking {
    struct store *store;
    struct check_totals *totals;
    struct number_list uses; /* a source's id for each file and batch that uses it */
};

static int count_record(void *totals, struct text address, struct text value)
{
    (void)address;
    ((struct check_totals *)totals)->bytes += value.size;
    return 0;
}

/* What one pass over a table's blocks has seen so far. */
struct row_check {
    const struct version *version;
    struct block block;
    struct buffer last_key;
    uint64_t since_digits;
};

static const char *find_fault(struct row_check *check, const struct block_ref *ref)
{
    const struct version *version = check->version;
    struct tally tally = {0};
    struct entry entry;

    for (bool is_first = true; block_next(&check->block, &entry); is_first = false) {
        if (is_first && !text_equal(entry.key, ref->first_key))
            return "does not start with the key that the index has";
        if (text_compare(buffer_text(&check->last_key), entry.key) >= 0)
            return "has a key out of order";
        if (entry.row.since > entry.batch || entry.batch > version_number(version) ||
            entry.row.fields > version->layout->count)
            return "has a row that the table cannot have";
        buffer_set(&check->last_key, entry.key);
        if (row_is_live(&entry.row)) {
            tally_add(&tally, tally_of_line(entry.row.text.size, entry.row.fields));
            check->since_digits += number_digits(entry.row.since);
        }
    }
    if (check->block.entries.failed || check->block.rows.failed || block_rows(&check->block).size)
        return "is malformed";
    return memcmp(&tally, &ref->tally, sizeof tally) == 0 ? NULL
                                                          : "has other rows than the index counts";
}

static int check_rows(const struct version *version)
{
    const struct table *table = version->table;
    struct row_check check = {.version = version};
    struct address address;
    int err = 0;

    for (size_t position = 0; position < tree_count(version->tree) && !err; position++) {
        const struct block_ref *ref = tree_at(version->tree, position);

        err = block_load(&check.block, table->db, table->id, ref);
        const char *fault = err ? NULL : find_fault(&check, ref);
        if (fault)
            err = db_damaged(address_text(address_in(&address, SPACE_BLOCK, table->id, ref->id)),
                             fault);
    }
    if (!err && check.since_digits != version_state(version)->since_digits)
        err = db_damaged(
            address_text(address_in(&address, SPACE_BATCH, table->id, version_number(version))),
            "miscounts the rows' history");
    block_release(&check.block);
    buffer_release(&check.last_key);
    return err;
}

static int check_view(struct table *table, const char *path)
{
    struct view *view;
    int err = view_open(table, path, &view);

    if (!err) {
        err = view_verify(view);
        view_close(view);
    }
    return err ? error_prefix(err, "%s: ", path) : 0;
}

static int check_batch(struct table *table, const struct batch_facts *facts)
{
    char path[64];
    int err = 0;

    if (facts->plan.bytes) {
        snprintf(path, sizeof path, "batches/%" PRIu64 "/plan.csv", facts->number);
        err = check_view(table, path);
    }
    if (!err && facts->volume.rejects && facts->status != STATUS_APPLIED) {
        snprintf(path, sizeof path, "batches/%" PRIu64 "/rejects.csv", facts->number);
        err = check_view(table, path);
    }
    return err;
}

static int note_use(struct checking *checking, uint64_t source, uint64_t end)
{
    struct source_record record;
    struct address address;

    if (!source)
        return 0;
    int err = source_get(&checking->store->depot, source, &record);
    if (!err && record.size < end)
        err = db_damaged(address_text(address_of(&address, SPACE_SOURCE, source)),
                         "is shorter than a file or a batch needs");
    return err ? err : number_list_add(&checking->uses, source);
}

/* A dropped table has no version, and only counts for the sources that it still uses. */
static int check_batches(struct checking *checking, struct table *table,
                         const struct version *version)
{
    struct address prefix;
    uint64_t last = 0;
    uint64_t number;

    int err = catalog_get_reclaimed(table, &number);
    if (!err)
        err = db_last_number(table->db, address_of(&prefix, SPACE_BATCH, table->id), &last);
    for (; number <= last && !err; number++) {
        struct batch_facts facts;

        err = batch_load_facts(&facts, table->db, table->id, number);
        if (!err)
            err = note_use(checking, facts.cargo.source, facts.cargo.to);
        if (!err && version && number >= version_state(version)->first_batch)
            err = check_batch(table, &facts);
    }
    return err;
}

static int check_files(struct checking *checking, struct table *table)
{
    struct number_list ids = {0};
    struct address address;

    int err = db_list_numbers(table->db, address_of(&address, SPACE_NODE, table->id), &ids);
    for (size_t i = 0; i < ids.count && !err; i++) {
        struct node node;
        struct node named;

        err = node_get(table, ids.items[i], &node);
        if (!err)
            err = note_use(checking, node.facts.source, node.facts.size);
        if (err || table->is_dropped || node.id == FILE_TABLE)
            continue;
        err = node_find(table, node_place(&node), &named);
        if (err == ENOENT || (!err && named.id != node.id))
            err = db_damaged(address_text(address_in(&address, SPACE_NODE, table->id, node.id)),
                             "has no name in its directory");
    }
    number_list_release(&ids);
    return err;
}

static int check_table(struct checking *checking, struct table *table)
{
    static const char *const views[] = {"audit.csv", "rejects.csv", "events.csv", "changes.csv",
                                        "history.csv"};

    if (table->damage)
        return error_restore(table->damage);

    struct version *version = table->is_dropped ? NULL : version_published(table);
    int err = version ? check_rows(version) : 0;
    if (!err)
        err = check_batches(checking, table, version);
    if (!err)
        err = check_files(checking, table);
    for (size_t i = 0; version && i < sizeof views / sizeof *views && !err; i++)
        err = check_view(table, views[i]);
    if (version) {
        checking->totals->tables++;
        checking->totals->rows += version_state(version)->rows.rows;
        checking->totals->batches += version_number(version);
    }
    version_release(version);
    return err;
}

static int check_source(struct checking *checking, struct source_reader *reader, uint64_t source,
                        uint64_t uses)
{
    struct source_record record;
    struct address address;
    struct text bytes;

    int err = source_get(reader->depot, source, &record);
    if (!err && record.users != uses)
        err = db_damaged(address_text(address_of(&address, SPACE_SOURCE, source)),
                         "miscounts the files and batches that use it");
    for (uint64_t offset = 0; !err && offset < record.size; offset += bytes.size) {
        bytes.size = 0;
        err = source_peek(reader, source, offset, &bytes);
        checking->totals->bytes += bytes.size;
    }
    return err;
}

static int check_sources(struct checking *checking)
{
    struct number_list *uses = &checking->uses;
    struct number_list sources = {0};
    struct source_reader reader;
    struct address prefix;
    size_t next = 0;

    number_list_sort(uses);
    source_reader_init(&reader, &checking->store->depot);
    int err =
        db_list_numbers(checking->store->db, address_of_space(&prefix, SPACE_SOURCE), &sources);
    for (size_t i = 0; i < sources.count && !err; i++) {
        size_t first = next;

        while (next < uses->count && uses->items[next] == sources.items[i])
            next++;
        err = check_source(checking, &reader, sources.items[i], next - first);
    }
    source_reader_release(&reader);
    number_list_release(&sources);
    return err;
}

static int check_store(struct checking *checking)
{
    struct store *store = checking->store;

    for (struct table *table = NULL; (table = catalog_next(store, table));) {
        int err = check_table(checking, table);

        if (err) {
            error_prefix(err, "table %s: ", text_show(text_of(table_name(table).string)).string);
            table_release(table);
            return err;
        }
    }

    int err = check_sources(checking);
    return err ? err : db_scan_all(store->db, &(struct address){0}, count_record, checking->totals);
}

int store_check(const char *path, struct check_totals *totals)
{
    struct checking checking = {.totals = totals};

    *totals = (struct check_totals){0};
    int err = store_open(&checking.store, path, &(struct store_options){.observe = true});
    if (err)
        return err;
    err = db_check_pages(checking.store->db);
    if (!err)
        err = check_store(&checking);
    number_list_release(&checking.uses);
    store_close(checking.store);
    return err ? error_prefix(err, "%s: ", text_show(text_of(path)).string) : 0;
}
