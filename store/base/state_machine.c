#include "base/state_machine.h"

#include <stdio.h>
#include <stdlib.h>

unsigned state_move(const struct state_rule *machine, unsigned from, unsigned to)
{
    if (machine[from].next & STATE_BIT(to))
        return to;
    fprintf(stderr, "upsertfs: internal error: the state \"%s\" cannot follow \"%s\"\n",
            machine[to].name, machine[from].name);
    abort();
}
