FROM docker.io/library/rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
# The final image has no zlib.
RUN LIBZ_SYS_STATIC=1 cargo build --release --locked --bin secateur

# It has the C library and the certificate authorities, and no shell.
FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /source/target/release/secateur /usr/local/bin/secateur
COPY LICENSE /usr/share/doc/secateur/LICENSE
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/secateur"]
CMD ["controller", "--metrics-addr=0.0.0.0:8080"]
