# From the repository's root: docker build -f deploy/Dockerfile -t fbs:0.1.0 .
# The one base image: Rust, a C compiler, glibc 2.34 or later and the system's certificate authorities.
ARG RUST_IMAGE=rust:1.95-bookworm

# The workspace with empty programs. It changes only with the manifests, and so the next stage stays cached.
FROM $RUST_IMAGE AS skeleton
WORKDIR /source
COPY . .
RUN find . -type f ! -name 'Cargo.*' ! -name lib.rs ! -name main.rs ! -name build.rs -delete \
 && find . -type d -empty -delete \
 && for file in $(find . -name '*.rs'); do echo '#![allow(warnings)] fn main() {}' > "$file"; done

FROM $RUST_IMAGE AS dependencies
WORKDIR /source
COPY --from=skeleton /source .
RUN cargo build --release --locked

FROM dependencies AS build
COPY . .
# Cargo goes by time, and the real sources are older than the empty ones. SIMD is picked at run time.
RUN find . -path ./target -prune -o -name '*.rs' -exec touch {} + \
 && cargo build --release --locked \
 && deploy/image/assemble target/release/fbs /image

FROM scratch
COPY --from=build /image/root/ /
COPY --from=build --chown=65532:65532 /image/data/ /var/lib/
LABEL org.opencontainers.image.title=fbs org.opencontainers.image.licenses=BSD-3-Clause-Clear
# The data folder, for the store and a client's keys, is /var/lib/fbs. Nothing else is written.
ENV PATH=/bin XDG_DATA_HOME=/var/lib FBS_LISTEN=0.0.0.0:50051 FBS_METRICS_LISTEN=0.0.0.0:9464
VOLUME /var/lib/fbs
USER 65532:65532
EXPOSE 50051 9464
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s CMD ["fbs", "health"]
ENTRYPOINT ["fbs"]
CMD ["serve"]
