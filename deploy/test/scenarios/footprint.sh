# shellcheck shell=bash
# The figures behind docs/sizing.md. It prints them, and has no target.

scenario_footprint() {
  local before shards id
  stop_replica fbs-2
  stop_replica fbs-1
  start_replica fbs-1
  echo "memory with no key: $(resident_megabytes) MB"
  fbs_at fbs-1 add --type u8 1 2 > /dev/null
  echo "a first job, with its key's load: $(job_seconds fbs-1) s"
  start_load --concurrency 32 --duration 3
  finish_load
  fbs_at fbs-1 add --type u8 1 2 > /dev/null
  echo "memory with one key, after load: $(resident_megabytes) MB"

  before=$(store_requests)
  start_load --detach --rate 5 --duration 8
  finish_load
  echo "store requests for a detached job, from submission to deletion: $((($(store_requests) - before) / 40))"

  before=$(store_requests) shards=$(metric fbs-1 fbs_shards_total)
  id=$(submit_add 190)
  within 120 is_above fbs-1 fbs_shards_total "$shards + 9"
  echo "store requests for a shard, with its share of the job's: $((($(store_requests) - before) / 10))"
  assert_sums "$id" 190
  start_replica fbs-2
}

resident_megabytes() { docker top "$(container fbs-1)" -o pid,rss | awk 'NR == 2 { printf "%d", $2 * 1.024 / 1000 }'; }
store_requests() { get s3 9327/metrics | awk '/^SeaweedFS_s3_request_total/ { sum += $NF } END { printf "%d", sum }'; }
