#include "load/clean/currencies.h"

#include <errno.h>
#include <stdio.h>

#include "base/memory.h"
#include "storage/table/meta_blob.h"

int currencies_start(struct currencies *currencies, const struct binding *binding)
{
    currencies->binding = binding;
    currencies->signs = memory_zeroed(binding->bound_count, sizeof *currencies->signs);
    return currencies->signs ? 0 : ENOMEM;
}

void currencies_release(struct currencies *currencies)
{
    memory_free(currencies->signs);
}

const char *currencies_settle(struct currencies *currencies, size_t column, struct slice sign)
{
    char *settled = currencies->signs[column];

    if (!*settled && sign.size) {
        snprintf(settled, CURRENCY_SIZE, "%.*s", (int)sign.size, sign.data);
        currencies->has_new = true;
    }
    return settled;
}

int currencies_load(struct currencies *currencies, struct kv *kv, uint64_t table, uint64_t id)
{
    const struct binding *binding = currencies->binding;
    const struct column_set *columns = binding->columns;
    struct buffer bytes = {0};

    int err = meta_blob_get(kv, table, id, &bytes);
    for (struct unpack in = unpack_of(buffer_slice(&bytes)); !err && unpack_has_more(&in);) {
        const struct slice name = unpack_slice(&in);
        const size_t column = name_index_find(&columns->names, name);
        const struct slice sign = unpack_slice(&in);

        if (column < columns->count)
            currencies_settle(currencies, column, sign);
        for (size_t i = columns->count; i < binding->bound_count; i++)
            if (binding->bound[i].is_input && name_matches_loosely(binding->bound[i].name, name))
                currencies_settle(currencies, i, sign);
    }
    currencies->has_new = false;
    buffer_release(&bytes);
    return err;
}

int currencies_store(const struct currencies *currencies, struct kv *kv, uint64_t table,
                     uint64_t *id)
{
    const struct binding *binding = currencies->binding;
    struct buffer bytes = {0};

    if (!currencies->has_new)
        return 0;
    for (size_t i = 0; i < binding->bound_count; i++) {
        if (currencies->signs[i][0] &&
            (i < binding->columns->count || binding->bound[i].is_input)) {
            pack_slice(&bytes, binding->bound[i].name);
            pack_slice(&bytes, slice_of(currencies->signs[i]));
        }
    }

    int err =
        bytes.failed ? buffer_status(&bytes) : meta_blob_put(kv, table, buffer_slice(&bytes), id);
    buffer_release(&bytes);
    return err;
}

bool currencies_merge(struct currencies *currencies, const struct currencies *other)
{
    bool agree = true;

    for (size_t i = 0; i < currencies->binding->bound_count; i++)
        if (other->signs[i][0])
            agree &= strcmp(currencies_settle(currencies, i, slice_of(other->signs[i])),
                            other->signs[i]) == 0;
    return agree;
}
