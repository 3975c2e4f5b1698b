#include "storage/kv/page_format.h"

#include <lmdb.h>

bool page_is_meta(const struct meta_page *meta, size_t number)
{
    size_t page_size = meta->free_tree.page_size;

    return meta->head.number == number && meta->head.kind == PAGE_META && meta->magic == MAGIC &&
           meta->version == FORMAT_VERSION && page_size >= PAGE_SIZE_MIN &&
           page_size <= PAGE_SIZE_MAX && (page_size & (page_size - 1)) == 0 &&
           meta->free_tree.flags == MDB_INTEGERKEY && meta->main_tree.flags == 0 &&
           meta->free_tree.depth <= DEPTH_MAX && meta->main_tree.depth <= DEPTH_MAX &&
           meta->last_page > 0 && meta->last_page < MAP_SIZE_MAX / page_size;
}

/* Commits alternate between the two meta pages, and every store has had a commit. */
bool page_metas_agree(const struct meta_page metas[2])
{
    const size_t even = metas[0].transaction;
    const size_t odd = metas[1].transaction;

    return even % 2 == 0 && (odd == even + 1 || odd + 1 == even) &&
           metas[0].free_tree.page_size == metas[1].free_tree.page_size;
}

size_t page_number_at(const char *bytes)
{
    size_t number;

    memcpy(&number, bytes, sizeof number);
    return number;
}

size_t page_count_slots(const struct page_head *head)
{
    return (head->gap_start - sizeof *head) / sizeof(uint16_t);
}

static size_t slot_offset(const struct page_head *head, size_t index)
{
    return ((const uint16_t *)(head + 1))[index];
}

bool page_has_sound_slots(const struct page_head *head, size_t page_size)
{
    size_t taken = 0;

    if (head->gap_start <= sizeof *head || head->gap_start % 2 || head->gap_start > head->gap_end ||
        head->gap_end > page_size)
        return false;
    for (size_t i = 0; i < page_count_slots(head); i++) {
        size_t offset = slot_offset(head, i);
        struct slot slot;

        if (offset < head->gap_end || offset % 2 || offset + sizeof slot > page_size)
            return false;
        memcpy(&slot, (const char *)head + offset, sizeof slot);

        uint64_t size = sizeof slot + slot.key_size;
        if (head->kind == PAGE_LEAF)
            size += slot.flags == SLOT_OVERFLOWS ? sizeof(size_t) : slot.size;
        if (offset + size > page_size || slot.key_size > KEY_SIZE_MAX ||
            (head->kind == PAGE_LEAF && slot.flags > SLOT_OVERFLOWS))
            return false;
        taken += size + size % 2;
    }
    return taken == page_size - head->gap_end;
}

struct slot page_slot(const struct page_head *head, size_t index, struct slice *key)
{
    const char *at = (const char *)head + slot_offset(head, index);
    struct slot slot;

    memcpy(&slot, at, sizeof slot);
    *key = (struct slice){at + sizeof slot, slot.key_size};
    return slot;
}
