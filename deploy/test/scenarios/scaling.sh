# shellcheck shell=bash
# Two replicas of one core against one. The short form is too brief to time, so it checks only that the work is
# shared out.

scenario_small_scaling() { two_against_one small_jobs 5; }
scenario_large_scaling() { two_against_one large_job 3; }

# two_against_one MEASURE ROUNDS: `MEASURE REPLICA...` prints a throughput. A shared machine's speed drifts, so each
# turn of two stands between two turns of one.
two_against_one() {
  local round before two after ratios=() median
  if $is_short; then
    shared_out "$1" > /dev/null
    return
  fi
  after=$("$1" fbs-1)
  for round in $(seq "$2"); do
    before=$after
    two=$(shared_out "$1")
    after=$("$1" fbs-1)
    ratios+=("$(jq -n "200 * $two / ($before + $after) | floor / 100")")
    printf 'round %d: one replica %.1f, two %.1f, one %.1f a second: %s\n' "$round" "$before" "$two" "$after" "${ratios[-1]}"
  done
  median=$(jq -s 'sort | .[length / 2 | floor]' <<< "${ratios[*]}")
  holds "$median >= 1.8" || fail "two replicas give only $median times the throughput of one"
  pass "two replicas give $median times the throughput of one"
}

# Jobs a second, with enough in flight to keep every batch full. The first 5 seconds are left out: the test's key is
# new, and each replica loads it then.
small_jobs() {
  local seconds host=fbs
  seconds=$(sized 10 20)
  (($# > 1)) || host=$1
  start_load --server "https://$host:50051" --op add --type u8 --concurrency $((64 * $#)) --duration "$seconds"
  finish_load
  report "[.timeline[] | select(.start_s >= 5 and .start_s + .seconds <= $seconds)]
    | (map(.ok) | add) / (map(.seconds) | add)"
}

# Elements a second, from the submission to the stored result, by the clock of the replica that ends the job.
large_job() {
  local length id before replica
  length=$(sized 250 1200)
  (($# > 1)) || stop_replica fbs-2
  for replica; do fbs_at "$replica" add --type u8 1 2 > /dev/null; done
  before=$(job_seconds "$@")
  id=$(submit_add "$length")
  assert_sums "$id" "$length"
  jq -n "$length / ($(job_seconds "$@") - $before)"
  (($# > 1)) || start_replica fbs-2
}

job_seconds() {
  local replica
  for replica; do metric "$replica" 'fbs_job_duration_seconds_sum.*' && echo; done | jq -s add
}

# shared_out MEASURE: runs it on both replicas, and checks that each did over a quarter of the work.
shared_out() {
  local first second
  first=$(rotations fbs-1) second=$(rotations fbs-2)
  "$1" "${replicas[@]}"
  first=$(jq -n "$(rotations fbs-1) - $first") second=$(jq -n "$(rotations fbs-2) - $second")
  holds "$first * 3 > $second and $second * 3 > $first" || fail "the replicas did $first and $second rotations"
  pass "the replicas did $first and $second rotations" >&2
}
