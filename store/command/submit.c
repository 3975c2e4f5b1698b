#include "command/submit.h"

#include "command/follow.h"
#include "command/undo.h"
#include "storage/table/catalog.h"
#include "storage/table/version.h"

/* A table that `IN` asks may be a follower, which has yet to take its leader's latest file. */
static void catch_up_lookups(struct table *table)
{
    struct version *version = version_published(table);
    const struct schema *schema = version_schema(version);

    for (size_t i = 0; schema && i < schema->query.lookup_count; i++) {
        struct table *other;

        if (table_find(table->store, schema->query.lookups[i].table, &other) == 0) {
            follow_catch_up(other);
            table_release(other);
        }
    }
    version_release(version);
}

static int catch_up(struct table *table)
{
    catch_up_lookups(table);
    follow_catch_up(table);
    follow_feed_askers(table);
    return undo_resume(table);
}

int submit_delivery(struct delivery *delivery)
{
    delivery->catch_up = catch_up;
    return delivery_run(delivery);
}
