/* From names to nodes. */
#ifndef FS_LOOKUP_H
#define FS_LOOKUP_H

#include <limits.h>

#include "request.h"

void serve_lookup(fuse_req_t request, fuse_ino_t parent, const char *name);
void serve_forget(fuse_req_t request, fuse_ino_t id, uint64_t lookups);

/* Replies with the entry of a file or directory of the table, or with `code` if that is not 0. */
void reply_file_entry(fuse_req_t request, int code, struct table *table,
                      const struct attributes *file);

bool node_has_views(const struct node *directory);

/* The path that a view of that name in that directory would have. */
int view_path(const struct node *directory, const char *name, char path[static PATH_MAX]);

/*
 * schema.sql is never removed, but `install`, and `mv` from another filesystem, replace a file by
 * removing it and then insist on creating it. So to the thread that removed it, the name is absent
 * for a moment, and creating it then opens the real file. Both calls say whether the name is
 * that of a table's definition, and the second only if it was hidden from this caller.
 */
bool schema_hide(fuse_req_t request, struct node *directory, const char *name);
bool schema_reveal(fuse_req_t request, struct node *directory, const char *name);

/*
 * When a rename fails, mv looks at its source again, and if that has gone says so in place of the
 * cause. So to an mv whose file has just been moved to review/, the old name lingers for a moment.
 */
void name_linger(fuse_req_t request, struct node *directory, const char *name, uint64_t file);

#endif
