#include "load/bind/original.h"

#include "storage/table/lineage.h"

int original_load(struct original *original, struct kv *kv, const struct version *now,
                  const struct batch_meta *delivery)
{
    const struct table *table = now->table;
    struct batch_meta before;

    original->number = batch_original(delivery);
    original->latest = delivery->number;

    /* Formats 1 and 2 may have delivered it again under a later definition, and read it otherwise.
     */
    struct batch_meta first = *delivery;
    int err = batch_read_as(delivery) == original->number
                  ? 0
                  : batch_load_meta(&first, kv, table->id, original->number);
    original->reading = first.reading;
    if (!err)
        err = batch_load_meta(&before, kv, table->id, original->number - 1);
    if (err)
        return err;
    if (before.state.definition == version_state(now)->definition)
        original->definition = definition_retain(now->definition);
    else
        err = definition_load(kv, table->id, before.state.definition, &original->definition);
    if (!err)
        err = column_set_load(kv, table->id, before.state.columns, &original->columns);
    return err ? err : lineage_trace(kv, now, original->number, &original->to_now);
}

void original_release(struct original *original)
{
    definition_release(original->definition);
    column_set_release(original->columns);
    projection_release(&original->to_now);
}
