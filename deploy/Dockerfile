# From the repository's root: docker build -f deploy/Dockerfile -t tagshard:local .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags=-s -o /out/tagshard ./cmd/tagshard && mkdir /out/data

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/tagshard /tagshard
# A new volume takes its owner from this directory.
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
EXPOSE 7070 7071 7072 7072/udp
ENTRYPOINT ["/tagshard"]
