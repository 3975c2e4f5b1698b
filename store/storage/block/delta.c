#include "storage/block/delta.h"

#include <assert.h>

enum {
    STEP_OVERHEAD = 2 * PACK_NUMBER_MAX
};

struct step {
    uint64_t size;
    uint64_t offset;
    const char *bytes; /* NULL for a copy */
};

static inline struct step take_step(struct unpack *in)
{
    uint64_t lead = unpack_number(in);

    if (lead % 2 == 0)
        return (struct step){lead / 2, unpack_number(in), NULL};

    struct slice bytes = unpack_bytes(in, lead / 2);
    return (struct step){bytes.size, 0, bytes.data};
}

static ALWAYS_INLINE char *write_step(char *at, struct step step)
{
    if (!step.size)
        return at;
    at = pack_number_at(at, step.size * 2 + (step.bytes != NULL));
    return step.bytes ? slice_put(at, (struct slice){step.bytes, step.size})
                      : pack_number_at(at, step.offset);
}

static inline void add_step(struct buffer *delta, struct step step)
{
    char *at = buffer_reserve(delta, STEP_OVERHEAD + (step.bytes ? step.size : 0));

    if (at)
        delta->size += (size_t)(write_step(at, step) - at);
}

void delta_add_bytes(struct buffer *delta, struct slice bytes)
{
    add_step(delta, (struct step){bytes.size, 0, bytes.data});
}

void delta_encoder_start(struct delta_encoder *delta_encoder, const char *base,
                         const char *range_start)
{
    delta_encoder->steps.size = delta_encoder->size = 0;
    delta_encoder->base = base;
    delta_encoder->copied_from = (size_t)(range_start - base);
}

void delta_encoder_release(struct delta_encoder *delta_encoder)
{
    buffer_release(&delta_encoder->steps);
}

void delta_encoder_replace_all(struct delta_encoder *delta_encoder, struct slice old,
                               struct slice new)
{
    size_t start = (size_t)(old.data - delta_encoder->base);
    struct step copy = {start - delta_encoder->copied_from, delta_encoder->copied_from, NULL};
    char *at = buffer_reserve(&delta_encoder->steps, (size_t)2 * STEP_OVERHEAD + new.size);

    delta_encoder->size += copy.size + new.size;
    delta_encoder->copied_from = start + old.size;
    if (at)
        delta_encoder->steps.size +=
            (size_t)(write_step(write_step(at, copy), (struct step){new.size, 0, new.data}) - at);
}

void delta_encoder_replace(struct delta_encoder *delta_encoder, struct slice old, struct slice new)
{
    size_t head = slice_shared_size(old, new);
    size_t tail = slice_shared_end_size(slice_after(old, head), slice_after(new, head));

    delta_encoder_replace_all(delta_encoder,
                              (struct slice){old.data + head, old.size - head - tail},
                              (struct slice){slice_after(new, head).data, new.size - head - tail});
}

void delta_encoder_finish(struct delta_encoder *delta_encoder, const char *end)
{
    delta_encoder_replace_all(delta_encoder, (struct slice){end, 0}, (struct slice){0});
}

bool delta_apply(struct slice delta, struct slice base, struct buffer *out)
{
    struct unpack in = unpack_of(delta);

    while (unpack_has_more(&in)) {
        struct step step = take_step(&in);

        if (!step.bytes && (step.offset > base.size || step.size > base.size - step.offset))
            return false;
        buffer_add(out, step.bytes ? step.bytes : base.data + step.offset, step.size);
    }
    return !in.failed;
}

void delta_compose(struct slice first, struct slice second, struct buffer *out)
{
    struct unpack earlier = unpack_of(first);
    struct step source = {0};
    uint64_t start = 0; /* of `source`, in what the first delta makes */

    for (struct unpack later = unpack_of(second); unpack_has_more(&later);) {
        struct step step = take_step(&later);

        if (step.bytes)
            add_step(out, step);
        while (!step.bytes && step.size) {
            while (start + source.size <= step.offset && unpack_has_more(&earlier)) {
                start += source.size;
                source = take_step(&earlier);
            }
            assert(start <= step.offset && step.offset < start + source.size);

            uint64_t skip = step.offset - start;
            uint64_t size = min(step.size, source.size - skip);
            add_step(out, (struct step){size, source.offset + skip,
                                        source.bytes ? source.bytes + skip : NULL});
            step.offset += size;
            step.size -= size;
        }
    }
}
