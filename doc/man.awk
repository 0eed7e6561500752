# Makes a man page out of one of the manual's pages. Set name, section, summary and version.

function inline(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    while (!in_code && match(text, /\[[^]]*\]\([^)]*\)/))
        text = substr(text, 1, RSTART - 1) substr(text, RSTART + 1, index(substr(text, RSTART), "]") - 2) \
               substr(text, RSTART + RLENGTH)
    while (!in_code && match(text, /\*[a-z][A-Za-z ]*[A-Za-z]\*/))
        text = substr(text, 1, RSTART - 1) "\\fI" substr(text, RSTART + 1, RLENGTH - 2) "\\fR" \
               substr(text, RSTART + RLENGTH)
    while (!in_code && sub(/`/, "\\fB", text))
        sub(/`/, "\\fR", text)
    return (text ~ /^[.']/ ? "\\&" : "") text
}

/^```/ { in_code = !in_code; print (in_code ? ".RS 2\n.nf" : ".fi\n.RE"); next }
in_code { print inline($0); next }
/^# / {
    print ".TH " toupper(name) " " section " \"\" \"armci-rma " version "\""
    print ".nh\n.ad l\n.SH NAME\n" name " \\- " summary "\n.SH DESCRIPTION"
    next
}
/^## / { print ".SH \"" inline(substr($0, 4)) "\""; next }
/^### / { print ".SS \"" inline(substr($0, 5)) "\""; next }
# A table's row becomes a paragraph under its first cell.
/^\|/ {
    cells = split($0, cell, / *\| */) - 1
    if (++row == 1)
        split($0, heading, / *\| */)
    else if (row > 2) {
        print ".TP\n" inline(cell[2]) "\n" inline(cell[cells])
        for (i = 3; i < cells; i++)
            print ".br\n" heading[i] ": " inline(cell[i])
    }
    next
}
{ row = 0; print (NF > 0 ? inline($0) : ".PP") }
