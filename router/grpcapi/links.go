package grpcapi

import (
	"context"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/auth"
)

func (s *service) serveLinks(ctx context.Context, grant auth.Grant, caller router.Caller, call *api.Call, result *api.Result) (err error) {
	switch op := call.Operation.(type) {
	case *api.Call_CreateLink:
		result.Link, err = s.links.Create(ctx, grant, caller, op.CreateLink)
	case *api.Call_GetLink:
		result.Link, err = s.links.Get(ctx, grant, op.GetLink)
	case *api.Call_DeleteLink:
		err = s.links.Delete(ctx, grant, caller, op.DeleteLink)
	case *api.Call_PopularLinks:
		result.Links, err = s.links.Popular(ctx, caller, op.PopularLinks)
	case *api.Call_CreateAccount:
		result.Account, err = s.links.CreateAccount(ctx, caller, op.CreateAccount)
	case *api.Call_GetAccount:
		result.Account, err = s.links.GetAccount(ctx, caller, op.GetAccount)
	case *api.Call_BlockAccount:
		result.Account, err = s.links.BlockAccount(ctx, caller, op.BlockAccount)
	default:
		err = s.administer(ctx, grant, caller, call, result)
	}
	return err
}
