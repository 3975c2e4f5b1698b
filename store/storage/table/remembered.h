/*
 * What an entry remembers beyond its row. In most tables that is just its encoded sequence. Two
 * kinds of entry have more there, so that plans, restores and undos carry it like any sequence:
 *
 *   byte   REMEMBERED_MARK, which starts no sequence and no key
 *   slice  a head
 *   bytes  cells: a line of CSV with a field for each of the table's columns
 *
 * In a partial table, the head of a live row lists sequences, as slices: the key's highest, that of
 * its last delete, and others. A column's cell is the place in that list, from 1, of the sequence
 * that gave its value, or 0 if none has. An empty cell stands for 1 if the column has a value, and
 * else for 0. A row that needs only empty cells, and has had no delete, has a plain sequence.
 *
 * With `versions`, each key and sequence that a file has given has an entry with no row. Its key is
 * REMEMBERED_MARK, the row's key with its terminator, and the sequence; so versions come after all
 * rows. Its head is one byte, an enum version_kind, and its cells are the values that were given.
 *
 * Where cells hold values, here and in sort rows, an empty one gives no value and CELL_EMPTY gives
 * an empty one.
 */
#ifndef STORAGE_TABLE_REMEMBERED_H
#define STORAGE_TABLE_REMEMBERED_H

#include "storage/table/column_set.h"

#define REMEMBERED_MARK '\xFF'
#define CELL_EMPTY "\xFF"

/* These numbers are stored. */
enum version_kind {
    VERSION_ROW,
    VERSION_DELETE,
    VERSION_ROW_AFTER_DELETE, /* both have had this sequence, so it inherits nothing */
};

struct remembered {
    struct slice head;
    struct slice cells;
};

static inline bool remembered_has_cells(struct slice remembered)
{
    return remembered.size && remembered.data[0] == REMEMBERED_MARK;
}

static inline bool key_is_of_version(struct slice key)
{
    return key.size && key.data[0] == REMEMBERED_MARK;
}

static inline struct slice cell_value(struct slice cell)
{
    return cell.size == 1 && cell.data[0] == CELL_EMPTY[0] ? (struct slice){cell.data, 0} : cell;
}

/* Both parts are empty for a plain sequence. */
struct remembered remembered_unpack(struct slice remembered);

/* Starts `out` afresh. The caller adds the cells. */
void remembered_start(struct buffer *out, struct slice head);

/* The highest sequence that a row's entry remembers. */
struct slice remembered_sequence(struct slice remembered);

/* Moves the cells, if there are any, as a projection moves a row. The result is then in `room`. */
int remembered_project(struct projection *projection, struct slice *remembered,
                       struct buffer *room);

#endif
