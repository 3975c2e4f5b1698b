#include "converters.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/slice.h"

int converters_find(const char *folder, char path[static PATH_MAX])
{
    struct stat status;

    if (realpath(folder, path) && stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return 0;
    return error_set(EINVAL,
                     "converters: \"%s\" is not a folder; give the one that has the programs",
                     slice_escape(slice_of(folder)).string);
}

int converters_read_timeout(const char *text, unsigned *seconds)
{
    uint64_t number = 0;

    if (!slice_to_number(slice_of(text), &number) || number == 0 || number > INT_MAX)
        return error_set(
            EINVAL, "the converters' timeout cannot be \"%s\"; give a number of seconds, like 600",
            slice_escape(slice_of(text)).string);
    *seconds = (unsigned)number;
    return 0;
}
