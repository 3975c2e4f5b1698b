#include "load/similar_keys.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/utf8.h"
#include "expr/text.h"
#include "value/key.h"

enum {
    SEEKS_MAX = 200
};

#define NO_BREAK_SPACE "\xC2\xA0"
#define ZERO_WIDTH_SPACE "\xE2\x80\x8B"

/* A stored key is searched for the first few of these, at the ends of its parts. */
static const char *const invisible[] = {
    NO_BREAK_SPACE, ZERO_WIDTH_SPACE, UTF8_BOM,       "\xC2\xAD",
    "\xE2\x80\x89", "\xE2\x80\x8C",   "\xE2\x80\x8D", "\xE2\x80\x8E",
    "\xE2\x80\x8F", "\xE2\x80\xAF",   "\xE2\x81\xA0", "\xE3\x80\x80",
};
enum {
    INVISIBLE_SEARCHED = 3
};

bool character_is_invisible(struct slice character)
{
    for (size_t i = 0; character.size > 1 && i < COUNT_OF(invisible); i++)
        if (slice_equal(character, slice_of(invisible[i])))
            return true;
    return false;
}

static bool is_start_of(struct slice start, struct slice key)
{
    return slice_shared_size(start, key) == start.size;
}

/* Whether some stored key starts with the spelling so far. */
static int can_go_on(struct key_search *search, bool *can)
{
    const struct slice start = buffer_slice(&search->spelling);
    const uint64_t hash = hash_slice(start, 0);
    struct entry entry;

    *can = is_start_of(start, buffer_slice(&search->nearest));
    if (*can || !search->seeks_left)
        return 0;
    for (size_t i = 0; i < search->dead_ends.count; i++)
        if (search->dead_ends.items[i] == hash)
            return 0;
    search->seeks_left--;

    const int err = finder_seek(&search->finder, search->kv, search->version->table->id,
                                search->version->blocks, start, &entry);
    *can = !err && is_start_of(start, entry.key);
    if (*can)
        buffer_set(&search->nearest, entry.key);
    return err || *can ? err : number_list_add(&search->dead_ends, hash);
}

static int conclude(struct key_search *search, unsigned differences)
{
    struct entry entry = {0};
    const int err =
        differences ? finder_find(&search->finder, search->kv, search->version->table->id,
                                  search->version->blocks, buffer_slice(&search->spelling), &entry)
                    : 0;

    search->differences = !err && row_is_live(&entry.row) ? differences : 0;
    return err;
}

/* What may stand in a stored key for the next `taken` bytes of the new one. */
struct alternative {
    struct slice text;
    size_t taken;
    unsigned difference;
};

static size_t list_alternatives(const struct key_search *search, size_t at, char room[static 4],
                                struct alternative *list)
{
    const struct slice rest = slice_after(search->key, at);
    const bool is_text = search->is_text[at];
    const struct slice character = {rest.data, is_text ? max(slice_character_size(rest), 1)
                                                       : min(rest.size, 1)};
    const struct slice other = {room, is_text ? text_put_other_case(rest, room) : 0};
    size_t count = 0;

    if (character.size)
        list[count++] = (struct alternative){character, character.size, 0};
    if (other.size)
        list[count++] = (struct alternative){other, character.size, DIFFERS_IN_CASE};
    if (is_text && character_is_invisible(character)) {
        list[count++] = (struct alternative){slice_of(""), character.size, DIFFERS_IN_SPACES};
        list[count++] = (struct alternative){slice_of(" "), character.size, DIFFERS_IN_SPACES};
    } else if (is_text && rest.data[0] == ' ') {
        list[count++] = (struct alternative){slice_of(NO_BREAK_SPACE), 1, DIFFERS_IN_SPACES};
    }
    for (size_t i = 0; is_text != (at && search->is_text[at - 1]) && i < INVISIBLE_SEARCHED; i++)
        list[count++] = (struct alternative){slice_of(invisible[i]), 0, DIFFERS_IN_SPACES};
    return count;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as a key is long. */
static int spell_from(struct key_search *search, size_t at, unsigned differences)
{
    const size_t size = search->spelling.size;
    struct alternative list[4 + INVISIBLE_SEARCHED];
    char room[4];

    const size_t count = list_alternatives(search, at, room, list);
    int err = at == search->key.size ? conclude(search, differences) : 0;
    for (size_t i = 0; i < count && !err && !search->differences; i++) {
        bool can = false;

        search->spelling.size = size;
        buffer_add_slice(&search->spelling, list[i].text);
        err = search->spelling.failed ? buffer_status(&search->spelling) : can_go_on(search, &can);
        if (!err && can)
            err = spell_from(search, at + list[i].taken, differences | list[i].difference);
    }
    return err;
}

int key_search_run(struct key_search *search, struct slice key)
{
    const struct definition *definition = search->version->definition;
    char scratch[VALUE_MAX];
    struct slice rest = key;
    bool has_text = false;

    memset(search->is_text, 0, sizeof search->is_text);
    for (size_t i = 0; i < definition->schema->key.count; i++) {
        const size_t start = key.size - rest.size;
        const struct slice part = key_take_part(&rest, definition->key_types[i], scratch);

        if (definition->key_types[i].kind == TYPE_TEXT) {
            memset(search->is_text + start, true, part.size);
            has_text = true;
        }
    }
    search->key = key;
    search->seeks_left = SEEKS_MAX;
    search->spelling.size = search->differences = 0;
    return has_text ? spell_from(search, 0, 0) : 0;
}

void key_search_release(struct key_search *search)
{
    buffer_release(&search->spelling);
    buffer_release(&search->nearest);
    finder_release(&search->finder);
    number_list_release(&search->dead_ends);
}
