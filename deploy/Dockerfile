# From the repository's root:
#
#   docker build --file deploy/Dockerfile --tag scrubline .

FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target,sharing=locked \
    cargo build --release --locked --bin scrubline \
    && deploy/image-root target/release/scrubline /image

FROM scratch
COPY --from=build /image/ /
USER 65532:65532
# Large inputs spill here. Fargate gives a volume the owner of its path only if it is declared.
VOLUME ["/tmp"]
ENV SCRUBLINE_LOG_FORMAT=json
ENTRYPOINT ["/usr/local/bin/scrubline"]
CMD ["run", "/etc/scrubline/pipeline.yaml"]
