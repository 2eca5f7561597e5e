# shellcheck shell=bash
# Completion for runner. Commands, flags, keys and plugins all come from the program itself.
# Where these functions offer nothing, bash completes a file's name.

_runner_commands() {
    "$program" help | awk '/^Commands:/, /^$/ { if (/^  [^ ]/) print $1 }'
}

# Each key with its '=', and after that each value that it may have, where those are few.
_runner_overrides() {
    "$program" --plugins --markdown | awk -F' [|] ' '
        /^#/ { section = /^## \[|^### [a-z]+\./ ? $0 : ""; gsub(/^#+ \[?|\]$/, "", section) }
        /^### hook\./ {
            print section ".type=\n" section ".priority="
            offer(section ".enabled", "no, yes, auto")
        }
        /^### backend\./ { offer("run.backend", substr(section, length("backend.") + 1)) }
        /^\| [a-z]/ && section && $2 != "type" {
            offer(section "." substr($1, 3), $2 == "choice" ? $4 : $2 == "yes/no" ? "no, yes" : "")
        }
        function offer(key, list,    values, i) {
            print key "="
            for (i = split(list, values, ", "); i > 0; i--)
                print key "=" values[i]
        }' | sort -u
}

_runner_configs() {
    local module
    module=$("$program" --plugins graph | sed -n 's/^origin  *//p')
    find "${module%/plugins/*}"/{,uninstalled/}configs/ -name '*.ini' -printf 'runner://%P\n'
}

# Prints what may follow the words in `before`, for the start of a word in `word`.
_runner_candidates() {
    local command='' operands=0 value_of='' each help
    local -a usage

    for each in "${before[@]}"; do
        if [[ -n $value_of ]]; then
            value_of=
        elif [[ -z $command && ($each != -* || $each == --plugins) ]]; then
            command=$each
            help=$("$program" help "$command")
        elif [[ $each == --plugin-dir || $help == *"  $each "[A-Z]* ]]; then
            value_of=$each
        elif [[ $each != -* && $each != *=* ]]; then
            operands=$((operands + 1))
        fi
    done
    read -ra usage < <(sed -E '1!d; s/^Usage: runner [^ ]+//; s/ (--|\[[a-z]).*//' <<<"$help")

    if [[ -n $value_of ]]; then
        return
    elif [[ -z $command || $command == help ]]; then
        _runner_commands
    elif [[ $word == -* ]]; then
        sed -nE 's/^  (-h, )?(--[a-z-]+).*/\2/p' <<<"$help"
    elif [[ $word == runner:* ]]; then
        _runner_configs
    elif [[ $command == --plugins && $operands == 0 && $word != *.* ]]; then
        "$program" --plugins --markdown | sed -n 's/^### [a-z]*\.//p'
    elif [[ $help != *section.key=value* ]]; then
        return
    elif [[ $word == *=* ]]; then
        _runner_overrides | grep -v '=$'
    elif [[ $word == ?*.* ]] || [[ $operands -ge ${#usage[@]} && ${usage[*]} != *... ]]; then
        _runner_overrides | grep '=$'
    fi
}

_runner() {
    local program=${1/#\~/$HOME} line=${COMP_LINE:0:COMP_POINT} word candidate
    local -a before

    # Bash breaks words at '=' and ':' too, and replaces only the last piece, which is $2.
    # shellcheck disable=SC2162 # a backslash keeps a blank in its word
    read -a before <<<"$line."
    word=${before[-1]%.}
    before=("${before[@]:1:${#before[@]}-2}")

    COMPREPLY=()
    while IFS= read -r candidate; do
        [[ $candidate != "$word"* ]] || COMPREPLY+=("$2${candidate#"$word"}")
    done < <(_runner_candidates 2>/dev/null)
    [[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace 2>/dev/null
    return 0
}

complete -o default -F _runner runner
