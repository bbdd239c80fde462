#compdef perflet
# Completion for perflet in zsh. Commands and options come from its --help, so they are never stale.
local program=$words[1] previous=$words[CURRENT-1] dashes=$words[(i)--]
local -a choices

if ((CURRENT == 2)); then
    choices=(${(f)"$($program --help | sed -nE '/^Example/q; s/^  ([a-z-]+) +/\1:/p')"})
    _describe command choices
elif ((dashes < CURRENT)); then
    shift $dashes words
    ((CURRENT -= dashes))
    _normal
elif [[ $previous == --format ]] || compset -P '--format='; then
    compadd text tree folded json html svg pprof firefox speedscope branches memory llvm-sample
elif [[ $words[2] != diff ]] && { [[ $previous == --sort ]] || compset -P '--sort=' }; then
    compset -P '*,'
    compadd pid tid comm cmdline cpu dso sym srcline srcfile self total
elif [[ $words[2] != report ]] && { [[ $previous == --call-graph ]] || compset -P '--call-graph=' }; then
    compadd auto dwarf fp deferred lbr none
elif [[ $previous == -e && $words[2] == (record|stat|top) ]]; then
    compadd -- ${(f)"$($program list 2>/dev/null | cut -d ' ' -f 1)"}
elif [[ $PREFIX == -* ]]; then
    choices=(${(f)"$($program $words[2] --help 2>/dev/null |
        sed -nE 's/^  (-., |    )?(--[a-z-]+)(\[?[= ][A-Z][^ ]*| [a-z]+\|[^ ]*)? */\2:/p')"})
    _describe option choices
else
    _files
fi
