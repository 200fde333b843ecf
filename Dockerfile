FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN make build

FROM debian:bookworm-slim
# git fetches methods by their address, and Python runs the code of trusted ones.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates git python3 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 pipelain \
    && install -d -o pipelain -m 0700 /data
COPY --from=build /src/bin/pipelain-mcp /usr/local/bin/
USER pipelain
ENV PIPELAIN_HOME=/data
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["pipelain-mcp"]
CMD ["serve", "--listen", "0.0.0.0:8080"]
