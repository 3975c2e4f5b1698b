#include "load/stock.h"

#include "base/chore.h"
#include "base/clock.h"
#include "base/memory.h"

enum {
    SMALLEST_PAGE = 4096
};

struct stock {
    struct chore filler;
    void *_Atomic pages[STOCK_PAGES];
};

static uint64_t fill(void *context)
{
    struct stock *stock = context;

    for (size_t i = 0; i < STOCK_PAGES && !stock->filler.is_stopping; i++) {
        volatile char *page = stock->pages[i] ? NULL : memory_map(STOCK_PAGE);

        if (!page)
            continue;
        for (size_t at = 0; at < STOCK_PAGE; at += SMALLEST_PAGE)
            page[at] = 0;
        stock->pages[i] = (void *)page;
    }
    return CLOCK_DAY;
}

struct stock *stock_new(void)
{
    struct stock *stock = memory_zeroed(1, sizeof *stock);

    if (!stock)
        return NULL;
    chore_init(&stock->filler);
    chore_start(&stock->filler, fill, stock);
    return stock;
}

void stock_destroy(struct stock *stock)
{
    if (!stock)
        return;
    chore_stop(&stock->filler);
    chore_release(&stock->filler);
    for (size_t i = 0; i < STOCK_PAGES; i++)
        memory_unmap(stock->pages[i], STOCK_PAGE);
    memory_free(stock);
}

void *stock_take(struct stock *stock)
{
    void *page = NULL;

    for (size_t i = 0; stock && i < STOCK_PAGES && !page; i++)
        page = atomic_exchange(&stock->pages[i], NULL);
    if (stock)
        chore_wake(&stock->filler);
    return page ? page : memory_map(STOCK_PAGE);
}
