/* Copies the files of a store that never change: its segments and blob files. */
#ifndef MAINTAIN_FILE_COPY_H
#define MAINTAIN_FILE_COPY_H

#include <stdbool.h>
#include <stdint.h>

/* A copy gets its original's mtime. So one of the same size and mtime has the same bytes. */
bool file_copy_is_current(int from, int to, const char *name);

/* The copy is synced, and has its name only once it is whole. Adds its size to `*bytes`. */
int file_copy(int from, int to, const char *name, uint64_t *bytes);

#endif
