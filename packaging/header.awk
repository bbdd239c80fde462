# Turns a public header into a man page, with a link to it for each function. A comment at the
# margin becomes text, after the declarations that follow it.
function put(text) { body = body text "\n" }

function end_group() {
    if (code != "")
        put(".PP\n.nf\n.ft B\n" code ".ft R\n.fi")
    if (comment != "")
        put(code != "" ? ".RS 4\n" comment ".RE" : ".PP\n" comment)
    code = comment = ""
}

function add_comment(line) {
    sub(/ *\*\/$/, "", line)
    sub(/^(\/\*| \*) ?/, "", line)
    if (purpose == "" && line != "")
        purpose = line
    if (line == "" && comment != "" && $0 !~ /\*\/$/)
        comment = comment ".sp\n"
    else if (line ~ /^    /)
        comment = comment ".nf\n" roff(line) "\n.fi\n"
    else if (line != "" && sub(/^ */, "", line))
        comment = comment (line ~ /^- / ? ".br\n" : "") roff(line) "\n"
}

NR == 1 { header = FILENAME; sub(/.*\//, "", header); page = header == "perflet.h" ? "perflet" : "perflet_" substr(header, 1, length(header) - 2) }
/Part of libperflet-profile/ { library = "-profile" }
/^\/\*/ { end_group(); in_comment = 1 }
in_comment { add_comment($0); in_comment = $0 !~ /\*\/$/; next }
/^#(if|else|endif|include)|^#define PERFLET_([A-Z]*_H$|API)/ { next }
/^$/ && !depth { end_group(); next }
{
    depth += /\{$/ - /^\}/
    declares = declares || sub(/^PERFLET_API /, "")
    if (declares && match($0, /perflet_[a-z_]*\(/)) {
        functions[substr($0, RSTART, RLENGTH - 1)]
        declares = 0
    }
    if (code ~ /,\n$/ && !depth && !/^\}/)
        sub(/^ */, "        ")
    code = code roff($0) "\n"
}

END {
    end_group()
    sub(/[.:,]( .*|$)/, "", purpose)
    file = manual "/man3/" page ".3"
    print title(page, 3, roff(purpose)) "\n.SH SYNOPSIS\n.nf\n.B #include <perflet/" header ">" >file
    print roff("cc ... $(pkg-config --cflags --libs perflet" library ")") "\n.fi\n.SH DESCRIPTION" >file
    print body see_also(page == "perflet" ? pages : "perflet_base perflet", 3) >file
    for (name in functions) {
        print ".so man3/" page ".3" >(manual "/man3/" name ".3")
        close(manual "/man3/" name ".3")
    }
}
