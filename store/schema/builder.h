/* Owns a definition's memory, and records where in the text each of its strings came from. */
#ifndef SCHEMA_BUILDER_H
#define SCHEMA_BUILDER_H

#include "schema/schema.h"

/* The definition with its strings, which live as long as it does. */
struct schema_builder {
    struct schema schema; /* first, so that schema_destroy finds the rest */
    struct kept_string *strings;
};

struct schema_builder *schema_builder_new(void);

/* Copies `value` and records `origin`, its place in the text. Returns NULL if out of memory. */
char *schema_builder_keep(struct schema_builder *builder, struct slice value, const char *origin);

/* Returns the origin of a string from schema_builder_keep. It points into the parsed text. */
const char *schema_builder_origin(const char *kept);

#endif
