/*
 * Syncs a file on another thread while it grows, so that the disk's own cache is emptied meanwhile
 * and the last sync has little to wait for. It promises nothing: that sync is still needed.
 */
#ifndef BASE_ASYNC_SYNC_H
#define BASE_ASYNC_SYNC_H

struct async_sync;

/*
 * Asks for a sync. If `*flusher` is NULL it starts one, where it can; the descriptor must outlive
 * that.
 */
void async_sync_wake(struct async_sync **async_sync, int fd);

/*
 * Ends it, if there is one. Gives the error of any sync that failed, which no later sync would
 * repeat.
 */
int async_sync_end(struct async_sync **async_sync);

#endif
