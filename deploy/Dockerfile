# From the repository's root: docker build -f deploy/Dockerfile -t training-job-exporter:0.1.0 .
FROM debian:12-slim AS build
WORKDIR /source
COPY . .
RUN ./dev package && mv build/*.deb /training-job-exporter.deb

# The package names its libraries, so apt installs those and no more, and image scanners can see them.
FROM debian:12-slim
COPY --from=build /training-job-exporter.deb /tmp/
RUN apt-get update \
 && apt-get install -y --no-install-recommends /tmp/training-job-exporter.deb \
 && rm -rf /tmp/training-job-exporter.deb /var/lib/apt/lists/* /var/cache/apt/*
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["/usr/bin/training-job-exporter"]
