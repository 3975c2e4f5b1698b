/* One line on standard error that shows how far a job has got, if that is a terminal. */
#ifndef TOOLS_CLI_PROGRESS_BAR_H
#define TOOLS_CLI_PROGRESS_BAR_H

#include "base/slice.h"
#include <stdint.h>

/* Draws it, unless it was drawn a moment ago. A `total` of 0 gives no bar. `note` is safe to print.
 */
void progress_bar_draw(struct slice label, uint64_t done, uint64_t total, const char *note);

/* Call it before printing anything else. */
void progress_bar_clear(void);

#endif
