// Package statuspage is the service's read-only page: static files that read the API with the visitor's token.
package statuspage

import (
	"embed"
	"io/fs"
	"net/http"
)

//go:embed static
var files embed.FS

// policy lets the page run nothing but its own script, and makes the browser refuse any text as markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// Paths returns every path that Handler answers.
func Paths() []string {
	paths := []string{"/"}
	names, _ := fs.Glob(files, "static/*")
	for _, name := range names {
		paths = append(paths, "/"+name)
	}
	return paths
}

// Handler serves the page.
func Handler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := r.URL.Path
		if name == "/" {
			name = "/static/page.html"
		}
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("Referrer-Policy", "no-referrer")
		http.ServeFileFS(w, r, files, name)
	})
}
