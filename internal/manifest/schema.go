package manifest

import "encoding/json"

const (
	vmRef   = "#/$defs/vm"
	diskRef = "#/$defs/disk"
	nicRef  = "#/$defs/nic"
)

// schema is the part of JSON Schema that the manifest needs.
type schema struct {
	Dialect     string `json:"$schema,omitempty"`
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`

	Ref   string   `json:"$ref,omitempty"`
	AnyOf []schema `json:"anyOf,omitempty"`
	Not   *schema  `json:"not,omitempty"`

	Type      []string `json:"type,omitempty"`
	Enum      []string `json:"enum,omitempty"`
	Pattern   string   `json:"pattern,omitempty"`
	MaxLength int      `json:"maxLength,omitempty"`
	Minimum   *int     `json:"minimum,omitempty"`
	Maximum   *int     `json:"maximum,omitempty"`
	Examples  []any    `json:"examples,omitempty"`
	Items     *schema  `json:"items,omitempty"`

	Required             []string          `json:"required,omitempty"`
	Properties           map[string]schema `json:"properties,omitempty"`
	PatternProperties    map[string]schema `json:"patternProperties,omitempty"`
	PropertyNames        *schema           `json:"propertyNames,omitempty"`
	AdditionalProperties any               `json:"additionalProperties,omitempty"` // false, or a schema

	Definitions map[string]schema `json:"$defs,omitempty"`
}

// Schema returns the manifest's JSON Schema, for editors.
func Schema() ([]byte, error) {
	root := object(documentKeys(), "")
	root.Dialect, root.Title = "https://json-schema.org/draft/2020-12/schema", "seedd manifest"
	root.PatternProperties = map[string]schema{`^(x-|\$schema$)`: {Description: "Free for anchors and editors."}}
	root.Definitions = map[string]schema{
		"vm": object(vmKeys(), "name"), "nic": object(nicKeys(), ""), "disk": object(diskKeys(), "name"),
	}
	text, err := json.MarshalIndent(root, "", "  ")
	return append(text, '\n'), err
}

// object describes a map in which every key but one may be null.
func object[T any](keys []key[T], notNull string) schema {
	properties := map[string]schema{}
	for _, k := range keys {
		property := k.schema
		switch {
		case k.name == notNull:
		case property.Type != nil:
			property.Type = append(property.Type, "null")
		case property.AnyOf != nil:
			property.AnyOf = append(property.AnyOf, schema{Type: []string{"null"}})
		default:
			property = schema{AnyOf: []schema{property, {Type: []string{"null"}}}}
		}
		property.Description = k.doc
		properties[k.name] = property
	}
	return schema{Type: []string{"object"}, Properties: properties, AdditionalProperties: false}
}

func oneOrMany(item schema) schema {
	return schema{AnyOf: []schema{{Type: []string{"array"}, Items: &item}, item}}
}
