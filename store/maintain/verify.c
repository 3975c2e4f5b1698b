#include "maintain/verify.h"

#include "base/error.h"
#include "storage/table/plan.h"
#include "storage/table/rejects.h"
#include "view/view.h"

static const char *find_fault(struct row_check *check, const struct block_ref *ref)
{
    const struct version *version = check->version;
    struct csv_stats stats = {0};
    struct entry entry;

    for (bool is_first = true; block_next(&check->block, &entry); is_first = false) {
        if (is_first && !slice_equal(entry.key, ref->first_key))
            return "does not start with the key that the index has";
        if (slice_compare(buffer_slice(&check->last_key), entry.key) >= 0)
            return "has a key out of order";
        if (entry.row.changed_in > entry.batch || entry.batch > version_number(version) ||
            entry.row.fields > version->columns->count)
            return "has a row that the table cannot have";
        buffer_set(&check->last_key, entry.key);
        if (row_is_live(&entry.row)) {
            csv_stats_add(&stats, csv_stats_of_line(entry.row.text.size, entry.row.fields));
            check->changed_in_digits += number_digits(entry.row.changed_in);
        }
    }
    if (check->block.entries.failed || check->block.rows.failed || block_rows(&check->block).size)
        return "is malformed";
    return memcmp(&stats, &ref->stats, sizeof stats) == 0 ? NULL
                                                          : "has other rows than the index counts";
}

int verify_block(struct row_check *check, size_t position)
{
    const struct table *table = check->version->table;
    const struct block_ref *ref = block_index_at(check->version->blocks, position);
    struct kv_key kv_key;

    const int err = block_load(&check->block, table->db, table->id, ref);
    const char *fault = err ? NULL : find_fault(check, ref);
    return fault ? kv_damaged(kv_key_slice(kv_key_in(&kv_key, KEYSPACE_BLOCK, table->id, ref->id)),
                              fault)
                 : err;
}

void row_check_release(struct row_check *check)
{
    block_release(&check->block);
    buffer_release(&check->last_key);
}

int verify_view(struct table *table, const char *path)
{
    struct view *view;
    int err = view_open(table, path, &view);

    if (!err) {
        err = view_verify(view);
        view_close(view);
    }
    return err ? error_prefix(err, "%s: ", path) : 0;
}

static int measure_plan(struct kv *db, uint64_t table, uint64_t batch,
                        const struct definition *definition, uint64_t *bytes)
{
    struct plan_reader reader = {.omits_after = true};
    int err = 0;

    plan_reader_start(&reader, db, table, batch);
    for (bool has_chunk = true; has_chunk && !err;) {
        err = plan_reader_load_after(&reader, buffer_slice(&reader.last_key), &has_chunk);
        for (const struct decision *decision; !err && (decision = plan_reader_next(&reader));)
            *bytes += decision_line_size(decision, definition);
    }
    plan_reader_release(&reader);
    return err;
}

static int measure_rejects(struct kv *db, uint64_t table, const struct batch *batch,
                           uint64_t *bytes)
{
    struct reject_reader reader = {db, table, &batch->meta};
    struct stored_reject reject;
    int err;

    while (!(err = reject_reader_next(&reader, &reject)) && reject.text.size)
        *bytes += batch_lead_size(batch) + reject.text.size;
    reject_reader_release(&reader);
    return err;
}

int verify_plan(struct kv *db, uint64_t table, const struct batch *batch,
                const struct definition *definition)
{
    const struct batch_meta *meta = &batch->meta;
    uint64_t plan_bytes = 0;
    uint64_t reject_bytes = 0;
    struct kv_key kv_key;

    int err = definition ? measure_plan(db, table, meta->number, definition, &plan_bytes) : 0;
    if (!err && plan_bytes != meta->plan.bytes)
        err = kv_damaged(kv_key_slice(kv_key_in(&kv_key, KEYSPACE_PLAN, table, meta->number)),
                         "is missing");
    if (!err)
        err = measure_rejects(db, table, batch, &reject_bytes);
    if (!err && reject_bytes != meta->sizes.rejects)
        err = kv_damaged(kv_key_slice(kv_key_in(&kv_key, KEYSPACE_REJECTS, table, meta->number)),
                         "is missing");
    return err;
}

int verify_source(struct source_reader *reader, uint64_t source, struct source_record *record)
{
    struct slice bytes = {0};

    int err = source_get(reader->kv, source, record);
    for (uint64_t offset = 0; !err && offset < record->size; offset += bytes.size)
        err = source_peek(reader, source, offset, &bytes);
    return err;
}
