/*
 * Which system columns a row's hidden values are: a list of enum system_column, four bits each and
 * the first lowest. It only grows, since no row is rewritten when the partitioning changes. A row
 * that was stored before a column joined the list has no value for it.
 */
#ifndef STORAGE_TABLE_HIDDEN_ORDER_H
#define STORAGE_TABLE_HIDDEN_ORDER_H

#include "schema/schema.h"
#include "storage/table/column_set.h"

uint64_t hidden_order_of(const struct column_set *columns, const struct schema *schema);

/* Adds those that `schema` partitions by and the list lacks. */
uint64_t hidden_order_extend(uint64_t order, const struct schema *schema);

/* Takes the first off a list that is not empty. */
enum system_column hidden_order_take(uint64_t *order);

/* The place of one, from 0; or the length of a list that lacks it. */
size_t hidden_order_find(uint64_t order, enum system_column system);

#endif
