# shellcheck shell=bash
# The Compose stack of the cluster test: starting it, reading it and putting load on it.

export COMPOSE_PROJECT_NAME=fbs-test-$$ TEST_FILES=$scratch/files FBS_CORES=1
network=${COMPOSE_PROJECT_NAME}_default
replicas=(fbs-1 fbs-2)

compose() { docker compose --progress quiet -f deploy/compose.yaml -f deploy/test/compose.yaml "$@"; }
container() { echo "$COMPOSE_PROJECT_NAME-$1-1"; }

start_stack() {
  need docker curl jq openssl
  credentials "$TEST_FILES" fbs "${replicas[@]}"
  fbs_image "$COMPOSE_PROJECT_NAME"
  services_image "$COMPOSE_PROJECT_NAME-services"
  start_replicas
  fbs key upload &> "$scratch/upload.log" || fail "$(< "$scratch/upload.log")"
}

start_replicas() {
  compose up --detach --no-build "${replicas[@]}" prometheus
  (within 60 is_ready fbs-1 && within 60 is_ready fbs-2) || fail "the replicas do not start: $(show_logs 2>&1)"
}

show_logs() { compose logs --tail 15 "${replicas[@]}" >&2; }

# remove_containers [FILTER...]
remove_containers() {
  docker ps --all --quiet --filter "label=com.docker.compose.project=$COMPOSE_PROJECT_NAME" "${@/#/--filter=}" \
    | xargs -r docker rm --force --volumes > /dev/null
}

# A scenario that fails may leave its load running, which would write into the next one's report.
remove_clients() { remove_containers label=com.docker.compose.service=client || true; }

clean_up() {
  remove_containers
  compose --profile client down --volumes
  docker rmi "$COMPOSE_PROJECT_NAME" "$COMPOSE_PROJECT_NAME-services" &> /dev/null
}

# The command, in a container of the image. It balances over the replicas, unless `fbs_at` names one.
fbs() { compose run --rm --no-TTY client --timeout 300s "$@" < /dev/null; }
fbs_at() { fbs --server "https://$1:50051" "${@:2}"; }

# get SERVICE PORT/PATH [CURL_ARGUMENT...]
get() {
  local address
  address=$(docker inspect --format '{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}' "$(container "$1")")
  [[ $address ]] && curl --fail --silent --show-error --noproxy '*' --max-time 10 "http://$address:$2" "${@:3}"
}

is_ready() { get "$1" 9464/readyz; }

# metric REPLICA PATTERN: the sum of the series whose name and labels match.
metric() { get "$1" 9464/metrics | awk -v pattern="^$2\$" '$1 ~ pattern { sum += $2 } END { printf "%.3f", sum }'; }

# is_above REPLICA PATTERN VALUE
is_above() { holds "$(metric "$1" "$2") > $3"; }
rotations() { metric "$1" fbs_rotations_total; }

stop_replica() { docker stop "$(container "$1")" > /dev/null; }

start_replica() {
  docker start "$(container "$1")" > /dev/null
  within 60 is_ready "$1"
}

# start_load ARGUMENT...: `fbs loadtest` in the background. It returns once jobs are being answered.
start_load() {
  local answered='fbs_jobs_total.*outcome="ok".*' before
  before=$(metric fbs-1 "$answered")
  fbs loadtest --json "$@" > "$scratch/load.json" 2> "$scratch/load.log" &
  load=$!
  within 60 is_above fbs-1 "$answered" "$before + 1"
}

assert_load_is_running() { kill -0 "$load" 2> /dev/null || fail "the load ended too soon: $(< "$scratch/load.log")"; }

# Waits for the load, every job of which must have the right answer.
finish_load() {
  wait "$load" || fail "$(tail -n 3 "$scratch/load.log") $(report .problems)"
  [[ $(report '.sent > 0 and .ok == .sent') == true ]] \
    || fail "not every answer is right: $(report '"\(.ok) of \(.sent), with \(.problems)"')"
}

report() { jq -r "$1" "$scratch/load.json"; }

load_summary() {
  report '"\(.ok) of \(.sent) jobs right, \(.retried) retries, p99 \(.p99_ms | round) ms, longest \(.max_ms | round) ms"'
}

# submit_add LENGTH: a detached element-wise job. `assert_sums ID LENGTH` waits for it and checks it.
submit_add() { fbs add --type u32 "$(seq -s, "$1")" 1000000 --detach; }
is_running() { [[ $(fbs job status "$1" --json | jq -r .state) == running ]]; }
assert_sums() { expect "the sums of $1" "$(seq 1000001 $((1000000 + $2)))" "$(fbs job wait "$1")"; }
