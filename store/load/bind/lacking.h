/* Explains why a file seems to lack a column that it must have. */
#ifndef LOAD_BIND_LACKING_H
#define LOAD_BIND_LACKING_H

#include "load/bind/header_resolver.h"

/* Returns EBADMSG. `role` is "key" or "sequence". */
int refuse_lacking(const struct header_resolver *resolver, const char *role, struct slice column);

#endif
