/* Validates a new schema.sql, and commits it as the table's definition. */
#ifndef COMMAND_DEFINE_H
#define COMMAND_DEFINE_H

#include "load/delivery.h"

struct define_request {
    struct table *table;
    struct caller caller;
    struct content content;
    struct written_file file;          /* schema.sql, or a file that is being renamed to it */
    struct write_buffer *write_buffer; /* its recovery record, if any, is deleted */
    const char *tainted;               /* if set, why the change must fail */
};

/* A refused definition gives EBADMSG and records a failed batch. Unchanged text adds no batch. */
int command_define(struct define_request *request);

/* Whether a definition names a column, in any clause but DELETE WHEN. */
bool schema_names_column(const struct schema *schema, struct slice name);

#endif
