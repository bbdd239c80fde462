# Completion for perflet in bash. Commands and options come from its --help, so they are never stale.
_perflet() {
    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} choices=
    local program=${COMP_WORDS[0]} command=${COMP_WORDS[1]}
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
    [[ $word == = ]] && word=
    COMPREPLY=()

    if ((COMP_CWORD == 1)); then
        choices=$("$program" --help | awk '/^Example/ {exit} /^  [a-z]/ {print $1}')
    elif [[ $previous == -- ]]; then
        mapfile -t COMPREPLY < <(compgen -c -- "$word")
        return
    elif [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *" -- "* ]]; then
        return
    elif [[ $previous == --format ]]; then
        choices="text tree folded json html svg pprof firefox speedscope branches memory llvm-sample"
    elif [[ $previous == --sort && $command != diff ]]; then
        choices="pid tid comm cmdline cpu dso sym srcline srcfile self total"
    elif [[ $previous == --call-graph && $command != report ]]; then
        choices="auto dwarf fp deferred lbr none"
    elif [[ $previous == -e && $command =~ ^(record|stat|top)$ ]]; then
        choices=$("$program" list 2>/dev/null | cut -d ' ' -f 1)
    elif [[ $word == -* ]]; then
        choices=$("$program" "$command" --help 2>/dev/null |
            sed -n '/^Example/q; /^  /p' | grep -oE -e '--[a-z][a-z-]+' | sort -u)
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _perflet perflet
