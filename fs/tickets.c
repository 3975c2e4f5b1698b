#include "tickets.h"

#include "base/lock.h"
#include "session.h"

void tickets_init(struct tickets *tickets)
{
    *tickets = (struct tickets){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .returned = PTHREAD_COND_INITIALIZER,
    };
}

static bool concerns(const struct ticket *ticket, struct table *table)
{
    return !table || table == ticket->table || table_follows(table, ticket->table);
}

static bool any_before(struct tickets *tickets, struct table *table, uint64_t number)
{
    for (struct ticket *out = LIST_FIRST(&tickets->out); out; out = LIST_NEXT(out, link)) {
        if (out->number < number && concerns(out, table))
            return true;
    }
    return false;
}

/* Called with the lock. */
static void wait_for_those_before(struct tickets *tickets, struct table *table, uint64_t number)
{
    while (any_before(tickets, table, number)) {
        session_step_aside();
        pthread_cond_wait(&tickets->returned, &tickets->lock);
    }
}

void tickets_take(struct tickets *tickets, struct ticket *ticket, struct table *table)
{
    mutex_lock(&tickets->lock, RANK_TICKET_LIST);
    *ticket = (struct ticket){.table = table, .number = tickets->next_number++};
    LIST_INSERT_HEAD(&tickets->out, ticket, link);
    wait_for_those_before(tickets, table, ticket->number);
    mutex_unlock(&tickets->lock);
    session_step_aside();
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
    mutex_lock(&tickets->lock, RANK_TICKET_LIST);
    wait_for_those_before(tickets, table, tickets->next_number);
    mutex_unlock(&tickets->lock);
}
