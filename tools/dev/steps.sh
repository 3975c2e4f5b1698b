# shellcheck shell=bash
# For a script of several steps. Every step runs, so that one run shows all that is wrong.

failures=()

step() {
    local started=$SECONDS
    echo "==== $*"
    "$@" || failures+=("$*")
    echo "==== $* took $((SECONDS - started)) s"
}

conclude() {
    if ((${#failures[@]} > 0)); then
        printf 'Failed: %s\n' "${failures[@]}"
        exit 1
    fi
}
