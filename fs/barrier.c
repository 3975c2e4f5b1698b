#include "barrier.h"

#include "base/lock.h"
#include "session.h"

/* The tickets that are waited for: a node's if it is not 0, and otherwise a table's. */
struct subject {
    struct table *table;
    uint64_t node;
};

void tickets_init(struct tickets *tickets)
{
    *tickets = (struct tickets){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .returned = PTHREAD_COND_INITIALIZER,
    };
}

static bool concerns(const struct ticket *ticket, struct subject subject)
{
    if (subject.node)
        return subject.node == ticket->node || subject.node == ticket->other_node;
    return ticket->table && (!subject.table || subject.table == ticket->table ||
                             table_follows(subject.table, ticket->table));
}

/* Called with the lock, as is the next. */
static bool any_before(struct tickets *tickets, struct subject subject, uint64_t number)
{
    for (struct ticket *out = LIST_FIRST(&tickets->out); out; out = LIST_NEXT(out, link)) {
        if (out->number < number && concerns(out, subject))
            return true;
    }
    return false;
}

/* The number of the calling thread's ticket, or else the one that it would get now. */
static uint64_t own_number(struct tickets *tickets)
{
    for (struct ticket *out = LIST_FIRST(&tickets->out); out; out = LIST_NEXT(out, link)) {
        if (pthread_equal(out->holder, pthread_self()))
            return out->number;
    }
    return tickets->next_number;
}

static void wait_for(struct tickets *tickets, struct subject subject)
{
    lock_check_order(RANK_TICKET);
    mutex_lock(&tickets->lock, RANK_TICKET_LIST);
    uint64_t number = own_number(tickets);
    bool must_wait = any_before(tickets, subject, number);
    mutex_unlock(&tickets->lock);
    if (!must_wait)
        return;

    session_step_aside();
    mutex_lock(&tickets->lock, RANK_TICKET_LIST);
    while (any_before(tickets, subject, number))
        pthread_cond_wait(&tickets->returned, &tickets->lock);
    mutex_unlock(&tickets->lock);
}

void tickets_add(struct tickets *tickets, struct ticket *ticket)
{
    mutex_lock(&tickets->lock, RANK_TICKET_LIST);
    ticket->number = tickets->next_number++;
    LIST_INSERT_HEAD(&tickets->out, ticket, link);
    mutex_unlock(&tickets->lock);
}

void tickets_take(struct tickets *tickets, struct ticket *ticket, struct table *table)
{
    *ticket = (struct ticket){.holder = pthread_self(), .table = table};
    tickets_add(tickets, ticket);
    session_step_aside();
    tickets_wait(tickets, table);
}

void tickets_return(struct tickets *tickets, struct ticket *ticket)
{
    mutex_lock(&tickets->lock, RANK_TICKET_LIST);
    LIST_REMOVE(ticket, link);
    pthread_cond_broadcast(&tickets->returned);
    mutex_unlock(&tickets->lock);
}

void tickets_wait(struct tickets *tickets, struct table *table)
{
    wait_for(tickets, (struct subject){.table = table});
}

void tickets_wait_for_node(struct tickets *tickets, uint64_t node)
{
    wait_for(tickets, (struct subject){.node = node});
}

bool tickets_use_node(struct tickets *tickets, uint64_t node)
{
    mutex_lock(&tickets->lock, RANK_TICKET_LIST);
    bool is_used = any_before(tickets, (struct subject){.node = node}, tickets->next_number);
    mutex_unlock(&tickets->lock);
    return is_used;
}
