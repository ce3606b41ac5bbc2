package api

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/danielgtaylor/huma/v2"

	"seedd/internal/engine"
	"seedd/internal/identity/seed"
	"seedd/internal/report/diag"
	"seedd/internal/report/wire"
	"seedd/internal/service/runner"
)

const isoType = "application/x-iso9660-image"

func (s *server) seedRoutes(api huma.API) {
	answers := jobAnswers(api)
	answers["202"] = answer("With push, the job", "application/json", schemaOf[wire.Job](api))
	answers["200"].Description = "The seed or, with push, the job that ended within the wait"
	answers["200"].Content[isoType] = &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}}
	op := operation(runner.SeedsRoute())
	op.Responses = answers
	route(s, api, op, s.seeds)
}

type seedsIn struct {
	Stack string `query:"stack" doc:"Needed if the manifest names none"`
	Push  bool   `query:"push" doc:"Place the seeds on Proxmox storage, as a job"`
	Wait  string `query:"wait" doc:"With push, hold the answer until the job ends, for this long at most"`
	Key   string `header:"Idempotency-Key" maxLength:"255" doc:"With push, makes a retry return the same job"`
	Order orderIn
}

func (s *server) seeds(ctx context.Context, in *seedsIn) (*huma.StreamResponse, error) {
	wait, faults := parseWait(in.Wait)
	order, req, err := s.read(ctx, runner.SeedsRoute(), in.Stack, in.Order, faults, !in.Push)
	if err != nil {
		return nil, err
	}
	if problem := mayUse(ctx, req.Scope.Stack()); problem != nil {
		return nil, problem
	}
	if !in.Push {
		return build(req, in)
	}
	if s.Queue == nil {
		return nil, diag.List{runner.Fault("query.push", "this server has no queue", "send the request to seedd serve")}
	}
	out, err := s.submit(ctx, order, req, in.Key, wait)
	if err != nil {
		return nil, err
	}
	return &huma.StreamResponse{Body: func(ctx huma.Context) {
		ctx.SetHeader("Content-Type", "application/json")
		ctx.SetHeader("Location", out.Location)
		ctx.SetStatus(out.Status)
		_ = json.NewEncoder(ctx.BodyWriter()).Encode(out.Body)
	}}, nil
}

func build(req engine.Request, in *seedsIn) (*huma.StreamResponse, error) {
	var faults diag.List
	if len(req.Nodes) > 0 || req.Storage != "" || in.Wait != "" {
		faults = append(faults,
			runner.Fault("query.push", "nodes, storage and wait are for placing seeds", "add push=true"))
	}
	stack, _ := req.Scope.Manifest()
	if len(stack.VMs) != 1 {
		message := fmt.Sprintf("the manifest has %d VMs, and an answer holds one seed", len(stack.VMs))
		faults = append(faults, runner.Fault("query.vm", message, "choose one with vm=NAME"))
	}
	if len(faults) > 0 {
		return nil, faults
	}
	if err := stack.CheckAddressesKnown(); err != nil {
		return nil, err
	}
	image, err := seed.Build(stack.Name, stack.VMs[0].Name, stack.VMs[0].Files)
	if err != nil {
		return nil, err
	}
	return &huma.StreamResponse{Body: func(ctx huma.Context) {
		ctx.SetHeader("Content-Type", isoType)
		ctx.SetHeader("Content-Length", fmt.Sprint(len(image.Bytes)))
		ctx.SetHeader("Content-Disposition", `attachment; filename="`+image.Name+`"`)
		ctx.SetHeader("ETag", `"`+image.SHA256+`"`)
		_, _ = ctx.BodyWriter().Write(image.Bytes)
	}}, nil
}
