#include "storage/table/role.h"

#include <errno.h>
#include <stdio.h>

#include "storage/table/inode.h"
#include "storage/table/version.h"

bool path_is_hidden(struct slice path)
{
    return memmem(path.data, path.size, "/.", 2) || memmem(path.data, path.size, "/_", 2);
}

enum role role_of_fix(const char *path)
{
    const char *slash = strrchr(path, '/');

    if (!slash || path_is_hidden(slice_of(path)) || !schema_is_data_name(NULL, slash + 1))
        return ROLE_PLAIN;
    return path_area(slice_of(path)) == AREA_REVIEW ? ROLE_PROPOSAL : ROLE_DATA;
}

static int note_namesake(void *ids, const char *suffix, mode_t type, uint64_t id)
{
    (void)suffix;
    return S_ISREG(type) ? number_list_add(ids, id) : 0;
}

bool role_replaces_fix(struct table *table, struct file_place place)
{
    struct number_list ids = {0};
    struct inode inode;
    bool replaces = false;

    inode_list_named_like(table->db, table, place, note_namesake, &ids);
    /* The name itself comes first. If a file there has had a batch, its backups no longer matter.
     */
    for (size_t i = 0; i < ids.count && !replaces; i++) {
        if (inode_get(table->db, table, ids.items[i], &inode) != 0)
            continue;
        replaces = inode.meta.is_fix;
        if (inode.meta.batch && strcmp(inode.name, place.name) == 0)
            break;
    }
    number_list_release(&ids);
    return replaces;
}

/* Whether a path leads through a directory, just below its inbox, that was loaded together. */
static bool is_together(struct table *table, const char *path)
{
    struct slice below = path_below_top(slice_of(path));
    const struct slice name = slice_take_item(&below, '/');
    const uint64_t inbox = path_area(slice_of(path)) == AREA_STAGING ? FILE_STAGING : FILE_REVIEW;
    char directory[NAME_MAX + 1];
    struct inode inode;

    snprintf(directory, sizeof directory, "%.*s", (int)name.size, name.data);
    return below.size &&
           inode_find(table->db, table, (struct file_place){inbox, directory}, &inode) == 0 &&
           inode_find(table->db, table, (struct file_place){inode.id, TOGETHER_MARKER}, &inode) ==
               0;
}

enum role role_of(struct table *table, const char *path)
{
    const char *slash = strrchr(path, '/');
    bool is_staged = path_area(slice_of(path)) == AREA_STAGING;
    enum role role = ROLE_PLAIN;

    if (!slash)
        return strcmp(path, "schema.sql") == 0 ? ROLE_DEFINITION : ROLE_PLAIN;
    if (path_area(slice_of(path)) == AREA_FIXES)
        return role_of_fix(path);
    if (!path_is_hidden(slice_of(path)) && is_together(table, path))
        return ROLE_PART;

    struct version *version = version_published(table);
    const struct schema *schema = version_schema(version);
    const char *marker = schema ? schema->done_marker : NULL;
    const bool is_in_parts = schema && schema->directory_marker && strchr(path, '/') != slash;
    if (is_in_parts && strcmp(slash + 1, schema->directory_marker) == 0)
        role = path_is_hidden((struct slice){path, (size_t)(slash - path)}) ? ROLE_PLAIN
                                                                            : ROLE_DIRECTORY_MARKER;
    else if (path_is_hidden(slice_of(path)))
        role = ROLE_PLAIN;
    else if (is_in_parts)
        role = schema_is_data_name(schema, slash + 1) ? ROLE_PART : ROLE_PLAIN;
    else if (marker && slice_ends_with(slice_of(slash + 1), marker))
        role = is_staged ? ROLE_MARKER : ROLE_PLAIN;
    else if (schema_is_data_name(schema, slash + 1))
        role = !is_staged ? ROLE_PROPOSAL : marker ? ROLE_UNMARKED : ROLE_DATA;
    version_release(version);
    return role;
}

static bool is_made_of(const char *name, const char *characters)
{
    return name[strspn(name, characters)] == '\0';
}

/* The names that editors, sed -i, perl -i, rsync and mktemp use on their way to schema.sql. */
static bool is_scratch_name(const char *name)
{
    static const char random[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";
    struct slice text = slice_of(name);
    bool is_capitalised = strcspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") < text.size;

    if (schema_is_data_name(NULL, name) || strstr(name, ".csv"))
        return false;
    return strstr(name, "schema") || is_made_of(name, "0123456789") ||
           slice_starts_with(text, ".goutputstream-") || slice_starts_with(text, ".tmp") ||
           (slice_starts_with(text, "tmp.") && is_made_of(name + 4, random)) ||
           (is_made_of(name, random) &&
            (slice_starts_with(text, "tmp") || (text.size == 8 && is_capitalised) ||
             (text.size == 9 && slice_starts_with(text, "sed"))));
}

int role_check_place(struct file_place place)
{
    if (strlen(place.name) > NAME_MAX)
        return error_plain(ENAMETOOLONG);
    if (place.parent == FILE_TABLE && !is_scratch_name(place.name))
        return error_set(EACCES,
                         "\"%s\" cannot be made beside schema.sql; data files go in staging/",
                         slice_escape(slice_of(place.name)).string);
    return 0;
}

enum area path_area(struct slice path)
{
    if (slice_starts_with(path, "staging/"))
        return AREA_STAGING;
    if (slice_starts_with(path, "fixes/"))
        return AREA_FIXES;
    return slice_starts_with(path, "review/") ? AREA_REVIEW : AREA_TOP;
}

struct slice path_below_top(struct slice path)
{
    const char *slash = memchr(path.data, '/', path.size);

    return slash ? slice_after(path, (size_t)(slash + 1 - path.data)) : path;
}

struct slice path_of_checkpoint(struct slice path)
{
    return path_area(path) == AREA_FIXES ? slice_after(path, strlen("fixes"))
                                         : path_below_top(path);
}

const char *role_advise(struct table *table, const char *path)
{
    const char *slash = strrchr(path, '/');

    if (!slash || path_is_hidden(slice_of(path)) || role_of(table, path) != ROLE_PLAIN)
        return NULL;
    if (path_area(slice_of(path)) == AREA_FIXES)
        return slice_ends_with(slice_of(path), "~")
                   ? NULL
                   : "a fix is plain CSV, and its name ends in .csv";

    struct version *version = version_published(table);
    const char *advice = schema_advise_on_name(version_schema(version), slash + 1);
    version_release(version);
    return advice;
}

void role_report_ignored(struct table *table, const char *path)
{
    const char *advice = role_advise(table, path);

    if (!advice)
        return;
    error_format("not a data file's name, so it was stored and not loaded; %s", advice);
    store_report(table->store, table, slice_escape(slice_of(path)).string);
}
