package server_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/tagshard/tagshard/client"
	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/callstream"
	"github.com/tagshard/tagshard/internal/problem"
)

// need is a rung on the ladder of keys. The last is an admin bound to no namespace.
type need int

const (
	needsRead need = iota
	needsWrite
	needsManageTags
	needsAdmin
	needsCluster
)

// needs restates the documented rules. The operations themselves come from the
// server and the proto descriptor, so one that is missing here fails the test.
var needs = map[need][]string{
	needsRead: {
		"GET /v1/links/{code}", "GET /popularURLs", "get_link", "popular_links",
		"GET /v1/search", "POST /v1/search", "GET /v1/content/{id}", "GET /v1/content/{id}/tags", "GET /v1/content/{id}/tags/{tag_id}",
		"POST /v1/batch/get", "GET /v1/tags", "GET /v1/tags/{tag_id}", "GET /v1/tags/{tag_id}/content",
		"search", "get_item", "get_items", "get_tagging", "get_tag", "list_tags", "ready",
		"GET /v1/tags/popular", "GET /v1/tags/autocomplete", "POST /v1/suggest", "popular", "autocomplete", "suggest",
		"POST /searchItemsByTags", "POST /suggestTags", "GET /tags/popular",
	},
	needsWrite: {
		"POST /v1/links", "DELETE /v1/links/{code}", "POST /createTinyUrl", "POST /v1/accounts", "create_link", "delete_link", "create_account",
		"PUT /v1/content/{id}", "DELETE /v1/content/{id}", "POST /v1/content/{id}/tags", "PUT /v1/content/{id}/tags",
		"PATCH /v1/content/{id}/tags", "DELETE /v1/content/{id}/tags/{tag_id}", "POST /v1/batch", "POST /v1/tags",
		"POST /createTag", "POST /attachTag", "write_item", "write_batch", "create_tag",
	},
	needsManageTags: {
		"POST /v1/import", "GET /v1/export", "Import", "Export",
		"PATCH /v1/tags/{tag_id}", "DELETE /v1/tags/{tag_id}", "POST /v1/tags/{tag_id}/merge", "POST /v1/tags/{tag_id}/synonyms",
		"DELETE /v1/tags/{tag_id}/synonyms", "DELETE /v1/users/{user}", "POST /updateTag", "POST /deleteTag",
		"rename_tag", "delete_tag", "merge_tag", "change_synonym", "erase_user",
	},
	needsAdmin: {
		"GET /v1/accounts/{user}", "PATCH /v1/accounts/{user}", "get_account", "block_account",
		"POST /admin/v1/keys", "GET /admin/v1/keys", "DELETE /admin/v1/keys/{key_id}", "create_key", "list_keys", "revoke_key",
		"GET /admin/v1/jobs", "GET /admin/v1/jobs/{job}", "DELETE /admin/v1/jobs/{job}", "list_jobs", "get_job", "cancel_job",
		"POST /admin/v1/namespaces", "GET /admin/v1/namespaces", "DELETE /admin/v1/namespaces/{namespace}",
		"create_namespace", "list_namespaces", "delete_namespace",
		"GET /admin/v1/hot-tags", "GET /admin/v1/tags/{tag_id}", "POST /admin/v1/tags/{tag_id}/split", "POST /admin/v1/tags/{tag_id}/unsplit",
		"place_tag", "list_hot_tags",
	},
	needsCluster: {
		"POST /admin/v1/init", "GET /admin/v1/cluster", "POST /admin/v1/verify", "init", "get_cluster", "Verify",
		"POST /admin/v1/rebalance", "POST /admin/v1/nodes/{node}/drain", "DELETE /admin/v1/nodes/{node}/drain", "DELETE /admin/v1/nodes/{node}", "rebalance",
		"GET /admin/v1/backup", "POST /admin/v1/backup/check", "POST /admin/v1/restore", "Backup", "Restore",
	},
}

var publicRoutes = map[string]int{
	"GET /healthz": http.StatusOK, "GET /readyz": http.StatusOK, "GET /openapi.json": http.StatusOK, "GET /s/{code}": http.StatusNotFound,
}

// attempt makes one request, and returns its HTTP status or that of its problem.
type attempt func(key, namespace string) int

func TestEveryOperationChecksItsKey(t *testing.T) {
	t.Parallel()
	s := serveSecured(t, openNode(t), adminKey)
	var ladder []string
	for _, role := range []client.Role{client.RoleRead, client.RoleWrite, client.RoleManageTags, client.RoleAdmin} {
		_, secret := s.mint(role, "acme")
		ladder = append(ladder, secret)
	}
	ladder = append(ladder, adminKey)
	_, unboundManager := s.mint(client.RoleManageTags, "")
	_, otherAdmin := s.mint(client.RoleAdmin, "other")
	revokedID, revoked := s.mint(client.RoleAdmin, "")
	check(t, s.sdk(adminKey).RevokeKey(t.Context(), revokedID))

	walk := func(name string, try attempt) {
		needed := need(-1)
		for rung, names := range needs {
			if slices.Contains(names, name) {
				needed = rung
			}
		}
		if needed < 0 {
			t.Fatalf("%s is not in the test's table", name)
		}
		want := func(what, key string, refusal int) {
			got := try(key, "acme")
			if refusal != 0 && got != refusal || refusal == 0 && (got == 401 || got == 403 || got >= 500) {
				t.Errorf("%s with %s: status %d", name, what, got)
			}
		}
		want("no key", "", 401)
		want("a wrong key", "tsk_wrong", 401)
		want("a revoked key", revoked, 401)
		want("another namespace's key", otherAdmin, 403)
		for _, key := range ladder[:needed] {
			want("a lesser key", key, 403)
		}
		if needed >= needsAdmin {
			want("a lesser key for all namespaces", unboundManager, 403)
		}
		want("the right key", ladder[needed], 0)
	}
	t.Run("HTTP", func(*testing.T) { s.walkRoutes(walk) })
	t.Run("gRPC", func(*testing.T) { s.walkMethods(walk) })
}

// walkRoutes finds the routes in the OpenAPI document, which is made from the route table.
func (s secured) walkRoutes(walk func(string, attempt)) {
	var document struct {
		Paths map[string]map[string]struct{ Security []any }
	}
	_, text := s.http("", "GET /openapi.json", "")
	check(s.t, json.Unmarshal([]byte(text), &document))
	for path, methods := range document.Paths {
		for method, operation := range methods {
			route := strings.ToUpper(method) + " " + path
			if status, public := publicRoutes[route]; public != (operation.Security == nil) {
				s.t.Errorf("%s declares the security %v", route, operation.Security)
			} else if public {
				s.wantHTTP(status, "", "", route, "")
				continue
			}
			walk(route, func(key, namespace string) int {
				status, _ := s.http(key, strings.Replace(route, "{namespace}", namespace, 1), "", "Tagshard-Namespace", namespace)
				return status
			})
		}
	}
}

func (s secured) walkMethods(walk func(string, attempt)) {
	conn, err := grpc.NewClient(s.addr, append(callstream.DialOptions(), grpc.WithTransportCredentials(insecure.NewCredentials()))...)
	check(s.t, err)
	defer func() { _ = conn.Close() }()
	// over runs an exchange on a new stream, and finds the problem in its answer or its trailer.
	over := func(method protoreflect.Name, key string, exchange func(grpc.ClientStream) (*api.Problem, error)) int {
		ctx, cancel := context.WithCancel(metadata.AppendToOutgoingContext(s.t.Context(), "authorization", "Bearer "+key))
		defer cancel()
		stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, "/tagshard.v1.Tagshard/"+string(method))
		check(s.t, err)
		failure, err := exchange(stream)
		if err != nil {
			for _, trailer := range stream.Trailer().Get(problem.Trailer) {
				failure = &api.Problem{}
				check(s.t, failure.UnmarshalVT([]byte(trailer)))
			}
		}
		if failure != nil {
			return problem.FromMessage(failure).Code.Status()
		} else if !errors.Is(err, io.EOF) {
			check(s.t, err)
		}
		return http.StatusOK
	}

	methods := api.File_internal_api_service_proto.Services().Get(0).Methods()
	for i := range methods.Len() {
		method := methods.Get(i)
		if method.Name() == "Calls" {
			continue
		}
		walk(string(method.Name()), func(key, namespace string) int {
			return over(method.Name(), key, func(stream grpc.ClientStream) (*api.Problem, error) {
				request, answer := s.newMessage(method.Input()), s.newMessage(method.Output()).Interface()
				if field := method.Input().Fields().ByName("namespace"); field != nil {
					request.Set(field, protoreflect.ValueOfString(namespace))
				}
				_, _ = stream.SendMsg(request.Interface()), stream.CloseSend() // if they fail, receiving tells why
				err := stream.RecvMsg(answer)
				return answer.(interface{ GetProblem() *api.Problem }).GetProblem(), err
			})
		})
	}
	operations := new(api.Call).ProtoReflect().Descriptor().Oneofs().ByName("operation").Fields()
	for i := range operations.Len() {
		walk(string(operations.Get(i).Name()), func(key, namespace string) int {
			return over("Calls", key, func(stream grpc.ClientStream) (*api.Problem, error) {
				call := &api.Call{Namespace: namespace}
				call.ProtoReflect().Mutable(operations.Get(i))
				return s.call(stream, call)
			})
		})
	}
}

func (s secured) newMessage(descriptor protoreflect.MessageDescriptor) protoreflect.Message {
	messageType, err := protoregistry.GlobalTypes.FindMessageByName(descriptor.FullName())
	check(s.t, err)
	return messageType.New()
}

func (s secured) call(stream grpc.ClientStream, call *api.Call) (*api.Problem, error) {
	request, err := call.MarshalVT()
	check(s.t, err)
	_ = stream.SendMsg(&callstream.Frame{Ids: []uint64{1}, Payloads: [][]byte{request}, TimeoutsNs: []int64{int64(time.Minute)}})
	var frame callstream.Frame
	for len(frame.Payloads) == 0 {
		if err := stream.RecvMsg(&frame); err != nil {
			return nil, fmt.Errorf("no answer: %s", err.Error())
		}
	}
	var result api.Result
	check(s.t, result.UnmarshalVT(frame.Payloads[0]))
	return result.Problem, nil
}
