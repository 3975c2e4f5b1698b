/* Draws a report as one page of HTML, which has no script and fetches nothing. */
#ifndef REVIEW_PAGE_H
#define REVIEW_PAGE_H

#include "base/buffer.h"
#include "base/json.h"

void page_add(struct buffer *out, const json_t *report);

#endif
