#include "schema/schema.h"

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

enum system_column system_column_of(const char *name)
{
    static const char *const names[] = {
        [SYSTEM_COMMIT_TIME] = "$commit_time",
        [SYSTEM_EVENT_DATE] = "$event_date",
        [SYSTEM_FILE_NAME] = "$file_name",
        [SYSTEM_ROW_NUMBER] = "$row_number",
    };

    for (size_t i = SYSTEM_NONE + 1; name[0] == '$' && i < COUNT_OF(names); i++) {
        if (slice_equal_any_case(slice_of(name), slice_of(names[i])))
            return (enum system_column)i;
    }
    return SYSTEM_NONE;
}
