/* The state of a delivery while it runs, which the stages share. */
#ifndef LOAD_STATE_H
#define LOAD_STATE_H

#include "load/read/resume.h"
#include "load/request.h"

struct load_state {
    struct delivery *delivery;
    struct buffer escaped_path; /* in UTF-8, as audit.csv is */
    struct buffer review_path;  /* likewise: where a file that is being renamed is now */

    /*
     * Appended or replayed bytes that are not applied are set aside: a second try reads them, after
     * a header, as the file that review/ is to get.
     */
    bool is_quarantined;
    bool is_append_fragment;
    struct buffer head; /* read before the bytes: that header, and a cut line that they continue */
    struct write_buffer *copy; /* of replayed bytes */
    struct buffer hold_cause;  /* why it is held, by an earlier try */
    struct error breakdown;    /* the system's error that ended an earlier try */

    /* What the try in hand reads. */
    struct input_range range;
    struct content content;
    struct slice checkpoint_path;
    struct buffer line_end;       /* to go between the file's unended last line and an append */
    struct resumption resumption; /* or whether the append continues that line */
    bool is_detached;             /* an append to a file that is gone */
    uint64_t pinned;
    struct batch approved; /* the batch whose plan it is to carry out, or batch 0 */
    struct file_scan *scan;

    /* And what came of it. */
    enum batch_status status;
    bool is_stale;
    struct buffer message;
};

static inline bool load_is_proposal(const struct load_state *load)
{
    return slice_starts_with(slice_of(load->delivery->path), "review/");
}

#endif
