# shellcheck shell=bash
# Each query of the dashboard, the alerts and the autoscaler, on a Prometheus that scrapes the replicas.

scenario_monitoring() {
  local query count=0
  provoke_each_outcome
  prometheus rules > "$scratch/rules.json"
  { dashboard_queries && alert_selectors && adapter_queries; } > "$scratch/queries"
  while read -r query; do
    within 30 has_numbers "$query"
    count=$((count + 1))
  done < "$scratch/queries"
  expect "alerts that Prometheus evaluates" "$(grep -c 'alert:' deploy/chart/files/alerts.yaml)" \
    "$(jq '[.groups[].rules[] | select(.health == "ok")] | length' "$scratch/rules.json")"
  ! has_numbers 'fbs_no_such_metric' || fail "a wrong name goes unnoticed"
  pass "$count queries find data, and every alert is evaluated"
}

# Some series exist only once such a job has ended.
provoke_each_outcome() {
  local keys=(--keys /var/lib/fbs/damaged) id
  within 30 has_numbers 'count(count_over_time(fbs_workers[15s]) > 1) == 2'
  fbs_at fbs-1 loadtest --concurrency 200 --duration 1 --json > "$scratch/load.json"
  holds "$(report .rejected) > 0" || fail "no job was refused"

  id=$(fbs_at fbs-1 key upload "${keys[@]}" --json | jq -r .key_id)
  echo damaged | get s3 "8333/fbs/keys/test/$id.default" --request PUT --data-binary @- \
    --aws-sigv4 aws:amz:us-east-1:s3 --user fbs:for-local-trials-only --header x-amz-content-sha256:UNSIGNED-PAYLOAD
  fbs_at fbs-1 add --type u8 1 2 "${keys[@]}" &> /dev/null || true
  start_load --rate 5 --duration 10
  finish_load
}

dashboard_queries() {
  jq -r '.panels[].targets[]?.expr | gsub("\\$job"; "fbs") | gsub("\\$__rate_interval"; "20s")' \
    deploy/chart/files/dashboard.json
  jq -r '.templating.list[] | .query | capture("label_values\\((?<name>\\w+)").name' deploy/chart/files/dashboard.json
}

# A quiet alert finds nothing, as a misspelt one would, so each of its selectors must find something.
alert_selectors() { jq -r '.groups[].rules[].query' "$scratch/rules.json" | grep -oP '\w+\{.*?\}' | sort -u; }

adapter_queries() {
  local series query
  grep -oP '(seriesQuery: \K\w+|metricsQuery: \K.*)' deploy/prometheus-adapter.yaml | paste - - \
    | while read -r series query; do
      sed -e "s/<<.Series>>/$series/; s/<<.GroupBy>>/instance/; s/<<.LabelMatchers>>/job=\"fbs\"/" <<< "$query"
    done
}

prometheus() { get prometheus "9090/api/v1/$1" "${@:2}" | jq .data; }

# Whether the query had a value at any time of the test.
has_numbers() {
  prometheus query_range --data-urlencode "query=$1" \
    --data "start=$((EPOCHSECONDS - SECONDS))&end=$EPOCHSECONDS&step=5" \
    | jq -e 'any(.result[].values[][1]; . != "NaN")' > /dev/null
}
