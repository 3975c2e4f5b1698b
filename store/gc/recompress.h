/* Replaces the blob files of delivered files by compressed copies, at a quiet moment. */
#ifndef GC_RECOMPRESS_H
#define GC_RECOMPRESS_H

#include "storage/table/catalog.h"

/* With `gives_way` it pauses while large loads run, but only during its first minute. */
int recompress_all(struct store *store, bool gives_way);

#endif
