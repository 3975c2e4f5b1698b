/* What can only be settled once the whole definition has been read. */
#ifndef SCHEMA_RESOLVE_H
#define SCHEMA_RESOLVE_H

#include "schema/parser.h"

/* Gives each column one spelling in all clauses, and refuses those that contradict each other. */
void resolve_definition(struct parser *parser);

#endif
