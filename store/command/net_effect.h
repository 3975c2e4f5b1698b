/* Plans the difference between a table and what a trial has made of it. */
#ifndef COMMAND_NET_EFFECT_H
#define COMMAND_NET_EFFECT_H

#include "load/commit/txn.h"

/* Adds the plan and its counts to a proposal. `outcome` has every key that the table has. */
int net_effect_plan(struct table_txn *txn, const struct version *outcome);

#endif
