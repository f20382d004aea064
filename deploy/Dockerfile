# One image for every role. From the repository's root: docker build -f deploy/Dockerfile -t siesta .

FROM node:24-trixie-slim AS web
WORKDIR /source/web
COPY web/package.json web/package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY web ./
RUN npm run build

FROM rust:1.95-trixie AS binary
WORKDIR /source
COPY . .
COPY --from=web /source/web/dist web/dist
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target \
    cargo build --release --locked -p siesta && cp target/release/siesta /usr/local/bin/

FROM debian:trixie-slim
# Debian drops a version once it has a security update, so pins would break the build.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        ca-certificates chromium curl fonts-liberation fonts-noto-color-emoji git tini \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 siesta \
    && useradd --uid 10001 --gid siesta --create-home siesta \
    && install -d -o siesta -g siesta -m 700 /var/lib/siesta /var/cache/siesta
COPY --from=binary /usr/local/bin/siesta /usr/local/bin/
ENV SIESTA_DATA_DIR=/var/lib/siesta SIESTA_CACHE_DIR=/var/cache/siesta
# The template is installed for this user, so the image runs as no other.
USER 10001:10001
RUN siesta setup && rm -rf /var/cache/siesta/binaries /home/siesta/.npm /home/siesta/.cache

EXPOSE 7878 7979 9464
# tini collects the processes that sandboxes leave behind.
ENTRYPOINT ["tini", "--", "siesta"]
CMD ["up", "--host", "0.0.0.0"]
