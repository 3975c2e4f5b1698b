/*
 * Syncs a growing file on a background thread, so that the final sync has little left to wait for.
 * This alone guarantees no durability: the caller must still make that final sync.
 */
#ifndef BASE_ASYNC_SYNC_H
#define BASE_ASYNC_SYNC_H

struct async_sync;

/*
 * Requests a sync of `fd`, first starting the thread if `*async_sync` is NULL. A failure to start
 * is ignored. The descriptor must stay open until async_sync_end.
 */
void async_sync_wake(struct async_sync **async_sync, int fd);

/*
 * Stops the thread, if any, and sets `*async_sync` to NULL. Returns the error of a background sync
 * that failed, because a later fsync would not report it again.
 */
int async_sync_end(struct async_sync **async_sync);

#endif
