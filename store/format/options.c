#include "format/options.h"

struct read_options read_options_inherit(const struct read_options *own,
                                         const struct read_options *leader)
{
    struct read_options options = own->has_format ? *own : *leader;

    if (own->delimiter) {
        options.delimiter = own->delimiter;
        memcpy(options.delimiter_rest, own->delimiter_rest, sizeof options.delimiter_rest);
    }
    if (own->encoding[0])
        memcpy(options.encoding, own->encoding, sizeof options.encoding);
    if (!own->header || own->insists_on_header)
        options.header = options.insists_on_header = own->header;
    options.quote = (char)(own->quote != '"' ? own->quote : options.quote);
    options.escape = (char)(own->escape ? own->escape : options.escape);
    options.skip_lines = own->skip_lines ? own->skip_lines : options.skip_lines;
    options.skip_footer = own->skip_footer ? own->skip_footer : options.skip_footer;
    options.trailer = own->trailer ? own->trailer : options.trailer;
    options.sheet = own->sheet ? own->sheet : options.sheet;
    options.pads_short_rows |= own->pads_short_rows;
    return options;
}
