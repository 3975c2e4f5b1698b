# shellcheck shell=bash
# Bash completion for upsertfs. Commands and options are read from --help.

# Offers those lines of standard input that start with $1.
_upsertfs_offer() {
    local word
    while IFS= read -r word; do
        if [[ $word == "$1"* ]]; then
            COMPREPLY+=("$word")
        fi
    done
}

# Mounts are listed with their store as the source, so no store has to be opened.
_upsertfs_mountpoint_of() {
    findmnt --noheadings --first-only --types fuse.upsertfs --output TARGET \
        --source "$(realpath --quiet -- "${1/#\~/$HOME}")"
}

# Offers a mounted store's tables, or with "cat" the paths in them.
_upsertfs_offer_tables() {
    local verb=$1 store=$2 current=$3 mountpoint path
    mountpoint=$(_upsertfs_mountpoint_of "$store") || return
    compopt -o filenames +o default 2>/dev/null
    while IFS= read -r path; do
        if [[ $verb == cat && -d $path ]]; then
            compopt -o nospace 2>/dev/null
            path+=/
        fi
        COMPREPLY+=("${path#"$mountpoint"/}")
    done < <(compgen -f -- "$mountpoint/$current")
}

_upsertfs() {
    local program=$1 current=$2 previous=$3 verb=${COMP_WORDS[1]} operands=() i
    COMPREPLY=()

    if ((COMP_CWORD == 1)); then
        _upsertfs_offer "$current" < <(
            "$program" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p'
            printf '%s\n' --help --version
        )
        return
    fi
    case $previous in
    --schema | --name | --converters | --converter-timeout | --memory | =) return ;;
    -o | --options)
        compopt -o nospace 2>/dev/null
        local earlier=${current%"${current##*,}"}
        _upsertfs_offer "$current" < <(
            printf '%s\n' "$earlier"{ro,memory=,on_batch=,converters=,converter_timeout=,allow_other}
        )
        return
        ;;
    esac
    if [[ $current == -* ]]; then
        _upsertfs_offer "$current" < <(
            "$program" "$verb" --help 2>/dev/null | sed -n 's/^ *\(-., \)\?\(--[a-z-]*\).*/\2/p'
        )
        return
    fi

    for ((i = 2; i < COMP_CWORD; i++)); do
        case ${COMP_WORDS[i]} in
        --schema | --name | --converters | --converter-timeout | --memory | -o | --options | =) [[ ${COMP_WORDS[i + 1]} == = ]] || ((i++)) ;;
        -?*) ;;
        *) operands+=("${COMP_WORDS[i]}") ;;
        esac
    done
    case $verb:${#operands[@]} in
    unmount:0)
        compopt -o filenames 2>/dev/null
        _upsertfs_offer "$current" < <(findmnt --noheadings --list -t fuse.upsertfs -o TARGET)
        ;;
    load:1 | plan:1 | cat:1 | erase:1) _upsertfs_offer_tables "$verb" "${operands[0]}" "$current" ;;
    esac
}

complete -o default -F _upsertfs upsertfs
