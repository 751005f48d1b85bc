# Equal words arrive together. Adding "" makes awk compare 1 and 1.0 as text.
BEGIN { FS = OFS = "\t" }
NR > 1 && $1 "" != word { print word, count; count = 0 }
{ word = $1 ""; count += $2 }
END { if (NR > 0) print word, count }
