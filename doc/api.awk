# Makes doc/api.md out of the public headers, whose comments are the reference.

function close_code() {
    if (in_code)
        print "```"
    in_code = 0
}

BEGIN {
    print "# API reference\n"
    print "This page lists every call, with the comments of the headers. If ARMCI is new to you, start with"
    print "the [tutorial](tutorial.md). [Guarantees](guarantees.md) has the full rules on completion, ordering"
    print "and threads. To change this page, edit the headers and run `make update-api`.\n"
    print "Include `armci.h`, which brings in `message.h` and `parmci.h`. Include `armcix.h` to get the"
    print "extensions too. Every call has a twin whose name starts with an extra `P` or `p`, so a profiler"
    print "can define the call itself and pass the work on to the twin.\n"
    print "A *collective* call is one that all ranks of the world, or of the group, must make together. An"
    print "operation is *complete locally* when its local buffer may be reused, or holds the result. A"
    print "*domain* is a set of consecutive ranks that share memory, and is normally a whole node."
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
