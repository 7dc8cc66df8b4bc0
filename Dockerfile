FROM rust:1.100-bookworm AS build
WORKDIR /source
COPY . .
RUN OPENSSL_NO_VENDOR=1 cargo build --release --locked --workspace --bins \
    && mkdir /programs \
    && cd target/release \
    && cp typed-producer typed-consumer producer consumer schema-lab /programs

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates git libssl3 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 lab
COPY --from=build /programs /source/scripts/as-owner /usr/local/bin/
USER lab
WORKDIR /home/lab
CMD ["schema-lab", "--help"]
