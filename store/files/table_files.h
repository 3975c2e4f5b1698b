/* What is known of a table's files only while the store is open. */
#ifndef FILES_TABLE_FILES_H
#define FILES_TABLE_FILES_H

#include "storage/table/inode.h"

enum {
    HIDDEN_EXITS_MAX = 256
};

/* Start one as {0}. */
struct table_files {
    pthread_mutex_t lock;
    struct open_file *open_files;

    /*
     * A ring of the ids of files that were stored but not delivered, as under a temporary name, by
     * a writer whose exit status could not be seen. A later rename that delivers such a file must
     * pass that on to the guards. No stored record has room for the flag, so only the newest are
     * known.
     */
    uint64_t hidden_exits[HIDDEN_EXITS_MAX];
    size_t next_hidden_exit;
};

/* Records whether the exit status of the file's last writer was hidden. */
void hidden_exit_set(struct table *table, uint64_t id, bool is_hidden);

/* Always false once the file has been applied or is waiting in review/. */
bool hidden_exit_has(struct table *table, const struct inode *inode);

#endif
