#include "load/bind/original.h"

#include "storage/table/lineage.h"

int original_load(struct original *original, struct kv *kv, const struct version *now,
                  const struct batch_meta *delivery)
{
    const struct table *table = now->table;
    struct batch_meta before;

    original->number = batch_original(delivery);
    original->read_as = batch_read_as(delivery);
    original->latest = delivery->number;
    original->reading = delivery->reading;

    int err = batch_load_meta(&before, kv, table->id, original->read_as - 1);
    if (err)
        return err;
    if (before.state.definition == version_state(now)->definition)
        original->definition = definition_retain(now->definition);
    else
        err = definition_load(kv, table->id, before.state.definition, &original->definition);
    if (!err)
        err = column_set_load(kv, table->id, before.state.columns, &original->columns);
    return err ? err : lineage_trace(kv, now, original->read_as, &original->to_now);
}

void original_release(struct original *original)
{
    definition_release(original->definition);
    column_set_release(original->columns);
    projection_release(&original->to_now);
}
