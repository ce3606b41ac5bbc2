package api

import (
	"context"
	"net/http"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"seedd/internal/report/wire"
)

func (s *server) watchRoutes(api huma.API) {
	if s.Troubles != nil {
		route(s, api, huma.Operation{
			OperationID: "get-watch", Method: http.MethodGet, Path: "/v1/watch",
			Summary: "List what is wrong in the watched directory",
		}, s.watched)
	}
}

func (s *server) watched(ctx context.Context, _ *struct{}) (*body[wire.Watched], error) {
	troubles, err := s.Troubles(ctx)
	troubles = slices.DeleteFunc(troubles, func(t wire.Trouble) bool { return !callOf(ctx).grant.Allows(t.Stack) })
	return &body[wire.Watched]{wire.Watched{Troubles: troubles}}, err
}
