/* What a field means under a definition, before any type is applied. */
#ifndef LOAD_CLEAN_FIELD_H
#define LOAD_CLEAN_FIELD_H

#include "format/reader.h"
#include "schema/schema.h"

static ALWAYS_INLINE bool field_is_null_word(const struct schema *schema, struct slice trimmed)
{
    for (size_t i = 0; i < schema->null_words.count; i++)
        if (slice_equal(trimmed, slice_of(schema->null_words.items[i])))
            return true;
    return false;
}

/* `words` are a column's own, as in struct declared_column. */
static inline bool field_is_own_null_word(const char *words, struct slice trimmed)
{
    for (struct slice rest = slice_of(words ? words : ""); rest.size;)
        if (slice_equal(trimmed, slice_take_item(&rest, '\n')))
            return true;
    return false;
}

/* For typed, key, sequence and delete columns, where NULL and \N also mean empty. */
static inline bool field_is_strictly_null(const struct schema *schema, struct slice trimmed)
{
    return value_is_null_text(trimmed) || field_is_null_word(schema, trimmed);
}

/* A quick test that a field is not empty, NULL or \N and needs no trimming. False means unsure. */
static ALWAYS_INLINE bool field_is_trimmed(struct slice field)
{
    return field.size && (unsigned char)field.data[field.size - 1] > ' ' &&
           (unsigned char)field.data[0] > ' ' && field.data[0] != 'N' && field.data[0] != '\\';
}

/* Whether the file itself says that the field is a number or a date. */
static inline bool field_is_typed(const struct record_batch *batch, size_t field, size_t row)
{
    return batch->typed && field < batch->width && (batch->typed[field] >> row & 1);
}

#endif
