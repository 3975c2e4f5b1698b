#include "storage/kv/salvage.h"

#include <fcntl.h>

#include "base/disk.h"
#include "base/error.h"
#include "base/memory.h"
#include "storage/kv/checksum.h"
#include "storage/kv/file_locks.h"
#include "storage/kv/mirror.h"
#include "storage/kv/page_survey.h"
#include "storage/kv/pointer.h"
#include "storage/kv/segment_files.h"

struct salvage {
    struct page_survey survey;
    struct kv_format format;
    struct segment_files segments;
    struct number_list segment_ids; /* of the records that were found, which are not given */
    struct buffer large;
    struct buffer from_segment;

    struct kv *saved;
    kv_visit_fn *visit;
    void *context;
    uint64_t found;   /* records whose keys are known */
    struct gaps lost; /* those of them whose values are not; and in the end, all the gaps */
};

typedef int slot_fn(struct salvage *salvage, struct slot slot, struct slice key);

static int visit_slots(struct salvage *salvage, slot_fn *visit)
{
    const struct page_survey *survey = &salvage->survey;
    struct page_head *leaf = memory_new(survey->page_size);
    int err = leaf ? 0 : ENOMEM;

    for (size_t i = 0; i < survey->leaves.count && !err; i++) {
        err = disk_read(survey->fd, leaf, survey->page_size,
                        survey->leaves.items[i] * survey->page_size);
        if (!err && !page_has_sound_slots(leaf, survey->page_size))
            err = error_set(EIO, "the disk gives other bytes each time that it is read; copy the "
                                 "store to a sound one first");
        for (size_t index = 0; !err && index < page_count_slots(leaf); index++) {
            struct slice key;
            const struct slot slot = page_slot(leaf, index, &key);

            err = key.size ? visit(salvage, slot, key) : 0;
        }
    }
    memory_free(leaf);
    return err == KV_STOP ? 0 : err;
}

/* No bytes if they cannot be read. */
static struct slice read_large(struct salvage *salvage, size_t page, uint64_t offset, uint64_t size)
{
    const struct page_survey *survey = &salvage->survey;

    salvage->large.size = 0;
    if (page > survey->meta.last_page || size / survey->page_size > survey->meta.last_page - page ||
        !buffer_reserve(&salvage->large, size) ||
        disk_read(survey->fd, salvage->large.data, size,
                  page * survey->page_size + sizeof(struct page_head) + offset))
        return (struct slice){0};
    return (struct slice){salvage->large.data, size};
}

static struct slice read_value(struct salvage *salvage, struct slot slot, struct slice key)
{
    const char *value = key.data + key.size;

    return slot.flags == SLOT_OVERFLOWS ? read_large(salvage, page_number_at(value), 0, slot.size)
                                        : (struct slice){value, slot.size};
}

static bool is_intact(struct slice key, struct slice value)
{
    uint64_t checksum;

    if (value.size < CHECKSUM_SIZE)
        return false;
    value.size -= CHECKSUM_SIZE;
    memcpy(&checksum, value.data + value.size, sizeof checksum);
    return checksum == checksum_of(key, value);
}

static bool is_intact_or_pointer(struct slice key, struct slice value)
{
    return is_intact(key, value) || pointer_unpack(key, value, &(struct pointer){0});
}

/* For a record that is known to have been there, whatever has become of its value. */
static int give(struct salvage *salvage, struct slice key, struct slice value)
{
    struct pointer pointer;

    struct slice rest = slice_after(key, 1);

    salvage->found++;
    if (key.data[0] == KEYSPACE_SEGMENT)
        return salvage->saved ? 0 : number_list_add(&salvage->segment_ids, kv_key_take(&rest));
    if (pointer_unpack(key, value, &pointer)) {
        const int err = segment_files_read(&salvage->segments, pointer, &salvage->from_segment);

        if (err && err != EUCLEAN && err != EIO)
            return err;
        value = buffer_slice(&salvage->from_segment);
    }
    if (is_intact(key, value))
        return salvage->visit(salvage->context, key,
                              (struct slice){value.data, value.size - CHECKSUM_SIZE});
    gaps_add(&salvage->lost, key, key);
    return buffer_status(&salvage->large);
}

static int take_original(struct salvage *salvage, struct slot slot, struct slice key)
{
    if (kv_key_is_mirror(key))
        return 0;

    const struct slice value = read_value(salvage, slot, key);
    if (is_intact_or_pointer(key, value))
        return give(salvage, key, value);
    gaps_add(&salvage->survey.gaps, key, key);
    if (slot.flags != SLOT_OVERFLOWS)
        return 0;
    return salvage->large.failed ? buffer_status(&salvage->large)
                                 : number_list_add(&salvage->survey.large_values,
                                                   page_number_at(key.data + key.size));
}

static struct slice find_large(struct salvage *salvage, uint64_t size, struct slice checksum)
{
    const struct number_list *pages = &salvage->survey.large_values;

    for (size_t i = 0; i < pages->count && size > checksum.size; i++)
        if (slice_equal(read_large(salvage, pages->items[i], size - checksum.size, checksum.size),
                        checksum))
            return read_large(salvage, pages->items[i], 0, size);
    return (struct slice){0};
}

/* ENOENT if it was not. */
static int was_given(const struct salvage *salvage, const struct kv_key *kv_key)
{
    struct slice rest = slice_after(kv_key_slice(kv_key), 1);

    if (kv_key->data[0] == KEYSPACE_SEGMENT)
        return number_list_has(&salvage->segment_ids, kv_key_take(&rest)) ? 0 : ENOENT;

    const int err = kv_find(salvage->saved, kv_key);

    return err == ENOENT && gaps_touch(&salvage->lost, kv_key) ? 0 : err;
}

static int take_mirror(struct salvage *salvage, struct slot slot, struct slice mirror_key)
{
    struct buffer mirror = {0};
    struct kv_key room;
    struct slice value;
    uint64_t size;

    if (!kv_key_is_mirror(mirror_key))
        return 0;

    const struct slice key = kv_key_original(mirror_key, &room);
    int err = was_given(salvage, &room);
    if (err == ENOENT) {
        buffer_set(&mirror, read_value(salvage, slot, mirror_key));
        err = buffer_status(&mirror);
        if (!err && mirror_unpack(buffer_slice(&mirror), &value, &size) &&
            checksum_is_for_key(key, value))
            err = give(salvage, key, value.size == size ? value : find_large(salvage, size, value));
    }
    buffer_release(&mirror);
    return err;
}

static int take_root(struct salvage *salvage, struct slot slot, struct slice key)
{
    struct kv_key room;
    const struct slice original = kv_key_original(key, &room);
    struct slice rest = slice_after(original, 1);

    if (original.data[0] != KEYSPACE_ROOT ||
        !checksum_is_for_key(original, read_value(salvage, slot, key)))
        return 0;
    salvage->format.version = (unsigned)kv_key_take(&rest) + 1;
    salvage->format.incompatible =
        salvage->format.version == 1 ? KV_FEATURE_TERMINATED_KEYS : (unsigned)kv_key_take(&rest);
    return KV_STOP;
}

int salvage_open(struct salvage **opened, int directory, struct kv_format *format,
                 void (*report)(void *context, const char *fault), void *context)
{
    struct salvage *salvage = memory_new(sizeof *salvage);

    if (!salvage)
        return ENOMEM;
    *salvage = (struct salvage){{directory, -1, report, context}, *format, {directory}};

    int err = disk_open(directory, KV_FILE, O_RDONLY, &salvage->survey.fd);
    if (!err)
        err = locks_take_file(salvage->survey.fd, false);
    if (!err)
        err = page_survey_run(&salvage->survey);
    if (!err)
        err = visit_slots(salvage, take_root);
    if (err) {
        salvage_close(salvage);
        return err;
    }
    *format = salvage->format;
    *opened = salvage;
    return 0;
}

void salvage_close(struct salvage *salvage)
{
    if (!salvage)
        return;
    disk_close(&salvage->survey.fd);
    page_survey_release(&salvage->survey);
    segment_files_release(&salvage->segments);
    buffer_release(&salvage->large);
    buffer_release(&salvage->from_segment);
    number_list_release(&salvage->segment_ids);
    gaps_release(&salvage->lost);
    memory_free(salvage);
}

uint64_t salvage_count(const struct salvage *salvage)
{
    return salvage->survey.meta.main_tree.records /
           (salvage->format.version >= KV_VERSION_TAGGED ? 2 : 1);
}

int salvage_visit(struct salvage *salvage, kv_visit_fn *visit, void *context)
{
    salvage->visit = visit;
    salvage->context = context;
    return visit_slots(salvage, take_original);
}

int salvage_visit_mirrored(struct salvage *salvage, struct kv *saved, kv_visit_fn *visit,
                           void *context)
{
    const struct buffer *ranges = &salvage->survey.gaps.bounds;

    number_list_sort(&salvage->segment_ids);
    salvage->saved = saved;
    salvage->visit = visit;
    salvage->context = context;

    const int err = salvage->found < salvage_count(salvage) ? visit_slots(salvage, take_mirror) : 0;
    if (err)
        return err;
    if (salvage->found != salvage_count(salvage) && !ranges->size)
        gaps_add(&salvage->lost, (struct slice){0}, (struct slice){0});
    else if (salvage->found != salvage_count(salvage))
        buffer_add_slice(&salvage->lost.bounds, buffer_slice(ranges));
    return ranges->failed ? buffer_status(ranges) : buffer_status(&salvage->lost.bounds);
}

const struct gaps *salvage_gaps(const struct salvage *salvage)
{
    return &salvage->lost;
}

bool salvage_may_be_old(const struct salvage *salvage)
{
    return salvage->survey.may_be_old;
}
