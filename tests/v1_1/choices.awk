# One line for each value of each choice in docs/options.md.
BEGIN { FS = " [|] " }
/^##+ / { section = $0; sub(/^#+ /, "", section) }
$2 == "choice" { for (n = split($4, names, ", "); n; n--) print section, substr($1, 3) ":", names[n] }
