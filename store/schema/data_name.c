#include "schema/data_name.h"

#include <fnmatch.h>

#include "base/memory.h"

static bool matches_any(const char *const *globs, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++) {
        if (fnmatch(globs[i], name, FNM_CASEFOLD) == 0)
            return true;
    }
    return false;
}

bool data_name_by_default(const char *name)
{
    static const char *const globs[] = {"*.[ct]sv", "*.[ct]sv.gz", "*.[ct]sv.zst"};

    return matches_any(globs, COUNT_OF(globs), name);
}

bool schema_is_data_name(const struct schema *schema, const char *name)
{
    if (name[0] == '.' || name[0] == '_')
        return false;
    if (schema && schema->done_marker && slice_ends_with(slice_of(name), schema->done_marker))
        return false;
    if (schema && schema->files.count)
        return matches_any((const char *const *)schema->files.items, schema->files.count, name);
    return data_name_by_default(name);
}
