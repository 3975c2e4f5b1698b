#include "barrier.h"

#include "base/lock.h"
#include "session.h"

/* The tickets that are waited for: a node's if it is not 0, and otherwise a table's. */
struct subject {
    struct table *table;
    uint64_t node;
};

static bool concerns(const struct ticket *ticket, struct subject subject)
{
    if (subject.node)
        return subject.node == ticket->node || subject.node == ticket->other_node;
    return ticket->table && (!subject.table || subject.table == ticket->table ||
                             table_follows(subject.table, ticket->table));
}

/* The caller holds the barrier's lock, as for own_number. */
static bool any_before(struct barrier *barrier, struct subject subject, uint64_t number)
{
    for (struct ticket *out = LIST_FIRST(&barrier->out); out; out = LIST_NEXT(out, link)) {
        if (out->number < number && concerns(out, subject))
            return true;
    }
    return false;
}

/* The number of the calling thread's ticket, or else the one that it would get now. */
static uint64_t own_number(struct barrier *barrier)
{
    for (struct ticket *out = LIST_FIRST(&barrier->out); out; out = LIST_NEXT(out, link)) {
        if (pthread_equal(out->holder, pthread_self()))
            return out->number;
    }
    return barrier->next_number;
}

static void wait_for(struct barrier *barrier, struct subject subject)
{
    lock_check_order(RANK_BARRIER);
    mutex_lock(&barrier->lock, RANK_BARRIER_LIST);
    uint64_t number = own_number(barrier);
    bool must_wait = any_before(barrier, subject, number);
    mutex_unlock(&barrier->lock);
    if (!must_wait)
        return;

    session_yield_leader();
    mutex_lock(&barrier->lock, RANK_BARRIER_LIST);
    while (any_before(barrier, subject, number))
        pthread_cond_wait(&barrier->returned, &barrier->lock);
    mutex_unlock(&barrier->lock);
}

void barrier_add(struct barrier *barrier, struct ticket *ticket)
{
    mutex_lock(&barrier->lock, RANK_BARRIER_LIST);
    ticket->number = barrier->next_number++;
    LIST_INSERT_HEAD(&barrier->out, ticket, link);
    mutex_unlock(&barrier->lock);
}

void barrier_take(struct barrier *barrier, struct ticket *ticket, struct table *table)
{
    *ticket = (struct ticket){.holder = pthread_self(), .table = table};
    barrier_add(barrier, ticket);
    session_yield_leader();
    barrier_wait(barrier, table);
}

void barrier_return(struct barrier *barrier, struct ticket *ticket)
{
    mutex_lock(&barrier->lock, RANK_BARRIER_LIST);
    LIST_REMOVE(ticket, link);
    pthread_cond_broadcast(&barrier->returned);
    mutex_unlock(&barrier->lock);
}

void barrier_wait(struct barrier *barrier, struct table *table)
{
    wait_for(barrier, (struct subject){.table = table});
}

void barrier_wait_for_node(struct barrier *barrier, uint64_t node)
{
    wait_for(barrier, (struct subject){.node = node});
}

bool barrier_node_is_in_use(struct barrier *barrier, uint64_t node)
{
    mutex_lock(&barrier->lock, RANK_BARRIER_LIST);
    bool is_used = any_before(barrier, (struct subject){.node = node}, barrier->next_number);
    mutex_unlock(&barrier->lock);
    return is_used;
}
