# Turns a --help into a man page. In it, entries are indented and have their text after two spaces.
NR == 1 { print title(name, 1, purpose) "\n.SH SYNOPSIS\n.nf"; sub(/^Usage: /, ""); part = "usage" }
part == "usage" && /./ { sub(/^ */, ""); print roff($0); next }
part == "usage" { print ".fi\n.SH DESCRIPTION"; part = "text"; next }

/^Examples?:$/ { print ".SH EXAMPLES\n.nf"; part = "examples"; next }
part == "examples" && /./ { sub(/^  /, ""); print roff($0); next }
part == "examples" { print ".fi\n.PP"; part = "text"; next }

# What --help-perf prints follows. There an entry's text is on the lines below it.
/^Options of perf / { sub(/:$/, ""); print ".SH " toupper($0); part = "perf"; next }
part == "perf" && /^      / { sub(/^ */, ""); print roff($0); in_entry = 0; next }
part == "perf" && /^  / { sub(/^ */, ""); print (in_entry ? ".TQ" : ".TP") "\n\\fB" roff($0) "\\fR"; in_entry = 1; next }

/^$/ { print ".PP"; in_entry = 0; next }
/^[^ ].*:$/ && part == "entries" { sub(/:$/, ""); print ".SS " roff($0); next }
/^        / && in_entry { sub(/^ */, ""); print ".br\n" roff($0); next }
/^  / {
    if (part == "text")
        print ".SH " (name == "perflet" ? "COMMANDS" : "OPTIONS")
    part = "entries"
    in_entry = 1
    sub(/^ */, "")
    if (!match($0, /  +/) && !match($0, / [a-z][a-z]*[ :,]/))
        match($0, /$/)
    text = substr($0, RSTART)
    sub(/^ */, "", text)
    print ".TP\n\\fB" roff(substr($0, 1, RSTART - 1)) "\\fR\n" roff(text)
    next
}
{ print roff($0) }

END { print ".fi\n" see_also(others, 1) }
