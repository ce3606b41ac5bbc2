package api

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"seedd/internal/identity/seed"
	"seedd/internal/manifest"
	"seedd/internal/report/diag"
	"seedd/internal/service/jobs"
	"seedd/internal/service/runner"
)

const isoType = "application/x-iso9660-image"

func (s *server) seedRoutes(api huma.API) {
	answers := jobAnswers(api)
	answers["202"] = answer("With push, the job", "application/json", schemaOf[jobs.Job](api))
	answers["200"].Description = "The seed or, with push, the job that ended within the wait"
	answers["200"].Content[isoType] = &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}}
	route(s, api, huma.Operation{
		OperationID: "seeds", Method: http.MethodPost, Path: "/v1/seeds", Summary: "Build a seed, or build and place seeds",
		RequestBody: manifestBody(true), Responses: answers,
	}, s.seeds)
}

type seedsIn struct {
	Stack    string   `query:"stack" doc:"Needed if the manifest names none"`
	VM       string   `query:"vm" doc:"Only this VM's seed; needed to build from a manifest of several"`
	NoLint   bool     `query:"no_lint" doc:"Do not check the content of seed files"`
	Push     bool     `query:"push" doc:"Place the seeds on Proxmox storage, as a job"`
	Nodes    []string `query:"nodes" doc:"With push, the nodes that need the seeds"`
	Storage  string   `query:"storage" doc:"With push, the storage"`
	Wait     waitTime `query:"wait" doc:"With push, hold the answer until the job ends, for this long at most"`
	Key      string   `header:"Idempotency-Key" maxLength:"255" doc:"With push, makes a retry return the same job"`
	Manifest manifestIn
}

func (s *server) seeds(ctx context.Context, in *seedsIn) (*huma.StreamResponse, error) {
	text, err := in.Manifest.read()
	if err != nil {
		return nil, err
	}
	o := runner.Order{Manifest: text, NoLint: in.NoLint, VM: in.VM, Nodes: in.Nodes, Storage: in.Storage}
	stack, err := s.load(ctx, jobs.Push, in.Stack, o)
	if err != nil {
		return nil, err
	}
	if problem := mayUse(ctx, stack.Name); problem != nil {
		return nil, problem
	}
	if !in.Push {
		return build(stack, in)
	}
	out, err := s.submit(ctx, jobs.Push, stack.Name, o, in.Key, in.Wait)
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

func build(stack *manifest.Stack, in *seedsIn) (*huma.StreamResponse, error) {
	var faults diag.List
	if len(in.Nodes) > 0 || in.Storage != "" {
		faults = append(faults, fault("query.push", "nodes and storage are for placing seeds", "add push=true"))
	}
	if len(stack.VMs) != 1 {
		faults = append(faults, fault("query.vm", fmt.Sprintf("the manifest has %d VMs, and an answer holds one seed", len(stack.VMs)), "choose one with vm=NAME"))
	}
	if len(faults) > 0 {
		return nil, faults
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
