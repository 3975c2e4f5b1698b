/* A change of schema.sql. */
#ifndef COMMAND_DEFINE_H
#define COMMAND_DEFINE_H

#include "load/delivery.h"

struct defining {
    struct table *table;
    struct caller caller;
    struct content content;
    struct written_file file; /* schema.sql; or a file that is renamed to it, and then goes */
    struct write_buffer *write_buffer; /* whose record goes with the batch, if it has one */
    const char *tainted;               /* why it is to fail, if it is */
};

/*
 * A definition that is refused gives EBADMSG, and a failed batch. The same text again is no batch.
 */
int command_define(struct defining *defining);

/* Whether a definition names a column, in any clause but DELETE WHEN. */
bool schema_names_column(const struct schema *schema, struct slice name);

#endif
