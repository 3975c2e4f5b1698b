/* Binds the columns that a definition's expressions read, and those that its SELECT gives. */
#ifndef LOAD_BIND_QUERY_H
#define LOAD_BIND_QUERY_H

#include "load/bind/binder.h"

/* The table's columns must be bound already. EBADMSG if the file lacks an input that it needs. */
int bind_query(struct binder *binder);

#endif
