# Makes doc/api.md out of the public headers, whose comments are the reference.

function close_code() {
    if (in_code)
        print "```"
    in_code = 0
}

BEGIN {
    print "# API reference\n"
    print "Made from the headers by `make update-api`. Include `armci.h`, which brings in `message.h` and"
    print "`parmci.h`, or `armcix.h` for the extensions too. Every call has a twin whose name starts with an"
    print "extra `P` or `p`; a profiler defines the call and hands on to the twin. The guarantees page says"
    print "more about completion, ordering and threads."
}
FNR == 1 { close_code(); in_preamble = 1; in_body = 0 }
in_preamble {
    in_preamble = $0 !~ /\*\/$/
    sub(/^(\/\*| \*\/?) ?/, ""); sub(/ ?\*\/$/, "")
    print (FNR == 1 ? "\n" : "") $0
    next
}
/^\/\* == Profiling twins/ || /^#ifdef __cplusplus/ { close_code(); in_body = 0 }
/^\/\* == / && !/Profiling twins/ {
    close_code()
    in_body = 1
    gsub(/^\/\* == | == \*\/$/, "")
    print "\n## " $0
    next
}
!in_body { next }
/^\/\*/ { close_code(); in_comment = 1; print "" }
in_comment {
    in_comment = $0 !~ /\*\/$/
    sub(/^(\/\*| \*) /, ""); sub(/ \*\/$/, "")
    print
    next
}
NF > 0 {
    if (!in_code)
        print "\n```c"
    in_code = 1
    print
}
END { close_code() }
