package api

import (
	"encoding/json"
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humachi"
	"github.com/go-chi/chi/v5"

	"seedd/internal/engine"
	"seedd/internal/report/wire"
	"seedd/internal/service/runner"
)

// describe returns the API whose handlers are also its OpenAPI description.
func (s *server) describe(router chi.Router) huma.API {
	config := huma.Config{
		OpenAPI: &huma.OpenAPI{
			Info: &huma.Info{Title: "seedd", Version: "1", Description: "Cloud-init seeds and VMs on Proxmox VE."},
			Components: &huma.Components{
				SecuritySchemes: map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}},
			},
			Security: []map[string][]string{{"token": {}}},
		},
		Formats: map[string]huma.Format{
			"application/json": huma.DefaultJSONFormat, "json": huma.DefaultJSONFormat,
		},
		DefaultFormat: "application/json",
		Transformers:  []huma.Transformer{asProblem},
	}
	config.AllowAdditionalPropertiesByDefault = true // answers gain fields
	api := humachi.New(router, config)
	api.UseMiddleware(guard)
	return api
}

// complete adds what every operation has.
func complete(api huma.API, op huma.Operation) huma.Operation {
	if op.Responses == nil {
		op.Responses = map[string]*huma.Response{}
	}
	op.Responses["default"] = answer("A problem", wire.ProblemType, schemaOf[wire.Problem](api))
	return op
}

func answer(description, mediaType string, schema *huma.Schema) *huma.Response {
	return &huma.Response{Description: description, Content: map[string]*huma.MediaType{mediaType: {Schema: schema}}}
}

func schemaOf[T any](api huma.API) *huma.Schema {
	return api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[T](), true, "")
}

// operation describes a route, with the parameters and the body that orderIn stands for.
func operation(r runner.Route) huma.Operation {
	op := huma.Operation{OperationID: r.Name, Method: r.Method, Path: r.Path, Summary: r.Summary}
	op.RequestBody = &huma.RequestBody{
		Description: "A manifest in YAML or JSON, with inline files only. The Content-Type is ignored.",
		Required:    r.Command == engine.Up || r.Command == engine.Adopt || r.Command == engine.Push,
		Content:     map[string]*huma.MediaType{"application/yaml": {}, "application/json": {}},
	}
	for _, p := range r.Parameters() {
		schema := huma.SchemaFromType(huma.NewMapRegistry("", huma.DefaultSchemaNamer), reflect.TypeOf(p.Value).Elem())
		op.Parameters = append(op.Parameters,
			&huma.Param{Name: p.Name, In: "query", Description: p.Doc, Schema: schema, Explode: new(false)})
	}
	if !op.RequestBody.Required {
		op.Parameters = append(op.Parameters, &huma.Param{
			Name: runner.ScopeHeader, In: "header", Description: "With manifest, an empty body is refused",
			Schema: &huma.Schema{Type: huma.TypeString, Enum: []any{runner.ManifestScope, runner.StackScope}},
		})
	}
	return op
}

func specification(api huma.API) http.Handler {
	text, err := json.Marshal(api.OpenAPI())
	if err != nil {
		panic(err) // it is made of this package's types alone
	}
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(text)
	})
}
