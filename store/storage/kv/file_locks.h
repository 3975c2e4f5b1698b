/*
 * How processes share data.mdb: by locks on its bytes, which stand for numbers and guard no data.
 *
 *   byte 0  The one process that writes has it exclusively. Readers that need the file to stay
 *           unchanged share it.
 *   byte N  Shared by observers (checks, backups ...) that read transaction N or later ones beside
 *           a writer. The writer reuses no page of those transactions.
 *
 * LMDB's own way, a table of readers that all processes map from lock.mdb, is not used. Writing to
 * that map raises SIGBUS on a full disk, it tells processes apart by a pid that two containers may
 * share, a read-only bind mount silently turns it off, and LMDB 0.9.27 to 0.9.31 destroy its
 * mutexes in one process while another is opening it. File locks have none of these faults.
 *
 * An observer locks its byte before it begins transaction N, and so before N + 1 is committed.
 * LMDB by itself keeps the pages of N while it writes N + 1, and the writer looks for locks before
 * it begins N + 2.
 *
 * Each `fd` here is a descriptor of data.mdb, and its locks last until it is closed.
 */
#ifndef STORAGE_KV_FILE_LOCKS_H
#define STORAGE_KV_FILE_LOCKS_H

#include <stdbool.h>
#include <stddef.h>

/* Locks byte 0, or gives EBUSY. */
int locks_take_file(int fd, bool is_writer);

/* Whether another process is the writer. */
bool locks_has_writer(int fd);

/* Keeps `transaction`, and all later ones, readable. */
int locks_observe(int fd, size_t transaction);

/* The oldest transaction that an observer needs, or SIZE_MAX if there is no observer. */
int locks_find_oldest(int fd, size_t *transaction);

/*
 * Earlier releases use lock.mdb, and one may still be running after an upgrade. If so, an observer
 * can join it there and `joins` is set; any other process gets EBUSY.
 */
int locks_check_earlier_release(int directory, int fd, bool is_observer, bool *joins);

#endif
