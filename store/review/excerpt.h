/* Shortens values for a person to read, keeping the place where two of them differ. */
#ifndef REVIEW_EXCERPT_H
#define REVIEW_EXCERPT_H

#include "base/buffer.h"

/* Adds a field's value, or "..." and the part of it where it first differs from `other`. */
void excerpt_add(struct buffer *out, struct slice field, struct slice other, size_t limit);

/* Adds `old -> new`, with "(empty)" for no value. Both are fields of CSV. */
void excerpt_add_change(struct buffer *out, struct slice old, struct slice new, size_t limit);

#endif
