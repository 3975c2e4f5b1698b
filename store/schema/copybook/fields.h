/* Turns a copybook's entries into the fields of a record: their names, places and usages. */
#ifndef SCHEMA_COPYBOOK_FIELDS_H
#define SCHEMA_COPYBOOK_FIELDS_H

#include "schema/parser.h"

/* Fills the layout from `parser->copybook`. `is_mainframe` says that native binary is big-endian.
 */
void copybook_add_fields(struct parser *parser, bool is_mainframe);

#endif
