/* The files in a table's inboxes that are not applied, as the status views list them. */
#ifndef VIEW_UNAPPLIED_H
#define VIEW_UNAPPLIED_H

#include "storage/table/inode.h"

/* `path` is like "review/a.csv". `batch` is NULL unless the file waits in review/. */
typedef int unapplied_fn(void *context, const char *path, const struct batch *batch);

/* Visits the newest `limit` of them, and counts the rest in `*left_out`. */
int unapplied_visit(struct table *table, size_t limit, unapplied_fn *visit, void *context,
                    size_t *left_out);

/* Adds why a file that has no batch is not loaded. Adds nothing for a marker. */
void unapplied_explain(struct table *table, const char *path, struct buffer *out);

#endif
