/* What is known of a table's files only while the store is open. */
#ifndef FILES_TABLE_FILES_H
#define FILES_TABLE_FILES_H

#include "storage/table/table.h"

enum {
    HIDDEN_EXITS_MAX = 256
};

struct table_files {
    pthread_mutex_t lock;
    struct open_file *open_files;

    /* A ring of files' ids: see hidden_exit.h. */
    uint64_t hidden_exits[HIDDEN_EXITS_MAX];
    size_t next_hidden_exit;
};

struct table_files *table_files_new(void);
void table_files_destroy(struct table_files *files);

#endif
