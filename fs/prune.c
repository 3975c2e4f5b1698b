#include "prune.h"

#include <errno.h>
#include <sys/uio.h>

#include "base/memory.h"

/*
 * FUSE_NOTIFY_PRUNE of <linux/fuse.h>, which Debian 12's headers and libfuse lack. Unlike the
 * invalidation of a name, it passes over whatever is in use and takes no lock that a request holds.
 */
enum {
    NOTIFY_PRUNE = 9,
    IDS_IN_A_MESSAGE = 4096,
};

struct prune_header {
    uint32_t length; /* with the ids that follow */
    int32_t code;
    uint64_t unique; /* 0 marks a notification */
    uint32_t count;
    uint32_t padding;
    uint64_t spare;
};

static int send_prune(int device, uint64_t *ids, size_t count)
{
    struct prune_header header = {
        .length = (uint32_t)(sizeof header + count * sizeof *ids),
        .code = NOTIFY_PRUNE,
        .count = (uint32_t)count,
    };
    struct iovec parts[] = {{&header, sizeof header}, {ids, count * sizeof *ids}};

    return writev(device, parts, COUNT_OF(parts)) < 0 ? errno : 0;
}

void nodes_prune(struct nodes *nodes, int device)
{
    static bool kernel_lacks_it;
    struct number_list ids = {0};
    int code = kernel_lacks_it ? 0 : nodes_list_surplus(nodes, &ids);

    for (size_t at = 0; at < ids.count && !code; at += IDS_IN_A_MESSAGE)
        code = send_prune(device, ids.items + at, min(ids.count - at, IDS_IN_A_MESSAGE));
    kernel_lacks_it |= code == EINVAL;
    number_list_release(&ids);
}
