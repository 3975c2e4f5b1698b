# shellcheck shell=bash
# For a script of several steps. Every step runs, so that one run shows all that is wrong.

failures=()
declare -A background_pids background_logs

# Takes the step's name, and then its command. In a subshell, its time includes no other step's.
timed() (
    TIMEFORMAT="==== ${1//%/%%} took %0R s (processor: %0U s user, %0S s system)"
    echo "==== $1"
    time "${@:2}"
) 2>&1

step() {
    timed "$*" "$@" || failures+=("$*")
}

# Starts a step in the background, at the lowest priority: it uses the processors that the other
# steps leave idle. It must not share a build directory with them.
start_step() {
    local name=$* log
    log=$(mktemp) || exit
    # A background command would ignore Ctrl-C.
    timed "$name" nice -n 19 env --default-signal=INT "$@" >"$log" 2>&1 &
    background_pids[$name]=$!
    background_logs[$name]=$log
}

# Waits for a step that start_step was given, and prints its output in one piece.
finish_step() {
    local name=$*
    wait "${background_pids[$name]}" || failures+=("$name")
    cat "${background_logs[$name]}"
    rm "${background_logs[$name]}"
    unset 'background_pids[$name]' 'background_logs[$name]'
}

conclude() {
    local name
    for name in "${!background_pids[@]}"; do
        finish_step "$name"
    done
    echo "==== All steps took $SECONDS s"
    if ((${#failures[@]} > 0)); then
        printf 'Failed: %s\n' "${failures[@]}"
        exit 1
    fi
}
