/* Who keeps a mount from being unmounted. */
#ifndef TOOLS_CLI_BUSY_H
#define TOOLS_CLI_BUSY_H

#include "base/buffer.h"

/* Adds words like "tail (pid 12) has t/audit.csv open". Nothing if /proc shows no such process. */
void busy_describe(const char *mountpoint, struct buffer *out);

#endif
