/* Named states, and the moves between them that are allowed. */
#ifndef BASE_STATE_MACHINE_H
#define BASE_STATE_MACHINE_H

#include <stdbool.h>
#include <stdint.h>

#define STATE_BIT(state) (UINT32_C(1) << (state))

/* A machine is an array of these, indexed by an enum of its states. */
struct state_rule {
    const char *name;
    uint32_t next; /* a STATE_BIT for each state that may follow; none for a final one */
};

static inline bool state_is_final(const struct state_rule *machine, unsigned state)
{
    return machine[state].next == 0;
}

/* Returns `to`. A move that is not allowed is a bug, and aborts before it can reach the store. */
unsigned state_move(const struct state_rule *machine, unsigned from, unsigned to);

#endif
