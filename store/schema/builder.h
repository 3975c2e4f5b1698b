/*
 * A definition while it is being built: the memory that it owns, and where its strings came from.
 */
#ifndef SCHEMA_BUILDER_H
#define SCHEMA_BUILDER_H

#include "schema/schema.h"

/* The definition with its strings, which live as long as it does. */
struct outline {
    struct schema schema; /* first, so that schema_destroy finds the rest */
    struct kept_string *strings;
};

struct outline *outline_new(void);

/* A copy of `value` that remembers its origin, a place in the text being parsed; or NULL. */
char *outline_keep(struct outline *outline, struct text value, const char *origin);

/* Of a string from outline_keep. Valid while the text being parsed is. */
const char *outline_origin(const char *kept);

#endif
