/* Makes the source of a directory's batch: a tar archive of the data files under it. */
#ifndef LOAD_DIRECTORY_ARCHIVE_H
#define LOAD_DIRECTORY_ARCHIVE_H

#include "load/request.h"

/* Start one as {0}, and set the first four. */
struct directory_archive {
    struct table *table;
    const struct schema *schema;
    const struct inode *directory;
    bool takes_applied; /* files too that an earlier batch has had */

    bool takes_any_name; /* `upsertfs load --together` made the directory */
    struct found_file *files;
    size_t count;
    size_t capacity;
    struct number_list directories;
    struct buffer name;

    struct directory_parts parts;
    uint64_t source; /* pinned; 0 if there is nothing to deliver */
    uint64_t size;
    const char *tainted;
};

/*
 * Makes the archive, and gives it to a delivery of the directory. It must outlive that. Release it
 * even if this fails.
 */
int directory_archive_make(struct directory_archive *archive, struct delivery *delivery);
void directory_archive_release(struct directory_archive *archive);

/* `name` may be NULL. */
bool directory_has_file(struct table *table, const struct inode *directory, const char *name);

#endif
