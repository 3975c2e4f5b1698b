/* Parses the options in WITH (...). */
#ifndef SCHEMA_OPTION_H
#define SCHEMA_OPTION_H

#include "schema/parser.h"

/* Takes what follows WITH. */
void option_take_list(struct parser *parser);

bool option_exists(struct slice name);

/* Whether `name` is an option, or close enough to be a misspelling of one. */
bool option_is_meant(struct slice name);

/* Where an option is given in the text; NULL if it is not. */
const char *option_origin(const struct parser *parser, const char *name);

#endif
