/* The structs and numbers of LMDB's file format, version 1. Private to storage/kv/. */
#ifndef STORAGE_KV_PAGE_FORMAT_H
#define STORAGE_KV_PAGE_FORMAT_H

#include "base/slice.h"
#include <stdbool.h>
#include <stdint.h>

#define MAGIC 0xBEEFC0DE
#define NO_PAGE SIZE_MAX

enum {
    FORMAT_VERSION = 1,
    PAGE_SIZE_MIN = 4 << 10,
    PAGE_SIZE_MAX = 32 << 10,
    DEPTH_MAX = 32,
    KEY_SIZE_MAX = 511,

    PAGE_BRANCH = 1,
    PAGE_LEAF = 2,
    PAGE_OVERFLOW = 4,
    PAGE_META = 8,
    SLOT_OVERFLOWS = 1,
};

/* In a branch or a leaf, the 16-bit offsets of its slots follow, in key order. */
struct page_head {
    size_t number;
    uint16_t unused;
    uint16_t kind;
    union {
        struct {
            uint16_t gap_start; /* the slots fill the page from the gap's end on */
            uint16_t gap_end;
        };
        uint32_t overflow_count;
    };
};

/* Its key follows; and then, in a leaf, the value or the number of its first overflow page. */
struct slot {
    uint32_t size;  /* of the value; in a branch, the low part of the child's page number */
    uint16_t flags; /* in a branch, the high part */
    uint16_t key_size;
};

struct tree_head {
    uint32_t page_size; /* only in the tree of free pages */
    uint16_t flags;
    uint16_t depth;
    size_t page_counts[3];
    size_t records;
    size_t root;
};

struct meta_page {
    struct page_head head;
    uint32_t magic;
    uint32_t version;
    void *address;
    size_t map_size;
    struct tree_head free_tree; /* by transaction: a count, and that many page numbers */
    struct tree_head main_tree;
    size_t last_page;
    size_t transaction;
};

/* The largest size that data.mdb may have. */
#define MAP_SIZE_MAX ((size_t)1 << (sizeof(size_t) > 4 ? 42 : 30))

bool page_is_meta(const struct meta_page *meta, size_t number);

/* Whether two meta pages are those of consecutive commits. */
bool page_metas_agree(const struct meta_page metas[2]);

/* Whether the slots lie within the page, and take up all of it after the gap. */
bool page_has_sound_slots(const struct page_head *head, size_t page_size);

/* These need sound slots. A leaf's value, or the number of its first page, follows the key. */
size_t page_count_slots(const struct page_head *head);
struct slot page_slot(const struct page_head *head, size_t index, struct slice *key);

static inline size_t slot_child(struct slot slot)
{
    return slot.size | (uint64_t)slot.flags << 32;
}

size_t page_number_at(const char *bytes);

/* How many pages a value of this size takes, if it has pages of its own. */
static inline size_t page_count_overflow(size_t size, size_t page_size)
{
    return (sizeof(struct page_head) + size + page_size - 1) / page_size;
}

#endif
