#include "storage/table/freshness.h"

#include <errno.h>

#include "base/phrase.h"

/* Looks at the batches after `floor`. If none is a new delivery, `*time` is left as it is. */
static int find_last_delivery(const struct version *version, uint64_t floor, uint64_t *time)
{
    const struct table *table = version->table;

    for (uint64_t number = version_number(version); number > floor; number--) {
        struct batch_meta meta;
        const int err = batch_load_meta(&meta, table->db, table->id, number);

        if (err)
            return err;
        if (batch_is_applied_delivery(&meta) && !meta.original) {
            *time = meta.time;
            break;
        }
    }
    return 0;
}

/* An old definition that this machine cannot parse is taken not to have the option. */
static int definition_has_option(const struct table *table, uint64_t id, bool *has_option)
{
    struct definition *definition = NULL;
    const int err = definition_load(table->db, table->id, id, &definition);

    *has_option = !err && definition && definition->schema->expect_every;
    definition_release(definition);
    return err == ENOTSUP ? 0 : err;
}

/* Finds the time since which every definition has had expect_every, as the version's own has. */
static int find_option_set(const struct version *version, uint64_t *time)
{
    const struct table *table = version->table;
    uint64_t definition = version_state(version)->definition;
    bool has_option = true;
    int err = 0;

    for (uint64_t number = version_number(version); number && has_option && !err; number--) {
        struct batch_meta meta;

        err = batch_load_meta(&meta, table->db, table->id, number);
        if (!err && meta.state.definition != definition) {
            definition = meta.state.definition;
            err = definition_has_option(table, definition, &has_option);
        }
        if (!err && has_option)
            *time = meta.time;
    }
    return err;
}

static int find_times(const struct version *version, bool has_option, struct delivery_times *times)
{
    struct table *table = version->table;
    const uint64_t number = version_number(version);

    mutex_lock(&table->lock, RANK_VERSIONS);
    *times = table->delivery_times;
    mutex_unlock(&table->lock);
    if (times->batch == number)
        return 0;
    if (times->batch > number)
        *times = (struct delivery_times){0};

    int err = find_last_delivery(version, times->batch, &times->last_delivery);
    if (!err && has_option && !times->last_delivery)
        err = find_option_set(version, &times->option_set);
    times->batch = number;

    mutex_lock(&table->lock, RANK_VERSIONS);
    if (!err && number > table->delivery_times.batch)
        table->delivery_times = *times;
    mutex_unlock(&table->lock);
    return err;
}

int freshness_find(const struct version *version, struct freshness *freshness)
{
    const struct schema *schema = version_schema(version);
    const uint64_t expect_every = schema ? schema->expect_every : 0;
    struct delivery_times times;
    const int err = find_times(version, expect_every != 0, &times);

    *freshness = (struct freshness){times.last_delivery, expect_every};
    if (!err && expect_every) {
        freshness->since = times.last_delivery ? times.last_delivery : times.option_set;
        freshness->is_overdue = clock_now() >= freshness->since + expect_every;
    }
    return err;
}

void freshness_explain(const struct freshness *freshness, struct buffer *out)
{
    buffer_printf(out, "no delivery has been applied since %s%s, and one is expected within %s",
                  freshness->last_delivery ? "" : "expect_every was set at ",
                  clock_format(freshness->since).string,
                  phrase_duration(freshness->expect_every / CLOCK_SECOND).string);
}
