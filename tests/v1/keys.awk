# One line for each key of docs/options.md: its section or layer, name, type and default.
BEGIN { FS = " [|] " }
/^##+ / { section = $0; sub(/^#+ /, "", section) }
/^Priority / { print section, "priority:", substr($0, 10) + 0 }
/^[|] / && $1 != "| name" && $1 != "| ---" { print section, substr($1, 3) ":", $2 ($3 == "" ? "" : " = " $3) }
