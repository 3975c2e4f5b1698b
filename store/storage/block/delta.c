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

    struct text bytes = unpack_bytes(in, lead / 2);
    return (struct step){bytes.size, 0, bytes.data};
}

static IN_LINE char *write_step(char *at, struct step step)
{
    if (!step.size)
        return at;
    at = pack_number_at(at, step.size * 2 + (step.bytes != NULL));
    return step.bytes ? text_put(at, (struct text){step.bytes, step.size})
                      : pack_number_at(at, step.offset);
}

static inline void add_step(struct buffer *patch, struct step step)
{
    char *at = buffer_reserve(patch, STEP_OVERHEAD + (step.bytes ? step.size : 0));

    if (at)
        patch->size += (size_t)(write_step(at, step) - at);
}

void patch_add_bytes(struct buffer *patch, struct text bytes)
{
    add_step(patch, (struct step){bytes.size, 0, bytes.data});
}

void patcher_start(struct patcher *patcher, const char *base, const char *stretch)
{
    patcher->steps.size = patcher->size = 0;
    patcher->base = base;
    patcher->copied_from = (size_t)(stretch - base);
}

void patcher_release(struct patcher *patcher)
{
    buffer_release(&patcher->steps);
}

void patcher_replace_all(struct patcher *patcher, struct text old, struct text new)
{
    size_t start = (size_t)(old.data - patcher->base);
    struct step copy = {start - patcher->copied_from, patcher->copied_from, NULL};
    char *at = buffer_reserve(&patcher->steps, (size_t)2 * STEP_OVERHEAD + new.size);

    patcher->size += copy.size + new.size;
    patcher->copied_from = start + old.size;
    if (at)
        patcher->steps.size +=
            (size_t)(write_step(write_step(at, copy), (struct step){new.size, 0, new.data}) - at);
}

void patcher_replace(struct patcher *patcher, struct text old, struct text new)
{
    size_t head = text_shared_size(old, new);
    size_t tail = text_shared_end_size(text_after(old, head), text_after(new, head));

    patcher_replace_all(patcher, (struct text){old.data + head, old.size - head - tail},
                        (struct text){text_after(new, head).data, new.size - head - tail});
}

void patcher_finish(struct patcher *patcher, const char *end)
{
    patcher_replace_all(patcher, (struct text){end, 0}, (struct text){0});
}

bool patch_apply(struct text patch, struct text base, struct buffer *out)
{
    struct unpack in = unpack_of(patch);

    while (unpack_has_more(&in)) {
        struct step step = take_step(&in);

        if (!step.bytes && (step.offset > base.size || step.size > base.size - step.offset))
            return false;
        buffer_add(out, step.bytes ? step.bytes : base.data + step.offset, step.size);
    }
    return !in.failed;
}

void patch_compose(struct text first, struct text second, struct buffer *out)
{
    struct unpack earlier = unpack_of(first);
    struct step source = {0};
    uint64_t start = 0; /* of `source`, in what the first patch makes */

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
            uint64_t size = smaller(step.size, source.size - skip);
            add_step(out, (struct step){size, source.offset + skip,
                                        source.bytes ? source.bytes + skip : NULL});
            step.offset += size;
            step.size -= size;
        }
    }
}
