#include "storage/kv/gaps.h"

#include "base/varint.h"

void gaps_add(struct gaps *gaps, struct slice first, struct slice last)
{
    pack_slice(&gaps->bounds, first);
    pack_slice(&gaps->bounds, last);
}

void gaps_release(struct gaps *gaps)
{
    buffer_release(&gaps->bounds);
}

bool gaps_reach(const struct gaps *gaps, const struct kv_key *start, size_t prefix)
{
    for (struct unpack in = unpack_of(buffer_slice(&gaps->bounds)); unpack_has_more(&in);) {
        struct slice first = unpack_slice(&in);
        const struct slice last = unpack_slice(&in);

        first.size = min(first.size, prefix);
        if (slice_compare(first, (struct slice){start->data, prefix}) <= 0 &&
            (!last.size || slice_compare(last, kv_key_slice(start)) >= 0))
            return true;
    }
    return false;
}
