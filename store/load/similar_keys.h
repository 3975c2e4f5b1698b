/*
 * Finds a stored key that differs from a new one only in letter case or invisible spaces. Keys are
 * sorted, so the search spells the key out from its start, tries each other spelling of the next
 * character, and gives one up as soon as no stored key starts so.
 */
#ifndef LOAD_SIMILAR_KEYS_H
#define LOAD_SIMILAR_KEYS_H

#include "base/numbers.h"
#include "storage/table/version.h"

enum {
    DIFFERS_IN_CASE = 1,
    DIFFERS_IN_SPACES = 2,
};

/* Start one as {0}, and set the first two. */
struct key_search {
    struct kv *kv;
    const struct version *version;

    /* The result: some of the flags above, or 0 if there is no such key. */
    unsigned differences;
    struct buffer spelling;

    struct slice key;
    bool is_text[ENCODED_KEY_MAX + 1]; /* for each of its bytes */
    unsigned seeks_left;
    struct finder finder;
    struct buffer nearest;        /* the stored key that was found last */
    struct number_list dead_ends; /* the hashes of starts that no stored key has */
};

/* `key` is encoded. The search is bounded, so it can miss one among many near spellings. */
int key_search_run(struct key_search *search, struct slice key);
void key_search_release(struct key_search *search);

/* Whether it is a space other than the usual one, or has no width. */
bool character_is_invisible(struct slice character);

#endif
