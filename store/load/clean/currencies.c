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

void currencies_unpack(struct currencies *currencies, struct slice bytes)
{
    const struct binding *binding = currencies->binding;

    for (struct unpack in = unpack_of(bytes); unpack_has_more(&in);) {
        const struct slice stored_name = unpack_slice(&in);
        const struct slice sign = unpack_slice(&in);
        const char *new_name = schema_new_name(binding->schema, stored_name);
        const struct slice name = new_name ? slice_of(new_name) : stored_name;
        const size_t column = name_index_find(&binding->columns->names, name);

        if (column < binding->columns->count)
            currencies_settle(currencies, column, sign);
        for (size_t i = binding->columns->count; i < binding->bound_count; i++)
            if (binding->bound[i].is_input && name_matches_loosely(binding->bound[i].name, name))
                currencies_settle(currencies, i, sign);
    }
}

void currencies_pack(const struct currencies *currencies, struct buffer *out)
{
    const struct binding *binding = currencies->binding;

    for (size_t i = 0; i < binding->bound_count; i++) {
        if (currencies->signs[i][0] &&
            (i < binding->columns->count || binding->bound[i].is_input)) {
            pack_slice(out, binding->bound[i].name);
            pack_slice(out, slice_of(currencies->signs[i]));
        }
    }
}

int currencies_load(struct currencies *currencies, struct kv *kv, uint64_t table, uint64_t id)
{
    struct buffer bytes = {0};

    int err = meta_blob_get(kv, table, id, &bytes);
    if (!err)
        currencies_unpack(currencies, buffer_slice(&bytes));
    currencies->has_new = false;
    buffer_release(&bytes);
    return err;
}

int currencies_store(const struct currencies *currencies, struct kv *kv, uint64_t table,
                     uint64_t *id)
{
    struct buffer bytes = {0};

    if (!currencies->has_new)
        return 0;
    currencies_pack(currencies, &bytes);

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
