/* A list of columns: a table's, or that of events.csv. It must not change once it is shared. */
#ifndef STORAGE_TABLE_COLUMN_SET_H
#define STORAGE_TABLE_COLUMN_SET_H

#include <stdatomic.h>

#include "base/name.h"
#include "storage/block/block.h"
#include "value/collation.h"
#include "value/value.h"

struct column {
    uint64_t id; /* follows the column when others are dropped or moved; never used again */
    struct slice name;
    struct type type;
    bool is_declared;
    enum collation collation; /* of a key or sequence column; fixed once the table has held rows */
    unsigned type_mask;       /* for detect_type */
    uint64_t first_batch;     /* 0 until the batch that brings it has a number */
};

struct column_set {
    atomic_size_t references;
    uint64_t next_id;
    uint64_t hidden_order; /* before the partitioning last changed: see hidden_order.h */
    struct column *items;
    size_t count;
    size_t capacity;
    struct name_index names; /* gives positions */
};

/* Both take the numbers of `model`. The first also copies its columns; the second starts empty. */
int column_set_copy(const struct column_set *model, struct column_set **copy);
int column_set_new(const struct column_set *model, struct column_set **columns);

struct column_set *column_set_retain(struct column_set *columns);
void column_set_release(struct column_set *columns);

/* Appends a copy of `column`. If its id is 0, it gets `next_id`. */
int column_set_add(struct column_set *columns, struct column column);

/*
 * Finds the position of each of a file's column names, adding those that are new. Exact matches
 * come first; a loose match counts only if no other name has taken that column.
 */
int column_set_merge(struct column_set *columns, const struct slice *names, size_t count,
                     size_t *positions);

/* The position of the column with this id, or NAME_UNKNOWN. */
size_t column_set_find_id(const struct column_set *columns, uint64_t id);

/* Whether rows stored under `old` need only padding to be rows of `columns`. */
bool column_set_extends(const struct column_set *columns, const struct column_set *old);

/* Adds the names as a line of CSV; nothing if there are none. */
void column_set_add_header(const struct column_set *columns, struct buffer *out);

/* Store inside an update. Id 0 is the empty column set. */
int column_set_store(const struct column_set *columns, struct kv *kv, uint64_t table, uint64_t *id);
int column_set_load(struct kv *kv, uint64_t table, uint64_t id, struct column_set **columns);

/* Turns rows of one column set into rows of another. Start one as {0}. */
struct projection {
    size_t *origins; /* for each new column, its old position or NAME_UNKNOWN */
    size_t count;
    struct slice *fields; /* scratch for the fields of an old row */
    size_t old_count;
};

/* Columns correspond by id, and with `by_name` also by name and type. */
int projection_init(struct projection *projection, const struct column_set *from,
                    const struct column_set *to, bool by_name);
void projection_release(struct projection *projection);

/* The row's text then points into `room`. A row that is not live stays as it is. */
int projection_apply(struct projection *projection, struct row *row, struct buffer *room);

#endif
