/* Replaces the spools of delivered files by compressed copies, at a quiet moment. */
#ifndef CARE_PACK_H
#define CARE_PACK_H

#include "db/catalog.h"

/* With `gives_way` it pauses for large loads, though not for ever. */
int pack_all(struct store *store, bool gives_way);

#endif
