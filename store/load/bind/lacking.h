/* Explains why a file seems to lack a column that it must have. */
#ifndef LOAD_BIND_LACKING_H
#define LOAD_BIND_LACKING_H

#include "load/bind/header_resolver.h"

/* Returns EBADMSG. `role` is "key" or "sequence". */
int refuse_lacking(const struct header_resolver *resolver, const char *role, struct slice column);

/* Likewise for a column that is needed to compute `computed`; or by WHERE, if that is empty. */
int refuse_lacking_input(const struct header_resolver *resolver, struct slice input,
                         struct slice computed);

/*
 * Adds a name to a list for a message, unless the list is long already. If there is a header, it
 * also adds any field that the name may be a misspelling of.
 */
void lacking_list_name(struct buffer *list, const struct dialect *header, struct slice name);

#endif
