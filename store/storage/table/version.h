/*
 * A version is a table as one batch left it. It never changes, and while anyone holds it, the
 * blocks, plans and sources that it shows are kept.
 *
 * Readers get the published version, which is durable. A batch starts from the working version,
 * which is newer while earlier batches of the same group commit are not durable yet.
 */
#ifndef STORAGE_TABLE_VERSION_H
#define STORAGE_TABLE_VERSION_H

#include "storage/block/block_index.h"
#include "storage/table/batch.h"
#include "storage/table/column_set.h"
#include "storage/table/definition.h"
#include "storage/table/table.h"

struct version {
    struct kv_hook hook; /* must be first: the callback casts the hook to its version */
    struct table *table;
    struct batch batch;
    struct definition *definition; /* NULL until the table has one */
    struct column_set *columns;
    struct column_set *event_columns;
    struct block_index *blocks; /* NULL until the table has held a row */

    /* Under the table's lock. */
    size_t references;
    size_t references_for_rows; /* how many of them will read no plan or source */
    struct version *next;
};

static inline uint64_t version_number(const struct version *version)
{
    return version->batch.meta.number;
}

static inline const struct table_state *version_state(const struct version *version)
{
    return &version->batch.meta.state;
}

static inline const struct schema *version_schema(const struct version *version)
{
    return definition_schema(version->definition);
}

static inline const struct schema *version_schema_for(const struct version *version, bool is_fix)
{
    return definition_schema(definition_for(version->definition, is_fix));
}

/* The id of the table that this one follows, or 0. */
uint64_t version_leader(const struct version *version);

/* Loads a table's version from its newest batch. Unloading drops the table's own references. */
int version_load(struct kv *kv, struct table *table);
void version_unload(struct table *table);

/* These three return a reference, which the caller must release. */
struct version *version_published(struct table *table);
struct version *version_working(struct table *table);
struct version *version_retain(struct version *version);
void version_release(struct version *version);

/* Says that one reference needs only the blocks. Take that back before releasing it. */
void version_keep_only_rows(struct version *version, bool keeps_only_rows);

/* Whether anyone but the table itself has a reference to one of its versions. */
bool version_any_in_use(struct table *table);

/*
 * The last step of an update that has stored batch `number`: makes it the working version now, and
 * the published one once durable. `parts` supplies its definition, column sets and block index.
 */
int version_install(struct kv *kv, struct table *table, uint64_t number,
                    const struct version *parts);

/* Makes a version that has no batch record, and that only the caller can reach. */
int version_make_unstored(struct table *table, const struct batch_meta *meta,
                          const struct version *parts, struct version **made);

/*
 * What the garbage collector must keep for the versions in use: the blocks that `batch` replaced
 * whose ids are below version_blocks_kept, and the plans and sources from version_first_kept on.
 */
uint64_t version_blocks_kept(struct table *table, uint64_t batch);
uint64_t version_first_kept(struct table *table);

#endif
