#!/usr/bin/env bash
# The manual agrees with the code. tests/unit/settings.c checks the table of settings.
# shellcheck source=tests/support/tap.sh
. "${srcdir:?}/tests/support/tap.sh"
cd "$srcdir" || exit

api_is_current() { awk -f doc/api.awk include/{armci,message,armcix}.h | diff doc/api.md -; }

# all_exist: every line of the input names a file, with or without its ending.
all_exist() {
    local path found=
    while read -r path; do
        compgen -G "$path*" >/dev/null || { echo "there is no $path" && return 1; }
        found=yes
    done
    [[ -n $found ]]
}

named_files_exist() { grep -ohE '\b(tests|examples|src|tools|packaging)/[a-z_/.-]*[a-z]' README.md CONTRIBUTING.md doc/*.md | all_exist; }

# The anchors that GitHub makes of a page's headings.
anchors() { sed -nE 's/^#+ //p' "$1" | tr -d -c '[:alnum:] _\n-' | tr '[:upper:] ' '[:lower:]-'; }

links_lead_somewhere() {
    local page file anchor broken=0
    for page in *.md doc/*.md; do
        while IFS='#' read -r file anchor; do
            file=$(dirname "$page")/${file:-$(basename "$page")}
            if [[ ! -f $file ]] || { [[ -n $anchor ]] && ! grep -qxF "$anchor" <(anchors "$file"); }; then
                echo "$page links to $file#$anchor"
                broken=1
            fi
        done < <(grep -oP '\]\(\K[^):]+(?=\))' "$page")
    done
    return $broken
}

pages_named_in_the_source_exist() { grep -rohE '\bdoc/[a-z-]+\.md' src include examples tools/{bench,check} | all_exist; }

# Each line of C in the tutorial is a line of some example, apart from its indentation.
tutorial_quotes_the_examples() {
    # shellcheck disable=SC2016
    ! sed -n '/^```c$/,/^```$/{/^```/d;s/^ *//;p}' doc/tutorial.md | grep -vxFf <(sed 's/^ *//' examples/*.c)
}

readme_lists_every_page() {
    local page
    for page in doc/*.md; do grep -qF "($page)" README.md || { echo "$page is missing" && return 1; }; done
}

check "doc/api.md matches the headers" api_is_current
check "the files that the manual names exist" named_files_exist
check "links lead somewhere" links_lead_somewhere
check "the pages that the source names exist" pages_named_in_the_source_exist
check "the tutorial quotes the examples" tutorial_quotes_the_examples
check "the README lists every page" readme_lists_every_page
