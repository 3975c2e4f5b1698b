/* zstd frames, with one pair of contexts kept for each thread. */
#ifndef BASE_SQUEEZE_H
#define BASE_SQUEEZE_H

#include "base/buffer.h"

enum squeeze_effort {
    SQUEEZE_QUICK = 1,    /* while someone waits */
    SQUEEZE_THOROUGH = 3, /* in the background */
};

/* Both replace the contents of `out`. A frame that squeeze did not write gives EUCLEAN. */
int squeeze(struct text plain, enum squeeze_effort effort, struct buffer *out);
int unsqueeze(struct text frame, struct buffer *out);

#endif
