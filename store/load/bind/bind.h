/* Makes the binding of a file's header to a table. */
#ifndef LOAD_BIND_BIND_H
#define LOAD_BIND_BIND_H

#include "load/bind/binding.h"

/* Gives EBADMSG if the header does not fit the table. Release the binding even on failure. */
int binding_init(struct binding *binding, const struct header_resolver *resolver,
                 const struct definition *definition, const struct column_set *columns);
/*
 * Moves a binding that was made with an earlier set of columns onto `columns`. Columns added since
 * count as missing from the file. Columns dropped since are still validated, but are not stored.
 * A part may lack the columns that later parts of its batch brought.
 */
int binding_project(struct binding *binding, const struct column_set *columns,
                    const struct projection *projection, bool is_part);
/* The last step: applies the collations. They are chosen here if the table has never held rows. */
void binding_collate(struct binding *binding, const struct definition *definition,
                     bool has_held_rows);
void binding_release(struct binding *binding);

#endif
