#include "load/commit/trial.h"

#include <errno.h>

#include "base/hash.h"
#include "base/memory.h"
#include "load/commit/batch_lock.h"

struct trial_checkpoint {
    uint64_t path_hash;
    struct checkpoint_record applied;
};

int trial_start(struct trial *trial, struct version *base, uint64_t restored)
{
    struct batch_meta meta = base->batch.meta;

    meta.number++;
    trial->restored = restored;
    return version_make_unstored(base->table, &meta, base, &trial->version);
}

int trial_finish(struct trial *trial, const struct version *base, int outcome)
{
    version_release(trial->version);
    memory_free(trial->checkpoints);
    *trial = (struct trial){0};
    return outcome ? outcome : batch_sweep_from(base, version_number(base) + 2);
}

int trial_get_checkpoint(const struct trial *trial, struct kv *kv, uint64_t table,
                         struct slice path, struct checkpoint_record *applied)
{
    if (!trial)
        return checkpoint_get(kv, table, path, applied);

    const uint64_t hash = hash_slice(path, 0);
    for (size_t i = trial->count; i-- > 0;) {
        if (trial->checkpoints[i].path_hash == hash) {
            *applied = trial->checkpoints[i].applied;
            return 0;
        }
    }
    return checkpoint_get_as_of(kv, table, path, trial->restored, applied);
}

int trial_put_checkpoint(struct trial *trial, struct slice path,
                         const struct checkpoint_record *applied)
{
    if (memory_grow(&trial->checkpoints, &trial->capacity, trial->count + 1,
                    sizeof *trial->checkpoints))
        return ENOMEM;
    trial->checkpoints[trial->count++] = (struct trial_checkpoint){hash_slice(path, 0), *applied};
    return 0;
}
