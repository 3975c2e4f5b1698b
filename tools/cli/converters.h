/* Reads the settings for converters, which mount and load share. */
#ifndef TOOLS_CLI_CONVERTERS_H
#define TOOLS_CLI_CONVERTERS_H

#include <limits.h>

/* Makes the folder's path absolute, as the daemon leaves its directory. EINVAL if it is no folder.
 */
int converters_find(const char *folder, char path[static PATH_MAX]);

int converters_read_timeout(const char *text, unsigned *seconds);

#endif
