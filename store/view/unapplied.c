#include "view/unapplied.h"

#include <errno.h>

#include "storage/table/role.h"

int unapplied_visit(struct table *table, size_t limit, unapplied_fn *visit, void *context,
                    size_t *left_out)
{
    struct number_list files = {0};
    struct batch batch = {0};
    struct buffer path = {0};
    struct kv_key prefix;

    int err = kv_list_numbers(table->db, kv_key_of(&prefix, KEYSPACE_UNAPPLIED, table->id), &files);
    *left_out = files.count - min(files.count, limit);
    for (size_t i = *left_out; i < files.count && !err; i++) {
        struct inode inode;

        err = inode_get(table->db, table, files.items[i], &inode);
        bool is_waiting = !err && inode.meta.state == FILE_WAITING;
        if (!err)
            err = inode_path(table->db, table, inode_place(&inode), &path);
        if (!err && is_waiting)
            err = batch_load(&batch, table->db, table->id, inode.meta.batch);
        if (!err)
            err = visit(context, path.data, is_waiting ? &batch : NULL);
        else if (err == ENOENT)
            err = 0;
    }
    number_list_release(&files);
    batch_release(&batch);
    buffer_release(&path);
    return err;
}

void unapplied_explain(struct table *table, const char *path, struct buffer *out)
{
    static const char *const causes[] = {
        [ROLE_PLAIN] =
            ("not a data file's name (see the files option), or under a name that starts "
             "with . or _"),
        [ROLE_DATA] = "stored before it had a data file's name; copy it in again to deliver it",
        [ROLE_PROPOSAL] = "stored before it had a data file's name; copy it in again to plan it",
        [ROLE_UNMARKED] = "waits for its done_marker",
        [ROLE_PART] =
            "waits for its directory's directory_marker, or to be moved with that directory",
    };
    const char *cause = causes[role_of(table, path)];
    const char *advice = role_advise(table, path);

    if (cause && advice)
        buffer_printf(out, "not a data file's name; %s", advice);
    else if (cause)
        buffer_add_string(out, cause);
}
