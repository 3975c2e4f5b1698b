/*
 * An order-preserving encoding: memcmp sorts encoded values in their type's order. Each value
 * becomes a self-delimiting part, so concatenated parts compare column by column. The empty value
 * is the lowest of every type. Primary keys and sequences are both stored this way, though a key
 * may omit its final terminator: see definition_key_suffix_size.
 */
#ifndef VALUE_KEY_H
#define VALUE_KEY_H

#include "value/value.h"

enum {
    /* The limit on the combined size of a key's values, as text. */
    KEY_TEXT_MAX = 480,
    /* A part is never more than this much longer than the value's stored spelling. */
    KEY_PART_OVERHEAD = 12,
};

/* key_write_part, for a value that is neither text nor empty. */
char *key_write_typed_part(char *at, struct type type, struct slice clean);

/*
 * Writes one part into room that the caller has made: the size of `clean` plus KEY_PART_OVERHEAD,
 * all of which may be overwritten. `clean` is a stored spelling, with no NUL.
 */
static ALWAYS_INLINE char *key_write_part(char *at, struct type type, struct slice clean)
{
    if (type.kind != TYPE_TEXT && clean.size)
        return key_write_typed_part(at, type, clean);
    at = slice_put(at, clean);
    *at = 0;
    return at + 1;
}

/*
 * Takes the first part off `*key` and returns its stored spelling, which lies in the key, in
 * `scratch` or in a constant. A corrupt key gives an arbitrary value, but is safe to read.
 */
struct slice key_take_part(struct slice *key, struct type type, char scratch[static VALUE_MAX]);

#endif
