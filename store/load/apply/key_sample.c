#include "load/apply/key_sample.h"

void key_sample_init(struct key_sample *sample)
{
    atomic_init(&sample->limit, UINT64_MAX);
    sample->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    sample->count = 0;
}

void key_sample_add(struct key_sample *sample, uint64_t hash, struct slice key)
{
    struct sampled_key *keys = sample->keys;

    pthread_mutex_lock(&sample->lock);
    if (hash <= sample->limit) {
        size_t at = min(sample->count, KEY_SAMPLE_SIZE - 1);

        sample->count = at + 1;
        for (; at && keys[at - 1].hash > hash; at--)
            keys[at] = keys[at - 1];
        keys[at].hash = hash;
        keys[at].size = key.size;
        memcpy(keys[at].bytes, key.data, key.size);
        if (sample->count == KEY_SAMPLE_SIZE)
            sample->limit = keys[KEY_SAMPLE_SIZE - 1].hash;
    }
    pthread_mutex_unlock(&sample->lock);
}
