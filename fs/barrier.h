/*
 * A read-your-writes barrier, for work that no process waits for.
 *
 * The kernel sends RELEASE and lets the closing process run on. A RELEASE that delivers therefore
 * holds a numbered ticket until it is done. A request that could see its effect waits for the
 * earlier tickets of its own table and of the tables that it follows, and for no others. A request
 * whose process was killed holds a ticket too: see waiters.h.
 *
 * A handler must take a ticket or start to wait before it yields leadership (see session.h), since
 * that is what keeps tickets in the kernel's order. A thread that holds a ticket waits only for
 * older ones, so the waits cannot form a cycle.
 */
#ifndef FS_BARRIER_H
#define FS_BARRIER_H

#include <pthread.h>
#include <sys/queue.h>

#include "api/store.h"

struct ticket {
    LIST_ENTRY(ticket) link;
    uint64_t number;
    pthread_t holder;
    struct table *table; /* the table that its holder may change, or NULL */
    /* The ids of nodes that its holder uses and the kernel may already have forgotten, or 0. */
    uint64_t node;
    uint64_t other_node;
};

/* Start one as {0}. */
struct barrier {
    pthread_mutex_t lock;
    pthread_cond_t returned;
    LIST_HEAD(, ticket) out;
    uint64_t next_number;
};

/*
 * Takes a ticket, yields leadership, and waits for the earlier tickets that concern the table. The
 * table must outlive the ticket.
 */
void barrier_take(struct barrier *barrier, struct ticket *ticket, struct table *table);

/* Numbers a ticket that is otherwise filled in, on behalf of its holder. Never waits. */
void barrier_add(struct barrier *barrier, struct ticket *ticket);

void barrier_return(struct barrier *barrier, struct ticket *ticket);

/* Waits for the table's tickets, or all tables' if NULL. Yields leadership only if it must wait. */
void barrier_wait(struct barrier *barrier, struct table *table);

/* The same, for the tickets that use a node. barrier_node_is_in_use only tells whether there are
 * any. */
void barrier_wait_for_node(struct barrier *barrier, uint64_t node);
bool barrier_node_is_in_use(struct barrier *barrier, uint64_t node);

#endif
