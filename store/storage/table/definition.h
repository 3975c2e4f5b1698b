/*
 * A parsed schema.sql, shared by every version that it governs. Its metadata blob is the struct
 * schema, with every default filled in, so no later parser can give it another meaning. In formats
 * 1 and 2 it is only the text, which is parsed again.
 */
#ifndef STORAGE_TABLE_DEFINITION_H
#define STORAGE_TABLE_DEFINITION_H

#include <stdatomic.h>

#include "schema/schema.h"
#include "storage/kv/kv.h"
#include "storage/table/column_set.h"

struct definition {
    atomic_size_t references;
    struct schema *schema; /* it points into `packed` */
    struct buffer packed;
    struct type key_types[SCHEMA_KEY_COLUMNS_MAX];
    bool key_is_text; /* the encoded key is just the text of its one column */
    struct fix_definition *for_fixes;
};

int definition_parse(const struct kv *kv, struct slice text, struct definition **parsed);

/* Call it inside an update. */
int definition_store(const struct definition *definition, struct kv *kv, uint64_t table,
                     uint64_t *id);

/* Id 0 gives NULL: the table has no definition. ENOTSUP if this machine cannot parse its text. */
int definition_load(struct kv *kv, uint64_t table, uint64_t id, struct definition **definition);

/* These three take NULL too. */
struct definition *definition_retain(struct definition *definition);
void definition_release(struct definition *definition);
const struct schema *definition_schema(const struct definition *definition);

/*
 * The definition under which a file is read: this one, or for a fix one with the same rules for
 * rows, but for plain CSV and upserts. That lasts as long as this one, and has no references.
 */
const struct definition *definition_for(const struct definition *definition, bool is_fix);

/* The declared column of exactly this name, or NULL. */
const struct declared_column *definition_column(const struct definition *definition,
                                                const char *name);

/* Sets the collations of the key and sequence columns. Only for a table that has not held rows. */
void definition_collate(const struct definition *definition, struct column_set *columns);

/*
 * How many bytes are left off the end of an encoded key (see value/key.h). A key of one text column
 * omits its terminator, unless the store was made in format 1, so a block can store it as a prefix
 * of the row's text.
 */
static inline size_t definition_key_suffix_size(const struct definition *definition)
{
    return definition->key_is_text;
}

/* Adds the key columns' names, or a key's values, as CSV with a comma after each. */
void definition_add_key_names(const struct definition *definition, struct buffer *out);
void definition_add_key(const struct definition *definition, struct slice key, struct buffer *out);

/* How many bytes definition_add_key adds. */
size_t definition_key_size(const struct definition *definition, struct slice key);

/* For the key of a version (see remembered.h): that of its row, and the sequence after it. */
struct slice definition_split_version_key(const struct definition *definition, struct slice key,
                                          struct slice *sequence);

#endif
