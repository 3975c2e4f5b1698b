#include "gc/pace.h"

#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/thresholds.h"

#define POLL_INTERVAL (CLOCK_SECOND / 20)

int pace_yield(struct pace *pace)
{
    struct store *store = pace->store;
    const uint64_t interval = min(POLL_INTERVAL, thresholds.pause);

    for (; !store->compactor.is_stopping && pace->patience >= interval &&
           !budget_is_idle(&store->budget);
         pace->patience -= interval)
        usleep((useconds_t)interval);
    return store->compactor.is_stopping ? error_plain(ECANCELED) : 0;
}
