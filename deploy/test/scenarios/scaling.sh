# shellcheck shell=bash
# Two replicas of one core against one, in turns. The short form is too brief to time, so it checks only
# that the work is shared out.

scenario_scaling() {
  local round before two after kind ratio missed=false
  if $is_short; then
    measure "${replicas[@]}" > /dev/null
    return
  fi
  # A shared machine's speed drifts, so each turn of two stands between two turns of one.
  after=$(measure_one)
  for round in 1 2 3; do
    before=$after
    two=$(measure "${replicas[@]}")
    after=$(measure_one)
    echo "round $round: one replica $before, two $two, one $after"
    jq -n "$two | with_entries(.value /= (${before}[.key] + ${after}[.key]) / 2)" >> "$scratch/ratios"
  done
  for kind in small large; do
    ratio=$(jq -s "map(.$kind) | sort | .[1] * 100 | floor / 100" "$scratch/ratios")
    echo "$kind jobs: two replicas give $ratio times the throughput of one"
    holds "$ratio >= 1.8" || missed=true
  done
  ! $missed || fail "a ratio is under 1.8"
  pass "both ratios are at least 1.8"
}

measure_one() {
  stop_replica fbs-2
  measure fbs-1
  start_replica fbs-2
}

# measure REPLICA...: small jobs a second, and the elements a second of one large job.
measure() {
  local replica small large
  for replica; do fbs_at "$replica" add --type u8 1 2 > /dev/null; done
  small=$(shared_out "$#" small_jobs "$#")
  large=$(shared_out "$#" large_job "$@")
  jq -cn "{small: $small, large: $large} | map_values(. * 100 | round / 100)"
}

# The first 5 seconds are left out: the test's key is new, and each replica loads it then.
small_jobs() {
  local seconds
  seconds=$(sized 10 20)
  start_load --op add --type u8 --concurrency $((32 * $1)) --duration "$seconds"
  finish_load
  report "[.timeline[] | select(.start_s >= 5 and .start_s + .seconds <= $seconds)]
    | (map(.ok) | add) / (map(.seconds) | add)"
}

# From its submission to its stored result, by the clock of the replica that ends it.
large_job() {
  local length id before
  length=$(sized 250 1200)
  before=$(job_seconds "$@")
  id=$(submit_add "$length")
  assert_sums "$id" "$length"
  jq -n "$length / ($(job_seconds "$@") - $before)"
}

job_seconds() {
  local replica
  for replica; do metric "$replica" 'fbs_job_duration_seconds_sum.*' && echo; done | jq -s add
}

# shared_out REPLICAS COMMAND...: runs it, and with two replicas checks that each did over a quarter of the work.
shared_out() {
  local first second
  (($1 == 2)) && first=$(rotations fbs-1) second=$(rotations fbs-2)
  "${@:2}"
  (($1 == 2)) || return 0
  first=$(jq -n "$(rotations fbs-1) - $first") second=$(jq -n "$(rotations fbs-2) - $second")
  holds "$first * 3 > $second and $second * 3 > $first" || fail "$2: the replicas did $first and $second rotations"
  pass "$2: the replicas did $first and $second rotations" >&2
}
