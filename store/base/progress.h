/* How far a long job has got, for whoever shows that. */
#ifndef BASE_PROGRESS_H
#define BASE_PROGRESS_H

#include <stdint.h>

typedef void progress_fn(const char *step, uint64_t done, uint64_t total);

/* Set `show`, which may be NULL, and zero the rest. */
struct progress {
    progress_fn *show;
    const char *step;
    uint64_t done;
    uint64_t total;
};

static inline void progress_add(struct progress *progress, uint64_t more)
{
    progress->done += more;
    if (progress->show)
        progress->show(progress->step, progress->done, progress->total);
}

static inline void progress_start(struct progress *progress, const char *step, uint64_t total)
{
    *progress = (struct progress){progress->show, step, 0, total};
    progress_add(progress, 0);
}

#endif
