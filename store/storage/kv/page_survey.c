#include "storage/kv/page_survey.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/disk.h"
#include "base/error.h"
#include "base/memory.h"
#include "storage/kv/checksum.h"
#include "storage/kv/kv.h"
#include "storage/kv/meta_copy.h"

static void report(const struct page_survey *survey, size_t page, const char *is)
{
    char fault[160];

    snprintf(fault, sizeof fault, "page %zu of " KV_FILE " %s", page, is);
    if (survey->report)
        survey->report(survey->context, fault);
}

static bool read_meta(int fd, size_t number, struct meta_page *meta)
{
    for (size_t size = PAGE_SIZE_MIN; size <= PAGE_SIZE_MAX; size *= 2)
        if (!disk_read(fd, meta, sizeof *meta, number * size) && page_is_meta(meta, number))
            return true;
    *meta = (struct meta_page){0};
    return false;
}

static int choose_meta(struct page_survey *survey)
{
    struct meta_page metas[2];
    struct meta_page copy;
    const bool is_read[] = {read_meta(survey->fd, 0, &metas[0]),
                            read_meta(survey->fd, 1, &metas[1])};
    const bool agree = is_read[0] && is_read[1] && page_metas_agree(metas);
    const bool has_copy = meta_copy_read(survey->directory, &copy);
    bool copy_fits = has_copy && !is_read[0] && !is_read[1];

    for (size_t i = 0; i < COUNT_OF(metas); i++) {
        copy_fits |= has_copy && is_read[i] && copy.transaction - metas[i].transaction <= 1;
        if (!is_read[i])
            report(survey, i, "is not a meta page");
    }
    survey->meta = metas[!is_read[0] || metas[1].transaction > metas[0].transaction];
    if (copy_fits && (!agree || copy.transaction >= survey->meta.transaction))
        survey->meta = copy;
    else
        survey->may_be_old = !agree;
    survey->page_size = survey->meta.free_tree.page_size;
    return survey->page_size
               ? 0
               : error_set(
                     EUCLEAN,
                     "the store is damaged: " KV_FILE
                     " has lost both of its meta pages, so none of its records can be trusted");
}

/* False if the page does not exist, or has a use already. */
static bool claim(struct page_survey *survey, size_t page)
{
    const unsigned char bit = 1U << page % 8;

    if (page < 2 || page > survey->meta.last_page || (survey->claimed[page / 8] & bit))
        return false;
    survey->claimed[page / 8] |= bit;
    return true;
}

static bool read_tree_page(const struct page_survey *survey, size_t number, unsigned kind,
                           struct page_head *page)
{
    return !disk_read(survey->fd, page, survey->page_size, (uint64_t)number * survey->page_size) &&
           page->number == number && page->kind == kind &&
           page_has_sound_slots(page, survey->page_size);
}

static void claim_free_list(struct page_survey *survey, struct slot slot, struct slice key)
{
    const char *value = key.data + key.size;
    const bool overflows = slot.flags == SLOT_OVERFLOWS;
    char *list = overflows && slot.size / survey->page_size < survey->meta.last_page
                     ? memory_new(slot.size)
                     : NULL;

    if (list && !disk_read(survey->fd, list, slot.size,
                           page_number_at(value) * survey->page_size + sizeof(struct page_head)))
        value = list;

    bool is_sound = (!overflows || value == list) && slot.size >= sizeof(size_t) &&
                    page_number_at(value) < slot.size / sizeof(size_t);
    for (size_t i = 1; is_sound && i <= page_number_at(value); i++)
        is_sound = claim(survey, page_number_at(value + i * sizeof(size_t)));
    survey->lacks_free_list |= !is_sound;
    memory_free(list);
}

/* The keys that a page's records lie between. */
struct bounds {
    struct slice first;
    struct slice last;
};

static bool has_sound_keys(const struct page_head *leaf)
{
    for (size_t i = 0; i < page_count_slots(leaf); i++) {
        struct kv_key room;
        struct slice key;
        const struct slot slot = page_slot(leaf, i, &key);

        if (!slot.flags && !checksum_is_for_key(kv_key_original(key, &room),
                                                (struct slice){key.data + key.size, slot.size}))
            return false;
    }
    return true;
}

static int take_leaf(struct page_survey *survey, const struct tree_head *tree,
                     const struct page_head *leaf, struct bounds bounds)
{
    struct slice key;

    if (tree == &survey->meta.free_tree) {
        for (size_t i = 0; i < page_count_slots(leaf); i++) {
            const struct slot slot = page_slot(leaf, i, &key);

            claim_free_list(survey, slot, key);
        }
        return 0;
    }
    if (!has_sound_keys(leaf)) {
        report(survey, leaf->number, "has a record under the wrong key");
        gaps_add(&survey->gaps, bounds.first, bounds.last);
    }
    return number_list_add(&survey->leaves, leaf->number);
}

static void note_lost(struct page_survey *survey, const struct tree_head *tree, size_t number,
                      struct bounds bounds)
{
    report(survey, number, "is malformed or missing");
    if (tree == &survey->meta.free_tree)
        survey->lacks_free_list = true;
    else
        gaps_add(&survey->gaps, bounds.first, bounds.last);
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than DEPTH_MAX. */
static int walk(struct page_survey *survey, const struct tree_head *tree, size_t number,
                size_t level, struct bounds bounds)
{
    const bool is_leaf = level + 1 >= tree->depth;
    struct page_head *page = memory_new(survey->page_size);
    int err = 0;

    if (!page)
        return ENOMEM;
    if (!read_tree_page(survey, number, is_leaf ? PAGE_LEAF : PAGE_BRANCH, page) ||
        !claim(survey, number)) {
        survey->lacks_branch |= !is_leaf;
        note_lost(survey, tree, number, bounds);
    } else if (is_leaf) {
        err = take_leaf(survey, tree, page, bounds);
    } else {
        for (size_t i = 0; i < page_count_slots(page) && !err; i++) {
            struct bounds part = bounds;
            struct slice key;
            const struct slot slot = page_slot(page, i, &key);

            part.first = i ? key : bounds.first;
            if (i + 1 < page_count_slots(page))
                page_slot(page, i + 1, &part.last);
            err = walk(survey, tree, slot_child(slot), level + 1, part);
        }
    }
    memory_free(page);
    return err;
}

/* A free leaf has records that were deleted since, so without the free list none is taken. */
static int find_orphans(struct page_survey *survey)
{
    const bool takes_leaves =
        survey->lacks_branch && !survey->lacks_free_list && !survey->may_be_old;
    struct page_head *page = memory_new(survey->page_size);
    struct stat status;

    int err = !page                        ? ENOMEM
              : fstat(survey->fd, &status) ? error_system("cannot measure " KV_FILE)
                                           : 0;
    for (size_t number = 2; !err && number < (size_t)status.st_size / survey->page_size; number++) {
        if (!claim(survey, number) ||
            disk_read(survey->fd, page, sizeof *page, (uint64_t)number * survey->page_size) ||
            page->number != number)
            continue;
        if (page->kind == PAGE_OVERFLOW)
            err = number_list_add(&survey->large_values, number);
        else if (takes_leaves && read_tree_page(survey, number, PAGE_LEAF, page))
            err = number_list_add(&survey->leaves, number);
    }
    memory_free(page);
    return err;
}

int page_survey_run(struct page_survey *survey)
{
    const struct tree_head *const trees[] = {&survey->meta.main_tree, &survey->meta.free_tree};

    int err = choose_meta(survey);
    if (!err && !(survey->claimed = memory_zeroed(survey->meta.last_page / 8 + 1, 1)))
        err = ENOMEM;
    for (size_t i = 0; i < COUNT_OF(trees) && !err; i++)
        if (trees[i]->root != NO_PAGE)
            err = walk(survey, trees[i], trees[i]->root, 0, (struct bounds){{0}});
    if (!err && survey->gaps.bounds.size)
        err = find_orphans(survey);
    return err ? err : buffer_status(&survey->gaps.bounds);
}

void page_survey_release(struct page_survey *survey)
{
    number_list_release(&survey->leaves);
    number_list_release(&survey->large_values);
    gaps_release(&survey->gaps);
    memory_free(survey->claimed);
}
