/*
 * A key that has uuid columns. It is stored, and so compared, with its uuids in lower case, while
 * its row keeps their first spelling. Both spellings have the same size, and need no quotes.
 */
#ifndef STORAGE_TABLE_UUID_KEY_H
#define STORAGE_TABLE_UUID_KEY_H

#include "storage/table/definition.h"

struct uuid_key {
    const struct type *types;               /* of all the key's parts */
    size_t count;                           /* of its parts up to the last uuid; 0 if it has none */
    size_t columns[SCHEMA_KEY_COLUMNS_MAX]; /* of each part; NAME_UNKNOWN if it is no uuid */
};

/* The definition must outlive it. */
void uuid_key_init(struct uuid_key *uuids, const struct definition *definition,
                   const struct column_set *columns);

/*
 * These work in place. They lowercase a key's uuids, give a key the spelling of its row, and give a
 * row the spelling of a key.
 */
void uuid_key_fold(const struct uuid_key *uuids, char *key, size_t size);
void uuid_key_spell_as_row(const struct uuid_key *uuids, struct slice row, char *key, size_t size);
void uuid_key_spell_row(const struct uuid_key *uuids, struct slice key, struct buffer *row);

#endif
