/* Makes a sound store from a damaged one. repair.h has the outline. */
#include <fcntl.h>

#include "base/disk.h"
#include "base/error.h"
#include "gc/gc.h"
#include "maintain/copier.h"
#include "maintain/recount.h"
#include "maintain/repair/catalog.h"
#include "maintain/repair/sources.h"
#include "maintain/repair/table.h"
#include "storage/format_file.h"
#include "storage/kv/salvage.h"
#include "storage/store_dir.h"
#include "storage/table/catalog.h"

struct repair_run {
    struct repair repair;
    const char *destination;
    int from;
    int to;
    struct salvage *salvage;
    struct kv_format format;
};

static void note_page(void *context, const char *fault)
{
    const struct repair_run *run = context;

    job_report(&run->repair.job, "damaged: %s", fault);
}

/* The format file may be damaged too. */
static int open_damaged(struct repair_run *run, const char *path)
{
    int err = disk_open(AT_FDCWD, path, O_RDONLY | O_DIRECTORY, &run->from);

    if (!err && format_file_read(run->from, FORMAT_FILE, &run->format))
        run->format = (struct kv_format){0};
    if (!err)
        err = salvage_open(&run->salvage, run->from, &run->format, note_page, run);
    if (!err && (!run->format.version || run->format.version > KV_VERSION_LATEST ||
                 (run->format.incompatible & ~KV_FEATURES_KNOWN)))
        err = error_set(EINVAL, "not an upsertfs store of a format that this release knows");
    return job_conclude(err, path);
}

static int copy_intact(struct repair_run *run)
{
    struct repair *repair = &run->repair;
    struct copier copier = {0};

    progress_start(&repair->job.progress, "copying", salvage_count(run->salvage));

    int err = store_dir_make(run->destination, run->format, store_dir_owner(run->from), &run->to);
    if (!err)
        err = copier_start_store(&copier, run->destination, run->to, run->format,
                                 &repair->job.progress);
    if (!err)
        err = salvage_visit(run->salvage, copier_put, &copier);
    if (!err)
        err = copier_flush(&copier);
    if (!err)
        err = salvage_visit_mirrored(run->salvage, copier.db, copier_put, &copier);
    if (!err)
        err = copier_flush(&copier);
    repair->gaps = salvage_gaps(run->salvage);
    if (!err && salvage_may_be_old(run->salvage))
        repair_lose(repair, NULL, "perhaps the last change that was made to the store");
    if (!err)
        err = catalog_mend(repair, copier.db);
    err = copier_finish(&copier, err);
    return err ? err : sources_copy_files(repair, run->from, run->to);
}

static int open_copy(struct repair_run *run, bool is_bare)
{
    const struct store_options options = {.without_tasks = true,
                                          .is_bare = is_bare,
                                          .is_unfinished = true,
                                          .memory = run->repair.job.options->memory};

    return store_open(&run->repair.store, run->destination, &options);
}

static int mend_copy(struct repair_run *run)
{
    struct repair *repair = &run->repair;

    int err = open_copy(run, true);
    if (err)
        return err;
    err = sources_mend(repair);
    for (struct table *table = NULL; (table = catalog_next(repair->store, table));)
        err = err ? err : table_mend(repair, table);
    if (!err)
        err = recount_sources(repair->store->db);
    store_close(repair->store);
    return err;
}

/* This finishes what a crash had cut short, and deletes what has been given up. */
static int settle_copy(struct repair_run *run)
{
    int err = open_copy(run, false);

    if (err)
        return err;
    err = gc_collect(run->repair.store);
    store_close(run->repair.store);
    if (!err)
        err = disk_set_owner(run->to, store_dir_owner(run->to));
    return err ? err : format_file_commit(run->to);
}

/* What was neither intact nor rebuilt has been patched, which only a whole check can vouch for. */
static int check_copy(struct repair_run *run)
{
    const int err = run->repair.losses ? store_check(run->destination, run->repair.job.options,
                                                     &(struct check_totals){0})
                                       : 0;

    return err ? error_prefix(err, "the copy was made, but fails its check: ") : 0;
}

int store_repair(const char *path, const char *destination, const struct maintenance *options,
                 uint64_t *losses)
{
    struct repair_run run = {{job_of(options)}, destination, -1, -1};

    int err = open_damaged(&run, path);
    if (!err)
        err = job_conclude(copy_intact(&run), destination);
    if (!err)
        err = mend_copy(&run);
    if (!err)
        err = settle_copy(&run);
    if (!err)
        err = check_copy(&run);
    *losses = run.repair.losses;
    number_list_release(&run.repair.bad_sources);
    salvage_close(run.salvage);
    disk_close(&run.to);
    disk_close(&run.from);
    return err;
}
