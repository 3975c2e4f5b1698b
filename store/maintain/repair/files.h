/* Makes a table's directory whole again, without the files whose bytes are lost. */
#ifndef MAINTAIN_REPAIR_FILES_H
#define MAINTAIN_REPAIR_FILES_H

#include "maintain/repair/repair.h"

/* `version` is the table's newest. */
int files_mend(struct repair *repair, const struct version *version);

#endif
