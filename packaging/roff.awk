# A line of plain text, as roff needs it.
function roff(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    gsub(/`/, "\\(ga", text)
    return "\\&" text
}

function title(name, section, purpose) {
    return ".TH " toupper(name) " " section " 2026 \"perflet " version "\"\n.nh\n.ad l\n.SH NAME\n" name " \\- " purpose
}

function see_also(names, section,    count, each, i, text) {
    count = split(names, each, " ")
    for (i = 1; i <= count; i++)
        text = text "\n.BR " each[i] " (" section ")" (i < count ? "," : "")
    return ".SH SEE ALSO" text
}
