package api

import (
	"cmp"
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"seedd/internal/engine"
	"seedd/internal/engine/explain"
	"seedd/internal/report"
	"seedd/internal/report/diag"
	"seedd/internal/report/inventory"
	"seedd/internal/service/runner"
)

func (s *server) inventoryRoute(api huma.API) {
	whole := answer("The whole inventory", "application/json", &huma.Schema{})
	whole.Content["text/plain"] = &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeString}}
	route(s, api, huma.Operation{
		OperationID: "inventory", Method: http.MethodGet, Path: "/v1/inventory",
		Summary: "List the VMs for Ansible, ssh or Prometheus", Responses: map[string]*huma.Response{"200": whole},
	}, s.inventory)
}

type inventoryIn struct {
	Format       string `query:"format" default:"ansible" enum:"ansible,ssh-config,prometheus"`
	Stack        string `query:"stack" doc:"Only this stack; otherwise all that the token may see"`
	Port         int    `query:"port" minimum:"1" maximum:"65535" doc:"That of Prometheus's targets; 9100 if absent"`
	AllowMissing bool   `query:"allow_missing" doc:"Leave out running VMs whose address is not known, and do not fail"`
}

type inventoryOut struct {
	ContentType string `header:"Content-Type"`
	Body        []byte
}

func (s *server) inventory(ctx context.Context, in *inventoryIn) (*inventoryOut, error) {
	opts := inventory.Options{
		Format: inventory.Format(in.Format), Port: uint16(cmp.Or(in.Port, inventory.DefaultPort)),
		AllowMissing: in.AllowMissing,
	}
	if in.Port != 0 && opts.Format != inventory.Prometheus {
		return nil, diag.List{runner.Fault("query.port", "it is only for format=prometheus", "leave it out")}
	}
	scope := engine.SomeStacks(callOf(ctx).grant.Allows)
	if in.Stack != "" {
		if problem := mayUse(ctx, in.Stack); problem != nil {
			return nil, problem
		}
		scope = engine.WholeStack(in.Stack)
	}
	text, _, err := inventory.Write(s.list(ctx, scope), opts)
	if err != nil {
		return nil, failed(report.Failure(in.Stack, explain.Error(err)))
	}
	if opts.Format == inventory.SSHConfig {
		return &inventoryOut{"text/plain; charset=utf-8", text}, nil
	}
	return &inventoryOut{"application/json", text}, nil
}
