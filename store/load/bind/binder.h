/* The working state of binding_init: which field has each name that the table knows. */
#ifndef LOAD_BIND_BINDER_H
#define LOAD_BIND_BINDER_H

#include "load/bind/binding.h"

struct binder {
    struct binding *binding;
    const struct header_resolver *resolver;
    const struct dialect *header;
    size_t *name_fields;  /* for each known name, the field that has it, or NO_FIELD */
    size_t *name_columns; /* for each known name, its bound column, or NO_FIELD */
    size_t *field_names;  /* for each field, its known name, or NAME_UNKNOWN */
};

/* Fills `name_fields` and `field_names`. EBADMSG if the header gives a column twice. */
int binder_match(struct binder *binder);

/*
 * The field that supplies a known name: the one mapped to it, or else the one with that name. There
 * is no fallback if the name is itself mapped elsewhere, as when two names are swapped.
 */
size_t binder_find_supplier(const struct binder *binder, size_t known);

/* Returns the column's index. */
size_t binder_add(struct binder *binder, struct bound_column column);

/* Finds the bound column for a name in the definition, adding one if it is not a table column. */
size_t binder_bind_name(struct binder *binder, const char *name);

/* Adds a column that is only read: see `is_input`. */
size_t binder_add_input(struct binder *binder, const char *name);

#endif
