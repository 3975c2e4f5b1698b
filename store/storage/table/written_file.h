/* A file as its writer knows it, which may be ahead of the stored inode. */
#ifndef STORAGE_TABLE_WRITTEN_FILE_H
#define STORAGE_TABLE_WRITTEN_FILE_H

#include "storage/table/inode.h"

struct written_file {
    struct inode inode;
    bool is_stored;   /* false if its inode has yet to be created */
    unsigned changes; /* CHANGE_ bits: the attributes that are newer than those stored */
};

/* The file's inode as it now is, with the writer's changes. ENOENT if it has gone. */
int written_file_refresh(struct kv *kv, struct table *table, const struct written_file *file,
                         struct inode *inode);

#endif
