/* Turns the clauses' syntax trees into the definition's program, and refuses contradictions. */
#ifndef SCHEMA_SQL_RESOLVE_H
#define SCHEMA_SQL_RESOLVE_H

#include "schema/parser.h"

/* Call it once the columns are declared, and SELECT's names are spelled as the other clauses spell
 * them. */
void query_resolve(struct parser *parser);

#endif
