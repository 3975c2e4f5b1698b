/* The type names of other databases, and which of ours each one is. */
#ifndef SCHEMA_SQL_TYPE_H
#define SCHEMA_SQL_TYPE_H

#include "schema/parser.h"

/* Takes a type. One with no exact equivalent here becomes text, and is noted as not enforced. */
struct type sql_type_take(struct parser *parser, const char *column, enum collation *collation);

/* Passes over the type of a cast. */
void sql_type_skip(struct parser *parser);

#endif
