/* Lookup: resolves a name in a directory to a node. */
#ifndef FS_LOOKUP_H
#define FS_LOOKUP_H

#include <limits.h>

#include "request.h"

void serve_lookup(fuse_req_t request, fuse_ino_t parent, const char *name);
void serve_forget(fuse_req_t request, fuse_ino_t id, uint64_t lookups);

/* Replies with the entry of a file or directory of the table, or with `code` if that is not 0. */
void reply_file_entry(fuse_req_t request, int code, struct table *table, const struct node *parent,
                      const struct attributes *file);

/* The same for the table's own directory. Releases the table. */
void reply_table_entry(fuse_req_t request, int code, struct table *table);

bool node_has_views(const struct node *directory);

/* The path that a view of that name in that directory would have. */
int view_path(const struct node *directory, const char *name, char path[static PATH_MAX]);

/*
 * schema.sql is never removed, but `install`, and `mv` from another filesystem, replace a file by
 * removing it and then creating it exclusively. So the name is briefly hidden from the thread that
 * removed it, and creating it then opens the real file. schema_hide returns whether the name is a
 * table's schema.sql. schema_reveal returns whether it was hidden from this caller.
 */
bool schema_hide(fuse_req_t request, struct node *directory, const char *name);
bool schema_reveal(fuse_req_t request, struct node *directory, const char *name);

/*
 * When a rename fails, mv looks up its source again, and if that is gone reports this in place of
 * the real error. So when a failed rename has moved the file to review/, the old name still
 * resolves for a moment, for that mv only.
 */
void name_linger(fuse_req_t request, struct node *directory, const char *name, uint64_t file);

#endif
