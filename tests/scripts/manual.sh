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

links_lead_somewhere() {
    { grep -ohP '\]\(\K[^)#:]+' README.md && grep -ohP '\]\(\K[^)#:]+' doc/*.md | sed 's|^|doc/|'; } | all_exist
}

readme_lists_every_page() {
    local page
    for page in doc/*.md; do grep -qF "($page)" README.md || { echo "$page is missing" && return 1; }; done
}

check "doc/api.md matches the headers" api_is_current
check "the files that the manual names exist" named_files_exist
check "links lead somewhere" links_lead_somewhere
check "the README lists every page" readme_lists_every_page
