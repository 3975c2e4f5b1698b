#include "storage/table/table.h"

struct table *table_retain(struct table *table)
{
    atomic_fetch_add(&table->references, 1);
    return table;
}

void table_release(struct table *table)
{
    if (table)
        atomic_fetch_sub(&table->references, 1);
}

uint64_t table_id(const struct table *table)
{
    return table->id;
}

bool table_is_dropped(struct table *table)
{
    return table->is_dropped;
}

struct table_name table_name(struct table *table)
{
    struct table_name name;

    mutex_lock(&table->store->lock, RANK_STORE);
    memcpy(name.string, table->name, sizeof name.string);
    mutex_unlock(&table->store->lock);
    return name;
}

void store_report(struct store *store, struct table *table, const char *doing)
{
    struct buffer message = {0};

    if (!store->options.on_background_error)
        return;
    if (table)
        buffer_printf(&message,
                      "table %s: ", slice_escape(slice_of(table_name(table).string)).string);
    buffer_printf(&message, "%s: %s", doing, error_message());
    store->options.on_background_error(store->options.context,
                                       message.failed ? doing : buffer_string(&message));
    buffer_release(&message);
}
