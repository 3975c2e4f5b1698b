/* What every kind of maintenance has: its options, its progress, and a way to report. */
#ifndef MAINTAIN_JOB_H
#define MAINTAIN_JOB_H

#include "api/store.h"
#include "storage/table/version.h"

struct job {
    const struct maintenance *options;
    struct progress progress;
};

static inline struct job job_of(const struct maintenance *options)
{
    return (struct job){options, {options->show_progress}};
}

void job_report(const struct job *job, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Puts the store's path before the message, if there is an error. */
int job_conclude(int err, const char *path);

/*
 * Inside an update: stores the batch that says what a job has done to a table. `newest` is the
 * batch before it, but with the state that the job leaves.
 */
int job_add_batch(struct kv *kv, uint64_t table, const struct batch_meta *newest, const char *name,
                  struct slice message);

/* Makes a version that only the caller can reach, with the definition and columns of `meta`. */
int job_make_version(struct table *table, const struct batch_meta *meta, struct block_index *blocks,
                     struct version **made);

#endif
