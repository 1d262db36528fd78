# The `aura-sidecar` binary alone. From the repository's root:
#   docker build --file deploy/Dockerfile --tag aura-sidecar .

FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --package aura-sidecar

# It has the C library and the public certificate authorities, and no shell.
FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /source/target/release/aura-sidecar /usr/local/bin/aura-sidecar
USER 65532:65532
ENV HOME=/home/nonroot AURA_LOG_FORMAT=json
EXPOSE 8700
ENTRYPOINT ["/usr/local/bin/aura-sidecar"]
