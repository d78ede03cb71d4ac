# shellcheck shell=bash
# Planned changes under load. Retries are off, so only a call that a stopping replica turns away is sent again.

scenario_rolling_restart() {
  local id replica ids=()
  start_load --op add,sort:u8:4 --rate 4 --duration "$(sized 60 70)"
  for replica in "${replicas[@]}"; do
    id=$(submit_add 200)
    within 30 is_running "$id"
    stop_replica "$replica"
    expect "the exit status of $replica" 0 "$(docker inspect --format '{{.State.ExitCode}}' "$(container "$replica")")"
    start_replica "$replica"
    ids+=("$id")
  done
  assert_load_is_running
  finish_load
  for id in "${ids[@]}"; do
    assert_sums "$id" 200
    expect "attempts at a detached job" 1 "$(fbs job status "$id" --json | jq .attempts)"
  done
  pass "$(load_summary), and the detached jobs went on"
}

scenario_added_replica() {
  local added
  stop_replica fbs-2
  start_load --rate 10 --duration "$(sized 25 70)"
  added=$SECONDS
  start_replica fbs-2
  within 60 is_above fbs-2 'fbs_jobs_total.*outcome="ok".*' 0
  pass "the new replica had answered a running client within $((SECONDS - added + 1)) s"
  finish_load
}
