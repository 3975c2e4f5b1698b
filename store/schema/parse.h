/* Parses the text of schema.sql into a definition. */
#ifndef SCHEMA_PARSE_H
#define SCHEMA_PARSE_H

#include "schema/schema.h"

/* A bad definition gives EBADMSG and a message that starts "line L, column C: ". */
int schema_parse(struct schema **schema, struct slice text);

#endif
