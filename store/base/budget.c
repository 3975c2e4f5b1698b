#include "base/budget.h"

#include "base/slice.h"

enum {
    MIB = 1 << 20,
    BUFFERS_FOR_A_THREAD = 3, /* its own, what it commits, and LMDB's copy of that */
    THREADS_MIN = 4,
};

void budget_init(struct budget *budget, size_t total)
{
    size_t for_buffers = max(total / 8, min(total / 2, (size_t)24 * MIB));
    size_t buffer_size = min(max(total / 256, MIB), (size_t)4 * MIB);
    size_t threads = total < (size_t)512 * MIB ? THREADS_MIN : BUDGET_THREADS_MAX;

    *budget = (struct budget){
        .for_rows = total - for_buffers,
        .buffer_size = buffer_size,
        .threads = threads,
        .slots = max(for_buffers / (threads * BUFFERS_FOR_A_THREAD * buffer_size), 2),
        .cache_size = total / 8,
    };
}

bool budget_take(struct budget *budget, size_t size, bool insist)
{
    if (atomic_fetch_add(&budget->used, size) + size <= budget->for_rows || insist)
        return true;
    budget_give_back(budget, size);
    return false;
}

void budget_give_back(struct budget *budget, size_t size)
{
    atomic_fetch_sub(&budget->used, size);
}

void budget_admit(struct budget *budget)
{
    pthread_mutex_lock(&budget->lock);
    while (budget->admitted == budget->slots)
        pthread_cond_wait(&budget->slot_freed, &budget->lock);
    budget->admitted++;
    pthread_mutex_unlock(&budget->lock);
}

void budget_leave(struct budget *budget)
{
    pthread_mutex_lock(&budget->lock);
    budget->admitted--;
    pthread_cond_signal(&budget->slot_freed);
    pthread_mutex_unlock(&budget->lock);
}

bool budget_is_idle(struct budget *budget)
{
    pthread_mutex_lock(&budget->lock);
    bool is_idle = budget->admitted == 0;
    pthread_mutex_unlock(&budget->lock);
    return is_idle && atomic_load(&budget->speculating) == 0;
}
