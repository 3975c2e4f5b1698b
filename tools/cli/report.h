/*
 * The state of a whole store, as the JSON that `status --json` prints. The form for people is
 * drawn from the same data, so the two cannot disagree.
 */
#ifndef TOOLS_CLI_REPORT_H
#define TOOLS_CLI_REPORT_H

#include <jansson.h>

/* The caller owns the report, for json_decref. Errors are as in store.h. */
int report_new(json_t **report, const char *store);

#endif
