# awk -f summarise.awk EXPECTED_SKIPS LOG...: adds up the steps of ./run, and CTest's lines in their logs.
# A skip that isn't expected counts as a failure.

function count(name, fault) {
  total++
  if (fault != "") failures[++failed] = name " (" fault ")"
}

function may_skip(name, step,    i) {
  for (i = 1; i <= patterns; i++) {
    if (name ~ pattern[i] && (pattern_step[i] == "any" || pattern_step[i] == step)) return 1
  }
  return 0
}

NR == FNR {
  if (NF == 0 || /^#/) next
  pattern_step[++patterns] = $1
  pattern[patterns] = "^(" $2 ")$"
  next
}

FNR == 1 {
  step = FILENAME
  gsub(/.*\/|\.log$/, "", step)
}

# Such as " 12/345 Test  #17: stat.Stat.CountsEachPageFault .......   Passed    0.02 sec"
/^ *[0-9]+\/[0-9]+ Test +#[0-9]+: / {
  name = $0
  sub(/^[^:]*: /, "", name)
  sub(/ .*/, "", name)
  if (!/\*\*\*(Skipped|Not Run \(Disabled\))/) count(step ": " name, / Passed +[0-9.]+ sec$/ ? "" : "Failed")
  else if (may_skip(name, step)) skipped++
  else count(step ": " name, "Skipped, but not in tests/expected_skips.txt")
}

$1 == "===" && $2 == step {
  print
  count(step, $3 == "passed" ? "" : "Failed")
}

END {
  if (failed) print "\nThe following tests FAILED:"
  for (i = 1; i <= failed; i++) print "\t" failures[i]
  printf "\n%d tests were skipped, as expected\n", skipped
  printf "%d%% tests passed, %d tests failed out of %d\n", 100 * (total - failed) / total, failed, total
  exit failed > 0
}
