#include "load/read/scan_workers.h"

#include <errno.h>

#include "base/error.h"
#include "base/parallel.h"
#include "base/thresholds.h"
#include "load/clean/clean.h"

#define NO_CHUNK UINT64_MAX

enum {
    /* Less would leave each worker with runs too short to be worth it. */
    BUDGET_FOR_A_WORKER = 16 << 20,
};

struct scan_workers {
    struct file_scan *scan;
    bool numbers_rows;

    pthread_mutex_t reader_lock; /* which may be held while the input waits for a writer */
    uint64_t next_chunk;
    uint64_t next_number;

    pthread_mutex_t lock; /* guards the members below, and adding to the scan */
    pthread_cond_t moved_on;
    size_t started;
    uint64_t chunks[SCAN_WORKERS_MAX]; /* each worker's current chunk, or NO_CHUNK */
    uint64_t failed;                   /* the earliest chunk that has failed */
    struct error error;
};

struct scan_worker {
    struct scan_workers *shared;
    uint64_t *chunk;
    struct reader *reader;
    uint64_t next_number;            /* of its next row, if the workers number them */
    struct sort_buffer *sort_buffer; /* the scan keeps it from one part to the next */
    struct cleaner cleaner;
    struct row_count count;
    struct totals totals;

    /* What must reach the scan in the order of the file, and so waits for the chunks before. */
    struct buffer rejects; /* packed by hold_reject */
    struct buffer records; /* for an append-only table's fingerprint, each struct record */
};

static int hold_reject(void *held, const struct reject *reject)
{
    reject_pack(held, reject);
    return buffer_status(held);
}

static int worker_start(struct scan_worker *worker, struct scan_workers *workers)
{
    struct file_scan *scan = workers->scan;

    pthread_mutex_lock(&workers->lock);
    const size_t number = workers->started++;
    *worker = (struct scan_worker){workers, &workers->chunks[number],
                                   .sort_buffer = &scan->worker_rows[number]};
    worker->totals = totals_fork(&scan->totals);
    int err = number < scan->worker_count ? 0 : dedupe_fork(&scan->dedupe, worker->sort_buffer);
    scan->worker_count = max(scan->worker_count, number + 1);
    if (!err)
        err =
            cleaner_fork(&worker->cleaner, &scan->cleaner,
                         (struct clean_output){worker->sort_buffer, hold_reject, &worker->rejects});
    pthread_mutex_unlock(&workers->lock);
    return err ? err : scan->reader->methods->fork(scan->reader, &worker->reader);
}

static void worker_release(struct scan_worker *worker)
{
    reader_destroy(worker->reader);
    cleaner_release(&worker->cleaner);
    buffer_release(&worker->rejects);
    buffer_release(&worker->records);
}

/* Ends the worker's work on its chunk, if it has one. */
static void finish_chunk(struct scan_worker *worker, int outcome)
{
    struct scan_workers *workers = worker->shared;

    pthread_mutex_lock(&workers->lock);
    if (outcome && (!workers->error.code || *worker->chunk < workers->failed)) {
        workers->failed = *worker->chunk;
        error_save(&workers->error, outcome);
    }
    *worker->chunk = NO_CHUNK;
    pthread_cond_broadcast(&workers->moved_on);
    pthread_mutex_unlock(&workers->lock);
}

/* For $row_number: counts a chunk's records before the next is handed out. */
static int number_chunk(struct scan_worker *worker)
{
    const struct record_batch *batch;
    int err;

    worker->next_number = worker->shared->next_number;
    while (!(err = reader_next_batch(worker->reader, &batch)) && batch->rows)
        worker->shared->next_number += batch->rows;
    worker->reader->methods->rewind(worker->reader);
    return err;
}

static bool take_chunk(struct scan_worker *worker)
{
    struct scan_workers *workers = worker->shared;
    struct reader *reader = workers->scan->reader;
    bool found = false;

    pthread_mutex_lock(&workers->reader_lock);
    pthread_mutex_lock(&workers->lock);
    bool has_failed = workers->error.code != 0;
    *worker->chunk = workers->next_chunk++;
    pthread_mutex_unlock(&workers->lock);

    int err = has_failed ? 0 : reader->methods->hand_out(reader, worker->reader, &found);
    if (!err && found && workers->numbers_rows)
        err = number_chunk(worker);
    if (err || !found)
        finish_chunk(worker, err);
    pthread_mutex_unlock(&workers->reader_lock);
    return !err && found;
}

static bool is_earliest(const struct scan_worker *worker)
{
    for (size_t i = 0; i < worker->shared->started; i++)
        if (worker->shared->chunks[i] < *worker->chunk)
            return false;
    return true;
}

static int report_in_order(struct scan_worker *worker)
{
    struct scan_workers *workers = worker->shared;
    const struct record *records = (const struct record *)worker->records.data;
    struct unpack in = unpack_of(buffer_slice(&worker->rejects));
    int err = buffer_status(&worker->records);

    pthread_mutex_lock(&workers->lock);
    while (!is_earliest(worker))
        pthread_cond_wait(&workers->moved_on, &workers->lock);
    pthread_mutex_unlock(&workers->lock);
    for (size_t i = 0; i < worker->records.size / sizeof *records; i++)
        scan_pass_record(workers->scan, &records[i]);
    while (!err && unpack_has_more(&in)) {
        const struct reject reject = reject_unpack(&in);

        err = scan_keep_reject(workers->scan, &reject);
    }
    worker->rejects.size = worker->records.size = 0;
    return err;
}

static int clean_chunk(struct scan_worker *worker)
{
    const bool is_append_only = !worker->cleaner.file.binding->schema->key.count;
    const struct record_batch *batch;
    int err = sort_buffer_add_gap(worker->sort_buffer);

    trace_path("chunk");
    while (!err && !(err = reader_next_batch(worker->reader, &batch)) && batch->rows) {
        const struct clean_request rows = {batch, 0, batch->rows, worker->next_number};

        err = cleaner_run(&worker->cleaner, &rows);
        row_count_add(&worker->count, &worker->cleaner, &rows);
        totals_add(&worker->totals, batch);
        worker->next_number += batch->rows;
        if (is_append_only)
            buffer_add(&worker->records, batch->records, batch->rows * sizeof *batch->records);
    }
    return !err && (is_append_only || worker->rejects.size) ? report_in_order(worker) : err;
}

static void worker_finish(struct scan_worker *worker)
{
    struct scan_workers *workers = worker->shared;
    struct file_scan *scan = workers->scan;

    pthread_mutex_lock(&workers->lock);
    scan->reader->methods->join(scan->reader, worker->reader);
    scan->needs_one_thread |= !cleaner_join(&scan->cleaner, &worker->cleaner);
    totals_join(&scan->totals, &worker->totals);
    row_count_join(&scan->count, &worker->count);
    if (scan->binding.schema->key.count)
        scan->position.records += worker->count.events.rows;
    pthread_mutex_unlock(&workers->lock);
}

static int run_worker(void *context)
{
    struct scan_worker worker;
    int err = worker_start(&worker, context);

    while (!err && take_chunk(&worker)) {
        err = clean_chunk(&worker);
        finish_chunk(&worker, err);
    }
    if (!err)
        worker_finish(&worker);
    finish_chunk(&worker, err);
    worker_release(&worker);
    return 0;
}

static bool needs_row_numbers(const struct binding *binding)
{
    for (size_t i = 0; i < binding->bound_count; i++)
        if (binding->bound[i].system == SYSTEM_ROW_NUMBER)
            return true;
    return false;
}

static size_t count_workers(const struct file_scan *scan)
{
    size_t affordable = max(scan->dedupe.sort_buffer.budget->for_rows / BUDGET_FOR_A_WORKER, 1);

    /* Inside a kv_update, only this thread can see what earlier updates have written. */
    if (kv_is_update(scan->cleaner.file.kv))
        return 1;
    /* One more than the processors, since one is often waiting for its turn at the reader. */
    return min(min(parallel_processors() + 1, SCAN_WORKERS_MAX), affordable);
}

int scan_workers_run(struct file_scan *scan)
{
    struct scan_workers workers = {
        .scan = scan,
        .next_number = scan->position.records - scan->part_records + 1,
        .numbers_rows = needs_row_numbers(&scan->binding),
        .reader_lock = PTHREAD_MUTEX_INITIALIZER,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .moved_on = PTHREAD_COND_INITIALIZER,
    };

    for (size_t i = 0; i < SCAN_WORKERS_MAX; i++)
        workers.chunks[i] = NO_CHUNK;
    /* Report now, so that the workers skip the columns that are already known to be text. */
    infer_report(&scan->cleaner.inference, &scan->binding);
    parallel_run(count_workers(scan), run_worker, &workers);
    pthread_cond_destroy(&workers.moved_on);
    pthread_mutex_destroy(&workers.lock);
    pthread_mutex_destroy(&workers.reader_lock);
    if (workers.error.code)
        return error_restore(&workers.error);
    return scan->needs_one_thread ? error_plain(ERESTART) : 0;
}

struct spilling {
    struct file_scan *scan;
    atomic_size_t next;
};

static int spill_rows(void *context)
{
    struct spilling *spilling = context;
    int err = 0;

    for (size_t i; !err && (i = spilling->next++) < spilling->scan->worker_count;)
        err = sort_buffer_spill(&spilling->scan->worker_rows[i]);
    return err;
}

int scan_workers_finish(struct file_scan *scan)
{
    bool has_runs = false;

    for (size_t i = 0; i < scan->worker_count; i++)
        has_runs |= scan->worker_rows[i].runs.count != 0;

    /* Once there is a run, all rows must be spilled. Here that is done in parallel. */
    int err = has_runs ? parallel_run(scan->worker_count, spill_rows, &(struct spilling){scan}) : 0;
    for (; !err && scan->worker_count; scan->worker_count--)
        err = sort_buffer_absorb(&scan->dedupe.sort_buffer,
                                 &scan->worker_rows[scan->worker_count - 1]);
    return err;
}
