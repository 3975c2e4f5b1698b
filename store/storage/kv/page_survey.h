/*
 * Finds the leaves of a damaged data.mdb, without LMDB and trusting no page. Below a lost branch
 * they are those pages that are neither free nor reached in another way. Private to storage/kv/.
 */
#ifndef STORAGE_KV_PAGE_SURVEY_H
#define STORAGE_KV_PAGE_SURVEY_H

#include "base/numbers.h"
#include "storage/kv/gaps.h"
#include "storage/kv/page_format.h"

/* Set the first four members, and zero the rest. */
struct page_survey {
    int directory;
    int fd;
    void (*report)(void *context, const char *fault); /* or NULL */
    void *context;

    struct meta_page meta;
    bool may_be_old; /* the meta page of a later commit may have been lost */
    size_t page_size;
    struct number_list leaves;
    struct number_list large_values; /* the first pages of those that no leaf is known to name */
    struct gaps gaps;
    unsigned char *claimed; /* a bit for each page */
    bool lacks_branch;
    bool lacks_free_list;
};

/* EUCLEAN only if no meta page is left. Release it after a failure too. */
int page_survey_run(struct page_survey *survey);
void page_survey_release(struct page_survey *survey);

#endif
