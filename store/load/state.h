/* The state of a delivery while it runs, which the stages share. */
#ifndef LOAD_STATE_H
#define LOAD_STATE_H

#include "load/convert/conversion.h"
#include "load/read/resume.h"
#include "load/request.h"

struct load_state {
    struct delivery *delivery;
    struct buffer escaped_path; /* in UTF-8, as audit.csv is */
    struct buffer review_path;  /* likewise: where a file that is being renamed is now */

    /* The state to go on in, if the pass in hand has returned ECANCELED to be rolled back. */
    enum delivery_state restart_in;
    struct error cause;   /* why the bytes were quarantined */
    struct error failure; /* why the delivery is being saved or abandoned */
    struct conversion conversion;
    bool is_small; /* each pass runs whole in one transaction */

    /* Set by input_quarantine: the bytes are a file of their own, under a header. */
    bool is_quarantined;
    bool is_append_fragment;
    bool needs_start;   /* they continue a file, and are set aside with all of it */
    struct buffer head; /* read before the bytes: that header, and a cut line that they continue */
    struct write_buffer *copy; /* of replayed bytes */

    /* What the pass in hand reads. */
    struct input_range range;
    struct content content;
    struct slice checkpoint_path;
    struct buffer line_end;       /* to go between the file's unended last line and an append */
    struct resumption resumption; /* or whether the append continues that line */
    bool is_detached;             /* an append to a file that is gone */
    uint64_t pinned;
    struct batch approved; /* the batch whose plan it is to carry out, or batch 0 */
    bool has_other_parts;  /* it is a directory, whose files have changed since that batch */
    struct file_scan *scan;

    /* And what came of it. */
    enum batch_status status;
    bool is_stale;
    bool keeps_conversion;
    struct buffer warnings;
    struct buffer message;
};

static inline bool load_is_proposal(const struct load_state *load)
{
    return path_area(slice_of(load->delivery->path)) == AREA_REVIEW;
}

/* Ends the pass in hand, whose changes are rolled back, so that the delivery goes on in `state`. */
static inline int load_restart(struct load_state *load, enum delivery_state state)
{
    load->restart_in = state;
    return error_plain(ECANCELED);
}

#endif
