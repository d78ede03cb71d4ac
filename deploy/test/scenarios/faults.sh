# shellcheck shell=bash
# Faults while both replicas hold detached jobs. No step restarts a replica that was not killed.

scenario_killed_replica() {
  start_jobs 35
  docker kill --signal KILL "$(container fbs-2)" > /dev/null
  assert_load_is_running
  # The survivor alone must finish them.
  await_jobs
  start_replica fbs-2
  assert_recovered
}

scenario_nats_restart() {
  start_jobs 45
  docker kill --signal KILL "$(container nats)" > /dev/null
  sleep "$(sized 3 10)"
  assert_load_is_running
  docker start "$(container nats)" > /dev/null
  await_jobs
  assert_recovered
}

scenario_store_outage() { without_the_store stop start; }
scenario_store_hang() { without_the_store pause unpause; }

without_the_store() {
  start_jobs 65
  docker "$1" "$(container s3)" > /dev/null
  sleep 30
  assert_load_is_running
  docker "$2" "$(container s3)" > /dev/null
  await_jobs
  assert_recovered
}

# It comes back only when the other has finished the large job, so that what it computed meanwhile is stale.
scenario_partition() {
  start_jobs "$(sized 35 60)"
  docker network disconnect "$network" "$(container fbs-2)"
  assert_load_is_running
  keep_first_result
  docker network connect --alias fbs --alias fbs-2 "$network" "$(container fbs-2)"
  await_jobs
  assert_recovered
}

# start_jobs SECONDS: a stream of small detached jobs for so long, a job in shards, and one that is not cut.
# The stream must outlast the fault, and on a busy machine the other two take 15 s to get going.
start_jobs() {
  local before
  start_load --detach --op add,sort:u8:4 --rate 2 --retries 30 --duration "$1"
  before=$(rotations fbs-2)
  length=$(sized 200 600)
  sort_job=$(fbs sort --type u8 "$(seq -s, 48 -1 1)" --detach)
  add_job=$(submit_add "$length")
  within 60 is_above fbs-2 fbs_rotations_total "$before + 200"
  is_running "$add_job" || fail "the large job is not running at the fault"
  fault_time=$SECONDS retries=$(metric fbs-1 fbs_job_retries_total)
}

keep_first_result() { [[ -e $scratch/$add_job ]] || fbs_at fbs-1 job wait "$add_job" -o - > "$scratch/$add_job"; }

await_jobs() {
  keep_first_result
  assert_sums "$add_job" "$length"
  expect "the sort" "$(seq 48)" "$(fbs job wait "$sort_job")"
  finish_load
  pass "every job had ended $((SECONDS - fault_time)) s after the fault began: $(load_summary)"
  echo "parts that fbs-1 started again: $(jq -n "$(metric fbs-1 fbs_job_retries_total) - $retries")"
}

assert_recovered() {
  local replica id
  local -A before
  for replica in "${replicas[@]}"; do
    within 60 is_above "$replica" 'fbs_(store|queue)_up' 1
    expect "restarts of $replica" 0 "$(docker inspect --format '{{.RestartCount}}' "$(container "$replica")")"
    before[$replica]=$(rotations "$replica")
  done

  id=$(submit_add 150)
  assert_sums "$id" 150
  for replica in "${replicas[@]}"; do
    is_above "$replica" fbs_rotations_total "${before[$replica]}" || fail "$replica takes no work any more"
    fbs_at "$replica" job wait "$add_job" -o - | cmp - "$scratch/$add_job" || fail "the job has a second result"
  done
  expect "the states of all jobs" succeeded "$(fbs job list --json | jq -r '[.jobs[].state] | unique[]')"
  pass "both replicas share a new job, and still give the first result's bytes"
}
