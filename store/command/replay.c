#include "command/replay.h"

#include <stdio.h>

int replay_batch(struct delivery *delivery, const struct batch *batch)
{
    struct buffer path = {0};

    buffer_add_slice(&path, batch->file);
    delivery->origin = ORIGIN_REPLAY;
    delivery->has_batch_lock = true;
    delivery->path = buffer_string(&path);
    snprintf(delivery->user.string, sizeof delivery->user.string, "%.*s", (int)batch->user.size,
             batch->user.data);

    int err = path.failed       ? buffer_status(&path)
              : delivery->trial ? delivery_try(delivery)
                                : delivery_run(delivery);
    buffer_release(&path);
    return delivery->state == DELIVERY_RECORDED ? 0 : err;
}
