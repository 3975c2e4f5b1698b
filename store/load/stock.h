/*
 * Huge pages that another thread has already had the kernel clear. Clearing costs as much as
 * reading the rows that fill them, and reading is the one stage that has only one thread.
 */
#ifndef LOAD_STOCK_H
#define LOAD_STOCK_H

enum {
    STOCK_PAGE = 2 << 20,
    STOCK_PAGES = 8,
};

struct stock;

/* NULL if there can be none, which the other two take as an empty stock. */
struct stock *stock_new(void);
void stock_destroy(struct stock *stock);

/* As memory_map(STOCK_PAGE). It never waits. */
void *stock_take(struct stock *stock);

#endif
