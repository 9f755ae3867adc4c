# `buf generate` rewrites the *.pb.go files. They are committed, so that building needs only Go.
version: v2
plugins:
  - local: [go, run, google.golang.org/protobuf/cmd/protoc-gen-go@v1.36.12]
    out: .
    opt: paths=source_relative
  - local: [go, run, google.golang.org/grpc/cmd/protoc-gen-go-grpc@v1.6.2]
    out: .
    opt: paths=source_relative
  - local: [go, run, github.com/planetscale/vtprotobuf/cmd/protoc-gen-go-vtproto@v0.6.1-0.20240319094008-0393e58bdf10]
    out: .
    opt:
      - paths=source_relative
      - features=marshal+unmarshal+unmarshal_unsafe+size+pool
      - pool=github.com/tagshard/tagshard/internal/wire.WriteItems
      - pool=github.com/tagshard/tagshard/internal/wire.Edit
