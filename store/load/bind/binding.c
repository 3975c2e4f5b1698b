#include "load/bind/binding.h"

struct slice binding_soft_flag(const struct binding *binding, bool is_live)
{
    if (binding->bound[binding->soft_column].type.kind == TYPE_BOOLEAN)
        return slice_of(is_live ? "true" : "false");
    return slice_of(is_live ? "1" : "0");
}
