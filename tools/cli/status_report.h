/*
 * The state of a whole store, as the JSON that `status --json` prints. The forms for people and for
 * Prometheus are drawn from it, so they cannot disagree. Errors are as in store.h.
 */
#ifndef TOOLS_CLI_STATUS_REPORT_H
#define TOOLS_CLI_STATUS_REPORT_H

#include "base/json.h"

/*
 * `path` is a store or a mountpoint. The caller owns the report, for json_decref. A dead mount is
 * reported even if its store cannot be read, and "tables" is then null.
 */
int status_report_new(json_t **report, const char *path);

/* How many of the files in a table's review/ have this status. */
size_t status_count_waiting(const json_t *table, const char *status);

#endif
