/* The grammar of expressions, with PostgreSQL's precedence. */
#ifndef SCHEMA_SQL_EXPRESSION_H
#define SCHEMA_SQL_EXPRESSION_H

#include "schema/parser.h"

/* Returns its syntax node. */
uint32_t expression_take(struct parser *parser);

#endif
