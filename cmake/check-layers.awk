# awk -f check-layers.awk MANIFEST SOURCE...: see Layers.cmake, which writes the manifest.

function complain(text) {
  print text > "/dev/stderr"
  failed = 1
}

function layer_of(folder) {
  sub(/\/.*/, "", folder)
  return rank[folder]
}

# The innermost module that holds a file; empty if none does.
function module_of(path) {
  while (sub(/\/[^\/]*$/, "", path)) {
    if (path in links) return path
  }
  return ""
}

function reach(start, folder,    count, i, linked) {
  if ((start, folder) in reaches) return
  reaches[start, folder] = 1
  count = split(links[folder], linked, " ")
  for (i = 1; i <= count; i++) reach(start, linked[i])
}

NR == FNR && $1 == "upward" { upward[$2, $3] = 1 }
NR == FNR && $1 == "layer" { rank[$2] = FNR }
NR == FNR && $1 == "module" {
  links[$2] = links[$2] ""
  if (!layer_of($2)) complain("error: " $2 " is in no layer; add its folder to cmake/Layers.cmake")
}
NR == FNR && $1 == "link" {
  links[$2] = links[$2] " " $3
  if (layer_of($3) > layer_of($2) && !(($2, $3) in upward))
    complain("error: " $2 " links " $3 ", which is in a higher layer")
}

NR != FNR && /^#include "/ {
  path = FILENAME
  sub(/^src\//, "", path)
  from = module_of(path)
  split($0, quoted, "\"")
  to = module_of(quoted[2])
  if (from == "" || to == "") next
  reach(from, from)
  if (layer_of(to) > layer_of(from))
    complain(FILENAME ":" FNR ": error: " from " includes " to ", which is in a higher layer")
  else if (!((from, to) in reaches))
    complain(FILENAME ":" FNR ": error: " from " includes " to " without linking it; see its CMakeLists.txt")
}

END { exit failed }
