/* One try at a delivery, shared by delivery.c, which decides, and place.c, which files it. */
#ifndef LOAD_STATE_H
#define LOAD_STATE_H

#include "load/delivery.h"
#include "load/read/resume.h"

struct attempt {
    struct delivery *delivery;
    struct buffer shown_path;  /* in UTF-8, as audit.csv is */
    struct buffer review_path; /* likewise: where a file that is being renamed is now */

    /*
     * Appended or replayed bytes that are not applied are set aside: a second try reads them, after
     * a header, as the file that review/ is to get.
     */
    bool is_aside;
    bool is_appendage;
    struct buffer head; /* read before the bytes: that header, and a cut line that they continue */
    struct draft *copy; /* of replayed bytes */
    struct buffer verdict;  /* why it is held, by an earlier try */
    struct error breakdown; /* the system's error that ended an earlier try */

    /* What the try in hand reads. */
    struct cargo cargo;
    struct content content;
    struct text origin;
    struct buffer line_end;       /* to go between the file's unended last line and an append */
    struct resumption resumption; /* or whether the append continues that line */
    bool is_detached;             /* an append to a file that is gone */
    uint64_t pinned;
    struct batch approved; /* the batch whose plan it is to carry out, or batch 0 */
    struct intake *intake;

    /* And what came of it. */
    enum batch_status status;
    bool is_stale;
    struct buffer message;
};

static inline bool attempt_proposes(const struct attempt *attempt)
{
    return text_starts_with(text_of(attempt->delivery->path), "review/");
}

/* For the publishing job: stores the bytes, and puts the file where its status says. */
int attempt_place(void *context, struct pending *pending, struct batch *batch);

#endif
