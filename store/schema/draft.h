/* A definition while it is being built: the memory that it owns, and where its strings came from.
 */
#ifndef SCHEMA_DRAFT_H
#define SCHEMA_DRAFT_H

#include "schema/schema.h"

/* The definition with its strings, which live as long as it does. */
struct draft {
    struct schema schema; /* first, so that schema_destroy finds the rest */
    struct kept_string *strings;
};

struct draft *draft_new(void);

/* A copy of `value` that remembers its origin, a place in the text being parsed; or NULL. */
char *draft_keep(struct draft *draft, struct text value, const char *origin);

/* Of a string from draft_keep. Valid while the text being parsed is. */
const char *draft_origin(const char *kept);

#endif
