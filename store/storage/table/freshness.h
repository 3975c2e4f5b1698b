/*
 * When a table last had a delivery, and whether that is too long ago for its expect_every. This is
 * worked out from the batch records, which outlive expiry.
 */
#ifndef STORAGE_TABLE_FRESHNESS_H
#define STORAGE_TABLE_FRESHNESS_H

#include "storage/table/version.h"

struct freshness {
    /* The time of the newest applied delivery that no undo or reread made; 0 if there is none. */
    uint64_t last_delivery;
    uint64_t expect_every; /* 0 if the table is never overdue; the rest is then zero too */
    uint64_t since;        /* `last_delivery`, or else when the table got the option */
    bool is_overdue;
};

/* Judges a version by the present time. */
int freshness_find(const struct version *version, struct freshness *freshness);

/* Adds why an overdue table is so. The text stays the same for as long as the table does. */
void freshness_explain(const struct freshness *freshness, struct buffer *out);

#endif
