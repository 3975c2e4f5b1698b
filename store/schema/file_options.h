/* Refuses options about the form of files that contradict one another, or could have no effect. */
#ifndef SCHEMA_FILE_OPTIONS_H
#define SCHEMA_FILE_OPTIONS_H

#include "schema/parser.h"

/* Call it once the names and the layout are resolved. It also settles what some options imply. */
void file_options_check(struct parser *parser);

#endif
