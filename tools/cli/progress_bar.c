#include "progress_bar.h"

#include <stdio.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "terminal.h"

#define CLEAR_LINE "\r\033[K"
#define DRAWING_INTERVAL (CLOCK_SECOND / 10)

enum {
    LABEL_WIDTH = 24,
    BAR_WIDTH = 24,
};

static uint64_t next_drawing; /* 0 while there is no line */

void progress_bar_draw(struct slice label, uint64_t done, uint64_t total, const char *note)
{
    struct buffer line = {0};

    if (clock_steady() < next_drawing)
        return;
    next_drawing = clock_steady() + DRAWING_INTERVAL;
    if (!is_capable_terminal(stderr))
        return;
    buffer_add_escaped(&line, slice_clip(label, LABEL_WIDTH));
    if (total > 0) {
        double share = done < total ? (double)done / (double)total : 1;
        size_t filled = (size_t)(share * BAR_WIDTH);

        buffer_add_string(&line, " [");
        buffer_add_repeated(&line, '#', filled);
        buffer_add_repeated(&line, '.', BAR_WIDTH - filled);
        buffer_printf(&line, "] %3d%%", (int)(share * 100));
    }
    fprintf(stderr, CLEAR_LINE "%s %s", buffer_string(&line), note);
    buffer_release(&line);
}

void progress_bar_clear(void)
{
    if (next_drawing && is_capable_terminal(stderr))
        fputs(CLEAR_LINE, stderr);
    next_drawing = 0;
}
