#include "command/overdue.h"

#include "storage/table/catalog.h"
#include "storage/table/freshness.h"

static int announce(struct table *table, const struct freshness *freshness)
{
    const struct store_options *options = &table->store->options;
    const struct table_name name = table_name(table);
    const struct clock_text now = clock_format(clock_now());
    const char *values[AUDIT_COLUMNS];
    struct buffer message = {0};

    freshness_explain(freshness, &message);
    for (size_t i = 0; i < AUDIT_COLUMNS; i++) {
        if (strcmp(audit_names[i], "time") == 0)
            values[i] = now.string;
        else if (strcmp(audit_names[i], "status") == 0)
            values[i] = "overdue";
        else
            values[i] = strcmp(audit_names[i], "message") == 0 ? buffer_string(&message) : "";
    }

    const int err = buffer_status(&message);
    if (!err)
        options->on_batch(options->context,
                          &(struct audit_line){name.string, AUDIT_COLUMNS, audit_names, values});
    buffer_release(&message);
    return err;
}

static int put_announced(struct kv *kv, void *context)
{
    struct table *table = context;
    struct table_record record = {0};
    const int err = table_record_get(kv, table, &record);

    record.announced_overdue = table->announced_overdue;
    return err ? err : table_record_put(kv, table, &record);
}

int overdue_check(struct table *table)
{
    struct version *version = version_published(table);
    const struct schema *schema = version_schema(version);
    struct freshness freshness = {0};

    int err = schema && schema->expect_every ? freshness_find(version, &freshness) : 0;
    version_release(version);

    const uint64_t since = freshness.is_overdue ? freshness.since : 0;
    if (err || since == table->announced_overdue)
        return err;
    /* The announcement comes first, so that a full disk cannot hold it back. */
    if (freshness.is_overdue)
        err = announce(table, &freshness);
    if (err)
        return err;
    table->announced_overdue = since;
    return kv_encoding(table->db) == SERIAL_TAGGED ? kv_update(table->db, put_announced, table) : 0;
}
