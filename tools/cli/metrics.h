/* Prints the report of status_report.h in Prometheus's text format. */
#ifndef TOOLS_CLI_METRICS_H
#define TOOLS_CLI_METRICS_H

#include "base/json.h"

void metrics_print(const json_t *report);

#endif
