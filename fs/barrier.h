/*
 * Read your writes, for the work that no process waits for.
 *
 * The kernel sends RELEASE and lets the closing process run on. A RELEASE that delivers therefore
 * holds a ticket until it is done, and a request that could see its effect waits for the tickets
 * that were taken before it came, in its own table and those that feed it. No others delay it.
 * A request whose process was killed holds a ticket too: see waiters.h.
 *
 * Taking and waiting must come before the handler steps aside, which is what puts them in order.
 * A thread that holds a ticket waits only for older ones, so the waits can form no cycle.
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
    struct table *table; /* that it may change, or NULL */
    /* The ids of the nodes that it uses and the kernel may no longer keep for it, or 0. */
    uint64_t node;
    uint64_t other_node;
};

struct barrier {
    pthread_mutex_t lock;
    pthread_cond_t returned;
    LIST_HEAD(, ticket) out;
    uint64_t next_number;
};

void barrier_init(struct barrier *barrier);

/* Steps aside, and returns when the ticket's turn has come. The table must outlive the ticket. */
void barrier_take(struct barrier *barrier, struct ticket *ticket, struct table *table);

/* Numbers a ticket that is otherwise filled in, on behalf of its holder. Never waits. */
void barrier_add(struct barrier *barrier, struct ticket *ticket);

void barrier_return(struct barrier *barrier, struct ticket *ticket);

/* Waits for the table's tickets, or every table's if it is NULL. Steps aside only if it must. */
void barrier_wait(struct barrier *barrier, struct table *table);

/* The same, for the tickets that use a node. */
void barrier_wait_for_node(struct barrier *barrier, uint64_t node);
bool barrier_use_node(struct barrier *barrier, uint64_t node);

#endif
