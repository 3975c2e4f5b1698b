/* Checks that the options which say how rows are merged make sense together. */
#ifndef SCHEMA_MERGE_OPTIONS_H
#define SCHEMA_MERGE_OPTIONS_H

#include "schema/parser.h"

/* The names and the expressions must be resolved. */
void merge_options_resolve(struct parser *parser);

#endif
