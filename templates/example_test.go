package templates_test

import (
	"context"
	"fmt"
	"log"

	"seedd/templates"
)

func Example() {
	ctx := context.Background()
	renderer := templates.NewRenderer()
	data := templates.Data{Stack: "shop", Name: "web-1", Vars: map[string]any{"domain": "example.org"}}

	template, err := renderer.Parse([]byte("#cloud-config\nfqdn: {{ print .Name \".\" .Vars.domain | quote }}\n"))
	if err != nil {
		log.Fatal(err)
	}
	userData, err := template.Render(ctx, data)
	if err != nil {
		log.Fatal(err)
	}
	files, err := renderer.Complete(ctx, templates.Files{UserData: userData}, data)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s%s", files.UserData, files.MetaData)
	// Output:
	// #cloud-config
	// fqdn: "web-1.example.org"
	// instance-id: "web-1-b0b0e346514eed9c"
	// local-hostname: "web-1"
}
