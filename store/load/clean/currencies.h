/*
 * The currency sign that each column's amounts have had. Dropping a second kind of sign would mix
 * dollars with euros, so a column keeps to its first.
 */
#ifndef LOAD_CLEAN_CURRENCIES_H
#define LOAD_CLEAN_CURRENCIES_H

#include "load/bind/binding.h"
#include "value/currency.h"

/* Start one as {0}. */
struct currencies {
    const struct binding *binding;
    char (*signs)[CURRENCY_SIZE]; /* for each bound column; "" until it has one */
    bool has_new;
};

int currencies_start(struct currencies *currencies, const struct binding *binding);
void currencies_release(struct currencies *currencies);

/* Their metadata blob has a column's name and then its sign, as two slices, for each that has one.
 */
void currencies_pack(const struct currencies *currencies, struct buffer *out);
void currencies_unpack(struct currencies *currencies, struct slice bytes);
int currencies_load(struct currencies *currencies, struct kv *kv, uint64_t table, uint64_t id);
int currencies_store(const struct currencies *currencies, struct kv *kv, uint64_t table,
                     uint64_t *id);

/* Returns the column's sign, which is `sign` if it had none. */
const char *currencies_settle(struct currencies *currencies, size_t column, struct slice sign);

/* Adds the signs of `other`. False if the two disagree. */
bool currencies_merge(struct currencies *currencies, const struct currencies *other);

#endif
