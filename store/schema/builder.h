/*
 * A definition while it is being built: the memory that it owns, and where its strings came from.
 */
#ifndef SCHEMA_BUILDER_H
#define SCHEMA_BUILDER_H

#include "schema/schema.h"

/* The definition with its strings, which live as long as it does. */
struct schema_builder {
    struct schema schema; /* first, so that schema_destroy finds the rest */
    struct kept_string *strings;
};

struct schema_builder *schema_builder_new(void);

/* A copy of `value` that remembers its origin, a place in the text being parsed; or NULL. */
char *schema_builder_keep(struct schema_builder *builder, struct slice value, const char *origin);

/* Of a string from schema_builder_keep. Valid while the text being parsed is. */
const char *schema_builder_origin(const char *kept);

#endif
