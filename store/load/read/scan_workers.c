#include "load/read/scan_workers.h"

#include <errno.h>

#include "base/error.h"
#include "base/parallel.h"
#include "load/clean/vector_cleaner.h"

#define NO_STRETCH UINT64_MAX

enum {
    LANES_MAX = 6, /* more would wait for the one that is cutting a stretch */
    /* Less would leave each lane with runs too short to be worth it. */
    BUDGET_FOR_A_LANE = 16 << 20,
};

struct lanes {
    struct intake *intake;

    pthread_mutex_t reader_lock; /* which may be held while the input waits for a writer */
    uint64_t next_stretch;

    pthread_mutex_t lock; /* for these, and for adding to the intake */
    pthread_cond_t moved_on;
    size_t started;
    uint64_t stretches[LANES_MAX]; /* the one that each lane has in hand */
    uint64_t failed;               /* the first that has */
    struct error error;
};

struct lane {
    struct lanes *shared;
    uint64_t *stretch;
    struct csv_reader *reader;
    struct tray tray;
    struct cleaner cleaner;
    struct express *express; /* or NULL */
    struct row_count count;
    struct buffer rejects; /* the stretch's: each a line and four texts */
};

static int lane_start(struct lane *lane, struct lanes *lanes)
{
    struct intake *intake = lanes->intake;

    pthread_mutex_lock(&lanes->lock);
    *lane = (struct lane){lanes, &lanes->stretches[lanes->started++]};
    int err = dedupe_fork(&intake->dedupe, &lane->tray);
    if (!err)
        err = cleaner_fork(&lane->cleaner, &intake->cleaner, &lane->tray);
    pthread_mutex_unlock(&lanes->lock);
    if (!err)
        err = express_new(&lane->express, &lane->cleaner);
    return err ? err : csv_reader_fork(&lane->reader, intake->reading.reader);
}

static void lane_release(struct lane *lane)
{
    csv_reader_destroy(lane->reader);
    express_destroy(lane->express);
    cleaner_release(&lane->cleaner);
    tray_release(&lane->tray);
    buffer_release(&lane->rejects);
}

/* Ends the lane's work on its stretch, if it has one. */
static void put_down(struct lane *lane, int outcome)
{
    struct lanes *lanes = lane->shared;

    pthread_mutex_lock(&lanes->lock);
    if (outcome && (!lanes->error.code || *lane->stretch < lanes->failed)) {
        lanes->failed = *lane->stretch;
        error_save(&lanes->error, outcome);
    }
    *lane->stretch = NO_STRETCH;
    pthread_cond_broadcast(&lanes->moved_on);
    pthread_mutex_unlock(&lanes->lock);
}

static bool take_stretch(struct lane *lane)
{
    struct lanes *lanes = lane->shared;
    bool found = false;

    pthread_mutex_lock(&lanes->reader_lock);
    pthread_mutex_lock(&lanes->lock);
    bool has_failed = lanes->error.code != 0;
    *lane->stretch = lanes->next_stretch++;
    pthread_mutex_unlock(&lanes->lock);

    int err =
        has_failed ? 0 : csv_reader_hand_out(lanes->intake->reading.reader, lane->reader, &found);
    if (err || !found)
        put_down(lane, err);
    pthread_mutex_unlock(&lanes->reader_lock);
    return !err && found;
}

static void hold_reject(struct buffer *held, const struct reject *reject)
{
    pack_number(held, reject->line);
    pack_text(held, reject->column);
    pack_text(held, (struct text){reject->error, strlen(reject->error) + 1});
    pack_text(held, reject->message);
    pack_text(held, reject->record);
}

static bool is_earliest(const struct lane *lane)
{
    for (size_t i = 0; i < lane->shared->started; i++)
        if (lane->shared->stretches[i] < *lane->stretch)
            return false;
    return true;
}

/* Rejects are kept in the file's order, so this waits for the stretches before. */
static int keep_rejects(struct lane *lane)
{
    struct lanes *lanes = lane->shared;
    struct unpack in = unpack_of(buffer_text(&lane->rejects));
    int err = buffer_status(&lane->rejects);

    pthread_mutex_lock(&lanes->lock);
    while (!is_earliest(lane))
        pthread_cond_wait(&lanes->moved_on, &lanes->lock);
    pthread_mutex_unlock(&lanes->lock);
    while (!err && unpack_has_more(&in)) {
        struct reject reject = {.line = unpack_number(&in)};

        reject.column = unpack_text(&in);
        reject.error = unpack_text(&in).data;
        reject.message = unpack_text(&in);
        reject.record = unpack_text(&in);
        err = intake_keep_reject(lanes->intake, &reject);
    }
    lane->rejects.size = 0;
    return err;
}

static int clean_stretch(struct lane *lane)
{
    const struct reject *reject = &lane->cleaner.reject;
    const struct csv_record *record;
    int err = tray_add_gap(&lane->tray);

    while (!err && !(err = csv_reader_next(lane->reader, &record)) && record) {
        err = cleaner_take(&lane->cleaner, record, 0);
        row_count_add(&lane->count, &lane->cleaner);
        if (!err && reject->error)
            hold_reject(&lane->rejects, reject);
        if (!err && lane->express)
            err = express_run(lane->express, lane->reader, &lane->count);
    }
    return !err && (lane->rejects.size || lane->rejects.failed) ? keep_rejects(lane) : err;
}

static int lane_finish(struct lane *lane)
{
    struct lanes *lanes = lane->shared;
    struct intake *intake = lanes->intake;

    /* They will have to be spilled, and here the lanes do that side by side. */
    int err = lane->tray.runs.count ? tray_spill(&lane->tray) : 0;

    pthread_mutex_lock(&lanes->lock);
    csv_reader_join(intake->reading.reader, lane->reader);
    cleaner_join(&intake->cleaner, &lane->cleaner);
    row_count_join(&intake->count, &lane->count);
    intake->progress.records += lane->count.rows;
    if (!err)
        err = tray_absorb(&intake->dedupe.tray, &lane->tray);
    pthread_mutex_unlock(&lanes->lock);
    return err;
}

static int run_lane(void *context)
{
    struct lane lane;
    int err = lane_start(&lane, context);

    while (!err && take_stretch(&lane)) {
        err = clean_stretch(&lane);
        put_down(&lane, err);
    }
    if (!err)
        err = lane_finish(&lane);
    put_down(&lane, err);
    lane_release(&lane);
    return 0;
}

static size_t count_lanes(const struct intake *intake)
{
    size_t affordable = larger(intake->dedupe.tray.budget->for_rows / BUDGET_FOR_A_LANE, 1);

    /* Only a job's own thread sees what the jobs before it have written. */
    if (db_is_in_job())
        return 1;
    /* One more than the processors, since one is often waiting for its turn at the reader. */
    return smaller(smaller(crew_processors() + 1, LANES_MAX), affordable);
}

int lanes_read(struct intake *intake)
{
    struct lanes lanes = {
        .intake = intake,
        .reader_lock = PTHREAD_MUTEX_INITIALIZER,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .moved_on = PTHREAD_COND_INITIALIZER,
    };

    for (size_t i = 0; i < LANES_MAX; i++)
        lanes.stretches[i] = NO_STRETCH;
    /* So that each lane starts with only the columns that are still in doubt. */
    survey_report(&intake->cleaner.survey, &intake->binding);
    crew_run(count_lanes(intake), run_lane, &lanes);
    pthread_cond_destroy(&lanes.moved_on);
    pthread_mutex_destroy(&lanes.lock);
    pthread_mutex_destroy(&lanes.reader_lock);
    return lanes.error.code ? error_restore(&lanes.error) : 0;
}
