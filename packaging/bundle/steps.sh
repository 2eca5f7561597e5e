# shellcheck shell=sh
# How `try` runs its steps: each has a time limit within the overall one, none stops the others, and
# all that they print goes into the report. It needs $work, $report and $deadline.
: "${work:?}" "${report:?}" "${deadline:?}"

# Seconds that a command gets to end after it is told to.
grace=3

now() {
    date +%s
}

say() {
    echo "$*" | tee -a "$work/summary"
}

# field NAME: its value among the lines of standard input.
field() {
    awk -v name="$1" '$1 == name { sub(/^[^ ]+ +/, ""); print; exit }'
}

# limited COMMAND...: ends it, and all that it has started, when the current step's time is up.
limited() {
    echo "+ $*" >&2
    left=$((${step_end:-$deadline} - $(now)))
    [ "$left" -gt 0 ] || return 124
    timeout -k "$grace" "$left" "$@" </dev/null &
    echo $! >"$work/$!.pid"
    wait $!
    set -- $?
    rm -f "$work/$!.pid"
    return "$1"
}

stop_commands() {
    touch "$work/stopping"
    cat "$work"/*.pid 2>/dev/null | xargs -r kill 2>/dev/null
}

# It runs in the background, so that a signal is acted on at once.
logged() {
    (
        # Only the libraries' errors are logged, and to files, since a plugin must not print.
        export CUDNN_LOGLEVEL_DBG=1 CUDNN_LOGDEST_DBG="$log.cudnn.%i"
        export CUBLASLT_LOG_LEVEL=1 CUBLASLT_LOG_FILE="$log.cublas.%i"
        "$@"
    ) >"$log" 2>&1 &
    wait $!
}

# record TITLE SECONDS COMMAND...: leaves its output in $log and its fate in $outcome.
record() {
    title=$1 began=$(now)
    step_end=$((began + $2 < deadline ? began + $2 : deadline))
    shift 2
    log=$(mktemp "$work/log.XXXXXX")
    if [ "$began" -ge "$deadline" ] || [ -e "$work/stopping" ]; then
        outcome="not started, for lack of time"
    elif logged "$@"; then
        outcome=ok
    else
        outcome="exit status $?"
        [ "$(now)" -lt "$step_end" ] || outcome="out of time"
    fi
    {
        printf '\n==== %s: %s, %d s\n' "$title" "$outcome" $(($(now) - began))
        cat "$log"
        cat "$log".cu* 2>/dev/null | grep -v 'Time: \|Process=' | awk 'NF && !seen[$0]++' | head -n 60
    } >"$log.section"
    cat "$log.section" >>"$report"
    [ "$outcome" = ok ]
}

# check TITLE SECONDS COMMAND...: a step that must succeed.
check() {
    if record "$@"; then
        say "ok    $1"
        return
    fi
    say "FAIL  $1: $outcome"
    grep -v '^ok ' "$log" | tail -n 5 | sed 's/^/        /'
    touch "$work/failed"
    return 1
}

# Puts the summary before the steps' output.
finish_report() {
    [ -s "$work/summary" ] && cat "$work/summary" "$report" >"$work/whole" &&
        cat "$work/whole" >"$report"
    echo "The report is $report"
}
