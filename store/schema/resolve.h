/* Name resolution and the checks that need the whole definition to have been read. */
#ifndef SCHEMA_RESOLVE_H
#define SCHEMA_RESOLVE_H

#include "schema/parser.h"

/* Gives each column one spelling in all clauses, and refuses clauses that contradict each other. */
void resolve_definition(struct parser *parser);

#endif
