package api

import (
	"encoding/json"
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humachi"
	"github.com/go-chi/chi/v5"

	"seedd/internal/report/wire"
)

// describe returns the API whose handlers are also its OpenAPI description.
func (s *server) describe(router chi.Router) huma.API {
	config := huma.Config{
		OpenAPI: &huma.OpenAPI{
			Info:       &huma.Info{Title: "seedd", Version: "1", Description: "Cloud-init seeds and VMs on Proxmox VE."},
			Components: &huma.Components{SecuritySchemes: map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}},
			Security:   []map[string][]string{{"token": {}}},
		},
		Formats:       map[string]huma.Format{"application/json": huma.DefaultJSONFormat, "json": huma.DefaultJSONFormat},
		DefaultFormat: "application/json",
		// A misspelt option must not be taken for an absent one.
		RejectUnknownQueryParameters: true,
		Transformers:                 []huma.Transformer{asProblem},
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

// manifestBody describes the body that manifestIn reads.
func manifestBody(required bool) *huma.RequestBody {
	return &huma.RequestBody{
		Description: "A manifest in YAML or JSON, with inline files only. The Content-Type is ignored.",
		Required:    required,
		Content:     map[string]*huma.MediaType{"application/yaml": {}, "application/json": {}},
	}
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
