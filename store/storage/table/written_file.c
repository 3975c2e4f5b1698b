#include "storage/table/written_file.h"

#include <errno.h>

int written_file_refresh(struct kv *kv, struct table *table, const struct written_file *file,
                         struct inode *inode)
{
    struct attributes wanted = inode_attributes(&file->inode);

    if (!file->inode.id)
        return ENOENT;
    if (file->is_stored) {
        int err = inode_get(kv, table, file->inode.id, inode);

        if (!err)
            inode_change(inode, file->changes, &wanted);
        return err;
    }

    /* Another of its writers may have stored it since. */
    int err = inode_get(kv, table, file->inode.id, inode);
    if (err != ENOENT)
        return err;
    err = inode_get(kv, table, file->inode.meta.parent, inode);
    *inode = file->inode;
    return err ? err : inode_avoid_name_clash(kv, table, inode, inode->id);
}
