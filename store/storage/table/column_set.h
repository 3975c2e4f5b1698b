/*
 * A list of columns: a table's, or that of events.csv. Only its maker changes it, before sharing
 * it. As a document it is a number, `next_id`, and then for each column:
 *
 *   numbers  id, type kind, precision, scale, is_declared + 2 * collation, findings, first_batch
 *   text     name
 */
#ifndef STORAGE_TABLE_COLUMN_SET_H
#define STORAGE_TABLE_COLUMN_SET_H

#include <stdatomic.h>

#include "schema/name.h"
#include "storage/block/block.h"
#include "value/collation.h"
#include "value/value.h"

struct column {
    uint64_t id; /* follows the column when others are dropped or moved; never used again */
    struct text name;
    struct type type;
    bool is_declared;
    enum collation collation; /* of a key or sequence column; fixed once the table has held rows */
    unsigned findings;        /* for detect_type */
    uint64_t first_batch;     /* 0 until the batch that brings it has a number */
};

struct layout {
    atomic_size_t references;
    uint64_t next_id;
    struct column *columns;
    size_t count;
    size_t capacity;
    struct name_index names; /* gives positions */
};

/* A layout with the columns of `model`, or with none but its `next_id`. */
int layout_copy(const struct layout *model, struct layout **copy);
int layout_new(const struct layout *model, struct layout **layout);

struct layout *layout_retain(struct layout *layout);
void layout_release(struct layout *layout);

/* Adds a copy at the end. A column with no id gets the next. */
int layout_add(struct layout *layout, struct column column);

/*
 * Sets the position of each of a file's names, adding those that are new. A name matches a column
 * exactly, else loosely if no other name has that column.
 */
int layout_merge(struct layout *layout, const struct text *names, size_t count, size_t *positions);

/* The position of the column with this id, or NAME_UNKNOWN. */
size_t layout_find_id(const struct layout *layout, uint64_t id);

/* Whether rows stored under `old` need only padding to be rows of `layout`. */
bool layout_extends(const struct layout *layout, const struct layout *old);

/* Adds the names as a line of CSV; nothing if there are none. */
void layout_add_header(const struct layout *layout, struct buffer *out);

/* Storing is for a job. Id 0 is the layout with no columns. */
int layout_store(const struct layout *layout, struct db *db, uint64_t table, uint64_t *id);
int layout_load(struct db *db, uint64_t table, uint64_t id, struct layout **layout);

/* Turns rows of one layout into rows of another. Start one as {0}. */
struct projection {
    size_t *origins; /* for each new column, its old position or NAME_UNKNOWN */
    size_t count;
    struct text *fields; /* room for an old row's */
    size_t old_count;
};

/* Columns correspond by id, and with `by_name` also by name and type. */
int projection_init(struct projection *projection, const struct layout *from,
                    const struct layout *to, bool by_name);
void projection_release(struct projection *projection);

/* The row's text then lies in `room`. A row that is not live stays as it is. */
int projection_apply(struct projection *projection, struct row *row, struct buffer *room);

#endif
