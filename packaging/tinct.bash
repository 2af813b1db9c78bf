# Completion for bash. It asks the program for its commands, options and backends.

_tinct() {
    local program=$1 word=$2 previous=$3 command=${COMP_WORDS[1]} choices
    if ((COMP_CWORD == 1)); then
        choices="--help --version $("$program" --help | sed -n 's/^  \([a-z]\+\) .*/\1/p')"
    elif [[ $previous == @(-b|--backend|--compare) ]] ||
        [[ $command == conform && $word != -* && $previous != --@(config|settings|filter|time-limit) ]]; then
        choices=$("$program" backends 2>/dev/null | sed -n 's/^\([a-z0-9_-]\+\)[: ].*/\1/p')
    elif [[ $previous == --emit ]]; then
        choices="ir llvm asm report"
    elif [[ $word == -* ]]; then
        choices="--help $("$program" "$command" --help 2>/dev/null | grep -o -e '--[a-z][a-z-]*')"
    elif [[ $command == cache ]] && ((COMP_CWORD == 2)); then
        choices="info clean"
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word" | sort -u)
}

complete -o default -F _tinct tinct
