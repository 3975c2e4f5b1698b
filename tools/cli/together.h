/*
 * `upsertfs load --together`: copies files into a hidden directory of staging/, and renames that
 * into place, which delivers them as one batch. Errors are as in store.h.
 */
#ifndef TOOLS_CLI_TOGETHER_H
#define TOOLS_CLI_TOGETHER_H

#include "outcome.h"

/* EINVAL unless each file has a name of its own to go by in the directory. */
int together_check_names(char *const *paths, size_t count);

/* `delivery->path` is the directory to make. Reports the batch, as outcome_report does. */
int together_deliver(struct delivery *delivery, char *const *paths, size_t count);

#endif
