/* Makes a store as small as it can be, and leaves nothing in it that has been freed. */
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/disk.h"
#include "base/memory.h"
#include "gc/compaction.h"
#include "gc/gc.h"
#include "maintain/copier.h"
#include "storage/blob/blob_file.h"
#include "storage/store_dir.h"

static uint64_t measure_directory(int directory)
{
    struct dirent **entries;
    struct stat status;
    uint64_t bytes = 0;
    int count = scandirat(directory, ".", &entries, NULL, NULL);

    for (int i = 0; i < count; i++) {
        if (fstatat(directory, entries[i]->d_name, &status, 0) == 0 && S_ISREG(status.st_mode))
            bytes += min((uint64_t)status.st_size, (uint64_t)status.st_blocks * S_BLKSIZE);
        memory_free(entries[i]);
    }
    if (count >= 0)
        memory_free(entries);
    return bytes;
}

static uint64_t measure_store(const char *path)
{
    int directory = -1;
    int sources = -1;

    if (!disk_open(AT_FDCWD, path, O_RDONLY | O_DIRECTORY, &directory))
        disk_open(directory, BLOB_FILE_DIRECTORY, O_RDONLY | O_DIRECTORY, &sources);

    const uint64_t bytes = measure_directory(directory) + measure_directory(sources);
    disk_close(&sources);
    disk_close(&directory);
    return bytes;
}

static int compact(struct store *store, const char *path, void *context)
{
    struct job *job = context;
    struct copier copier = {0};

    progress_start(&job->progress, "compressing", 0);

    int err = compaction_run(store, false);
    if (!err)
        err = gc_collect_sources(store);
    if (!err)
        err = store_dir_exclude_observers(store);
    if (!err)
        err = copier_start_replacement(&copier, path, store, kv_format(store->db), &job->progress);
    copier.blocks.is_compacting = copier.plans.is_compacting = true;
    if (!err)
        err = copier_copy(&copier, store->db, NULL, NULL);
    err = copier_finish(&copier, err);
    return err ? err : kv_replace(store->directory);
}

int store_compact(const char *path, const struct maintenance *options, uint64_t *bytes_before,
                  uint64_t *bytes_after)
{
    struct job job = job_of(options);

    *bytes_before = measure_store(path);

    const int err = copier_rewrite_store(path, &job, compact, &job);
    *bytes_after = err ? *bytes_before : measure_store(path);
    return err;
}
