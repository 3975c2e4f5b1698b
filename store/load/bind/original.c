#include "load/bind/original.h"

#include "storage/table/lineage.h"

int original_load(struct original *original, const struct version *now,
                  const struct batch_facts *delivery)
{
    const struct table *table = now->table;
    struct batch_facts before;

    original->number = batch_original(delivery);
    original->latest = delivery->number;

    int err = batch_load_facts(&before, table->db, table->id, original->number - 1);
    if (err)
        return err;
    if (before.state.definition == version_state(now)->definition)
        original->definition = definition_retain(now->definition);
    else
        err = definition_load(table->db, table->id, before.state.definition, &original->definition);
    if (!err)
        err = layout_load(table->db, table->id, before.state.layout, &original->layout);
    return err ? err : lineage_trace(now, original->number, &original->to_now);
}

void original_release(struct original *original)
{
    definition_release(original->definition);
    layout_release(original->layout);
    projection_release(&original->to_now);
}
