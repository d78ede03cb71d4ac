# shellcheck shell=bash
# What one replica is given, the other has.

scenario_sharing() {
  local data=/var/lib/fbs id
  # With no keys of its own, the client cannot hide a missing key by uploading it.
  local add=(add "@$data/a.fbs" "@$data/a.fbs" -o "$data/sum.fbs" --keys "$data/none")
  fbs_at fbs-1 key upload --keys $data/other > /dev/null
  fbs encrypt --type u8 20,21 -o $data/a.fbs --keys $data/other
  fbs_at fbs-2 "${add[@]}"
  expect "the sum" "40 42" "$(fbs decrypt $data/sum.fbs --keys $data/other | xargs)"

  fbs_at fbs-1 key delete --keys $data/other > /dev/null
  sleep 2
  ! fbs_at fbs-2 "${add[@]}" 2> "$scratch/error" || fail "a deleted key still works"
  grep -q 'unknown key' "$scratch/error" || fail "the job failed for another cause: $(< "$scratch/error")"
  pass "a key uploaded to one replica works on the other, and stops 2 s after its deletion"

  id=$(fbs_at fbs-1 sort --type u8 9,4,7,1 --detach)
  expect "the sort" "1 4 7 9" "$(fbs_at fbs-2 job wait "$id" | xargs)"
  pass "one replica answers for a job given to the other"
}
