#include "storage/kv/meta_copy.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/disk.h"
#include "base/hash.h"

struct meta_copy {
    struct meta_page meta;
    uint64_t checksum;
};

static uint64_t checksum_of_meta(const struct meta_page *meta)
{
    return hash_slice((struct slice){(const char *)meta, sizeof *meta}, 0);
}

void meta_copy_write(int fd, int data_fd, size_t page_size, size_t transaction)
{
    struct meta_copy copy;

    if (fd < 0 || disk_read(data_fd, &copy.meta, sizeof copy.meta, transaction % 2 * page_size))
        return;
    copy.checksum = checksum_of_meta(&copy.meta);
    disk_write(fd, &copy, sizeof copy, 0);
}

bool meta_copy_read(int directory, struct meta_page *meta)
{
    struct meta_copy copy = {0};
    int fd = -1;

    const bool is_read = !disk_open(directory, META_COPY_FILE, O_RDONLY, &fd) &&
                         !disk_read(fd, &copy, sizeof copy, 0);
    disk_close(&fd);
    *meta = copy.meta;
    return is_read && copy.checksum == checksum_of_meta(meta);
}
