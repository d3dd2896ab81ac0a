# Not run where claw was developed, which has no container engine.
# From the repository's root: docker build -f examples/fleet/Dockerfile .
FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /out/ ./cmd/claw

FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/claw /usr/bin/claw
RUN useradd --system --uid 10001 --create-home claw
USER claw
WORKDIR /home/claw
EXPOSE 7717
ENTRYPOINT ["claw", "--config", "/etc/claw/claw.yaml"]
CMD ["serve", "--json", "--listen", ":7717", "--behind-proxy"]
