/*
 * Read your writes, for the deliveries that close does not wait for.
 *
 * The kernel sends RELEASE and lets the closing process run on. A RELEASE that delivers therefore
 * holds a ticket until it is done, and a request that could see its effect waits for the tickets
 * that were taken before it came, in its own table and those that feed it. No others delay it.
 *
 * Both calls must come before the handler steps aside, which is what puts them in order.
 */
#ifndef FS_TICKETS_H
#define FS_TICKETS_H

#include <pthread.h>
#include <sys/queue.h>

#include "store.h"

struct ticket {
    LIST_ENTRY(ticket) link;
    struct table *table;
    uint64_t number;
};

struct tickets {
    pthread_mutex_t lock;
    pthread_cond_t returned;
    LIST_HEAD(, ticket) out;
    uint64_t next_number;
};

void tickets_init(struct tickets *tickets);

/* Steps aside, and returns when the ticket's turn has come. The table must outlive the ticket. */
void tickets_take(struct tickets *tickets, struct ticket *ticket, struct table *table);
void tickets_return(struct tickets *tickets, struct ticket *ticket);

/* Waits for the table's tickets, or for all if it is NULL. Steps aside only if there are any. */
void tickets_wait(struct tickets *tickets, struct table *table);

#endif
