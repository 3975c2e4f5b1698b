#include "load/clean/lookups.h"

#include <errno.h>

#include "base/memory.h"
#include "storage/table/meta_blob.h"

enum {
    ANSWER_ASKED = 1,
    ANSWER_FOUND = 2,
    ANSWER_BITS = 2,
};

int lookups_start(struct lookups *lookups, const struct lookups_request *request)
{
    const struct query *query = request->query;
    int err = 0;

    if (!query->lookup_count)
        return 0;
    lookups->tables = memory_zeroed(query->lookup_count, sizeof *lookups->tables);
    if (!lookups->tables)
        return ENOMEM;
    lookups->count = query->lookup_count;
    lookups->first_line = request->first_line;
    for (size_t i = 0; i < lookups->count && (!err || request->earlier); i++)
        err =
            live_keys_open(&lookups->tables[i], request->kv, request->version, &query->lookups[i]);
    if (!request->earlier)
        return err;
    return meta_blob_get_compressed(request->kv, request->version->table->id,
                                    request->earlier->answers, &lookups->earlier);
}

void lookups_release(struct lookups *lookups)
{
    for (size_t i = 0; i < lookups->count; i++)
        live_keys_release(&lookups->tables[i]);
    memory_free(lookups->tables);
    buffer_release(&lookups->earlier);
    buffer_release(&lookups->answers);
}

static int keep_answer(struct lookups *lookups, uint64_t bit, unsigned answer)
{
    struct buffer *answers = &lookups->answers;

    pthread_mutex_lock(&lookups->lock);
    while (answers->size <= bit / CHAR_BIT && !answers->failed)
        buffer_add_char(answers, 0);
    if (!answers->failed)
        ((unsigned char *)answers->data)[bit / CHAR_BIT] |= answer << bit % CHAR_BIT;

    const int err = buffer_status(answers);
    pthread_mutex_unlock(&lookups->lock);
    return err;
}

int lookups_ask(struct lookups *lookups, struct finder *finder, const struct call *call,
                uint64_t line, bool *found)
{
    struct live_keys *table = &lookups->tables[call->node->index];
    const uint64_t bit =
        ((line - lookups->first_line) * lookups->count + call->node->index) * ANSWER_BITS;
    const unsigned earlier =
        bit / CHAR_BIT < lookups->earlier.size
            ? (unsigned char)lookups->earlier.data[bit / CHAR_BIT] >> bit % CHAR_BIT
            : 0;

    *found = earlier & ANSWER_FOUND;

    /* A line that was skipped or rejected at first may be asked about now. */
    const int err = (earlier & ANSWER_ASKED) || !table->version
                        ? 0
                        : live_keys_find(table, finder, call, found);
    return err ? err : keep_answer(lookups, bit, ANSWER_ASKED | (*found ? ANSWER_FOUND : 0));
}

int lookups_store(const struct lookups *lookups, struct kv *kv, uint64_t table, uint64_t *id)
{
    return meta_blob_put_compressed(kv, table, buffer_slice(&lookups->answers), id);
}
