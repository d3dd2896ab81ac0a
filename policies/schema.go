package policies

import (
	"maps"
	"reflect"

	"claw/policies/call"
)

// enums are the values that a fact of each type can have.
var enums = map[reflect.Type][]any{
	reflect.TypeFor[call.Kind]():       {"call", "run", "read", "write", "delete", "connect", "query", "send", "secret"},
	reflect.TypeFor[call.Via]():        {"tool", "shell", "test_browser"},
	reflect.TypeFor[call.RemoteKind](): {"machine", "container", "new_container"},
	reflect.TypeFor[call.Origin]():     {"", "text", "file", "download", "unknown"},
	reflect.TypeFor[call.Place]():      {"workspace", "temp", "home", "system", "other", "unknown"},
	reflect.TypeFor[call.Purpose]():    {"", "use", "capture", "list", "copy", "upload", "mount", "folder", "permissions"},
	reflect.TypeFor[call.Claw]():       {"", "settings", "private", "parent"},
	reflect.TypeFor[call.Scope]():      {"public", "loopback", "private", "link_local", "metadata", "unknown"},
}

// InputSchema is the JSON Schema of input.
func InputSchema() map[string]any {
	properties := propertiesOf(reflect.TypeFor[callInput]())
	maps.Copy(properties, propertiesOf(reflect.TypeFor[call.Action]()))
	return map[string]any{
		"$schema":              "http://json-schema.org/draft-07/schema#",
		"description":          "What a claw rule sees as input: a call and one of its actions.",
		"type":                 "object",
		"properties":           properties,
		"additionalProperties": false,
	}
}

func propertiesOf(t reflect.Type) map[string]any {
	properties := map[string]any{}
	for _, f := range fieldsOf(t) {
		schema := schemaOf(f.Type)
		if description := f.Tag.Get("jsonschema"); description != "" {
			schema["description"] = description
		}
		properties[f.name] = schema
	}
	return properties
}

func schemaOf(t reflect.Type) map[string]any {
	if values, ok := enums[t]; ok {
		return map[string]any{"type": "string", "enum": values}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return schemaOf(t.Elem())
	case reflect.Struct:
		return map[string]any{"type": "object", "properties": propertiesOf(t), "additionalProperties": false}
	case reflect.Slice:
		if t == setType {
			return map[string]any{"$comment": "A Rego set of strings, for which JSON Schema has no type."}
		}
		return map[string]any{"type": "array", "items": schemaOf(t.Elem())}
	case reflect.Map:
		return map[string]any{"type": "object"}
	case reflect.Bool:
		return map[string]any{"type": "boolean"}
	case reflect.Int:
		return map[string]any{"type": "integer"}
	default:
		return map[string]any{"type": "string"}
	}
}
