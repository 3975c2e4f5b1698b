#include "files/table_files.h"

#include "base/memory.h"

struct table_files *table_files_new(void)
{
    struct table_files *files = memory_zeroed(1, sizeof *files);

    if (files)
        pthread_mutex_init(&files->lock, NULL);
    return files;
}

void table_files_destroy(struct table_files *files)
{
    if (!files)
        return;
    assert(!files->open_files);
    pthread_mutex_destroy(&files->lock);
    memory_free(files);
}
