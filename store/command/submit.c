#include "command/submit.h"

#include "command/follow.h"
#include "command/undo.h"

static int catch_up(struct table *table)
{
    follow_catch_up(table);
    return undo_resume(table);
}

int submit_delivery(struct delivery *delivery)
{
    delivery->catch_up = catch_up;
    return delivery_run(delivery);
}
