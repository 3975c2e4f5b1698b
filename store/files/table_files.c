#include "files/table_files.h"

/* The caller holds the table's files->lock. An empty slot has 0, which is no file's id. */
static uint64_t *find_slot(struct table *table, uint64_t id)
{
    for (size_t i = 0; i < HIDDEN_EXITS_MAX; i++)
        if (table->files->hidden_exits[i] == id)
            return &table->files->hidden_exits[i];
    return NULL;
}

void hidden_exit_set(struct table *table, uint64_t id, bool is_hidden)
{
    mutex_lock(&table->files->lock, RANK_FILES);
    uint64_t *slot = find_slot(table, id);
    if (slot)
        *slot = 0;
    if (is_hidden)
        table->files->hidden_exits[table->files->next_hidden_exit++ % HIDDEN_EXITS_MAX] = id;
    mutex_unlock(&table->files->lock);
}

bool hidden_exit_has(struct table *table, const struct inode *inode)
{
    mutex_lock(&table->files->lock, RANK_FILES);
    bool is_hidden = find_slot(table, inode->id) != NULL;
    mutex_unlock(&table->files->lock);
    return is_hidden && inode->meta.state == FILE_UNAPPLIED;
}
