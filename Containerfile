# The image of scripts/build-image, for a machine that has a container builder but no Rust, or is not Linux.
FROM docker.io/library/rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --bin secateur && scripts/image-files target/release/secateur /image

FROM scratch
COPY --from=build /image /
ENV PATH=/usr/local/bin XDG_CACHE_HOME=/var/cache
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/secateur"]
CMD ["controller", "--metrics-addr=0.0.0.0:8080"]
