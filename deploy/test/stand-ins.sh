# shellcheck shell=bash
# Images made from programs on this machine, so that the tests need no registry.

# fbs_image TAG: the Dockerfile's last stage, around $FBS or else this checkout's release build.
fbs_image() {
  local context=$scratch/fbs-image
  [[ -v FBS ]] || cargo build --release --locked
  deploy/image/assemble "${FBS:-${CARGO_TARGET_DIR:-target}/release/fbs}" "$context/image"
  {
    printf 'FROM scratch AS build\nCOPY image /image\n'
    sed -n '/^FROM scratch/,$p' deploy/Dockerfile
  } > "$context/Dockerfile"
  docker build --tag "$1" "$context" &> "$scratch/build.log" || fail "$(< "$scratch/build.log")"
}

# services_image TAG: stands in for the images of NATS, SeaweedFS and Prometheus.
services_image() {
  local root=$scratch/services-image program
  need busybox nats-server weed prometheus
  for program in busybox nats-server weed prometheus; do
    deploy/image/copy-program "$(type -P "$program")" "$root"
  done
  for program in seq sh sleep wget; do ln -s busybox "$root/bin/$program"; done
  mkdir -m 1777 "$root/tmp"
  tar -C "$root" -c . | docker import --change 'ENV PATH=/bin' - "$1" > /dev/null
}
