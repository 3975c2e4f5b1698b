/*
 * Turns the write buffers that a crash left into files in review/. Only those that were synced or
 * closed are left: see finalize_persist.
 */
#ifndef FILES_RECOVER_H
#define FILES_RECOVER_H

#include "storage/table/catalog.h"

int recover_write_buffers(struct store *store);

#endif
