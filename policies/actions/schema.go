package actions

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"

	"claw/policies/call"
	"claw/policies/document"
)

// A Declaration is what is known of a tool that claw runs itself.
type Declaration struct {
	Schema *Schema
	// Secrets are the names of those that the tool will be given.
	Secrets []string
	// ReadOnly is an MCP server's own hint. It is not believed of a tool whose name says otherwise.
	ReadOnly *bool
	// Changed is how its definition differs from the pinned one.
	Changed string
	// Folders are where else than the call's own it may take a relative path from.
	Folders []string
	// Confined says that it runs in the sandbox.
	Confined bool
	// Err is why the tool could not be loaded.
	Err error
	// Content is a digest of the tool's code.
	Content string
	// Target stands in for what git and kubectl would find on disk.
	Target *call.Target
}

// A Schema is a tool's JSON Schema for its arguments. A nil Schema accepts all.
type Schema struct {
	text jsontext.Value
	tree *jsonschema.Schema
	// resolved is nil where the tool checks its own arguments.
	resolved *jsonschema.Resolved
}

// An ArgumentError is a call whose arguments do not fit its tool.
type ArgumentError struct{ error }

// ParseSchema reads a JSON Schema. It fetches nothing that the schema refers to.
func ParseSchema(text []byte) (*Schema, error) {
	var schema jsonschema.Schema
	if err := schema.UnmarshalJSON(text); err != nil {
		return nil, err
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return nil, err
	}
	return &Schema{text, &schema, resolved}, nil
}

// DescribedBy reads an MCP tool's schema, which tells what its arguments are and
// refuses none. One that cannot be read tells nothing.
func DescribedBy(text []byte) *Schema {
	var schema jsonschema.Schema
	if schema.UnmarshalJSON(text) != nil {
		return nil
	}
	maps.DeleteFunc(schema.Properties, func(_ string, property *jsonschema.Schema) bool { return property == nil })
	return &Schema{text: text, tree: &schema}
}

// JSON is the schema as it was given.
func (s *Schema) JSON() jsontext.Value {
	if s == nil {
		return nil
	}
	return s.text
}

// CheckSpelling refuses arguments that a tool which ignores case would read
// differently than the rules did.
func (s *Schema) CheckSpelling(args call.Args) error {
	return checkSpelling(map[string]any(args), s.root(), true)
}

func checkSpelling(value any, schema *jsonschema.Schema, outermost bool) error {
	if schema == nil && !outermost {
		return nil
	}
	schema = cmp.Or(schema, &jsonschema.Schema{})
	items, _ := value.([]any)
	for _, item := range items {
		if err := checkSpelling(item, schema.Items, false); err != nil {
			return err
		}
	}
	object, _ := value.(map[string]any)
	fold := func(name string) string { return strings.ToLower(strings.ToUpper(name)) }
	spellings := map[string]string{}
	for name := range schema.Properties {
		spellings[fold(name)] = name
	}
	for name, inner := range object {
		if other, taken := spellings[fold(name)]; taken && schema.Properties[name] == nil {
			return fmt.Errorf("the argument %q differs from %q only in case; spell it as the tool does, once", call.Clip(name), call.Clip(other))
		} else if outermost {
			spellings[fold(name)] = name
		}
		if err := checkSpelling(inner, schema.Properties[name], false); err != nil {
			return err
		}
	}
	return nil
}

func (s *Schema) root() *jsonschema.Schema {
	if s == nil {
		return nil
	}
	return s.tree
}

// Arguments lists the arguments that the schema declares.
func (s *Schema) Arguments() []string {
	if s == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(s.root().Properties))
}

// Requires reports whether every call has the argument.
func (s *Schema) Requires(name string) bool {
	return s != nil && (slices.Contains(s.root().Required, name) || s.root().Properties[name] != nil && s.root().Properties[name].Default != nil)
}

// complete checks a call's arguments and adds the defaults, so that the rules
// judge all that the tool will get.
func (s *Schema) complete(c call.Call) (call.Args, error) {
	if s == nil {
		return c.Args, nil
	}
	args := call.Args{}
	maps.Copy(args, c.Args)
	for name, property := range s.root().Properties {
		if _, given := args[name]; !given && property.Default != nil {
			args[name], _ = parseValue(string(property.Default)) // ParseSchema has read it
		}
	}
	if s.resolved == nil {
		return args, nil
	}
	var plain any // the validator takes numbers as float64 only
	text, err := json.Marshal(args)
	if err == nil {
		err = json.Unmarshal(text, &plain)
	}
	if err == nil {
		err = s.resolved.Validate(plain)
	}
	if err != nil {
		return c.Args, ArgumentError{fmt.Errorf("the arguments do not fit %s: %s; it takes %s", c.Name(), misfit(err), s.usage())}
	}
	return args, nil
}

// misfit says which argument breaks which rule. The validator's own message
// quotes the value, which may be a password.
func misfit(err error) string {
	parts := regexp.MustCompile(`(?s)^(?:validating (\S*): )+(\w+):?(.*)`).FindStringSubmatch(err.Error())
	if parts == nil {
		return "they break its schema"
	}
	name := strings.NewReplacer("/properties/", ".", "/items", "[]").Replace(parts[1])
	if parts[2] == "required" || parts[2] == "unexpected" {
		return call.Clip(parts[2] + parts[3])
	}
	return fmt.Sprintf("%s does not meet the %q of its schema", strings.TrimPrefix(name, "."), parts[2])
}

func (s *Schema) usage() string {
	var names []string
	for _, name := range s.Arguments() {
		notes := typesOf(s.root().Properties[name])
		if slices.Contains(s.root().Required, name) {
			notes = append(slices.Clip(notes), "required")
		}
		names = append(names, strings.TrimSuffix(fmt.Sprintf("%s (%s)", name, strings.Join(notes, ", ")), " ()"))
	}
	if len(names) == 0 {
		return "no arguments"
	}
	return strings.Join(names, ", ")
}

func typesOf(schema *jsonschema.Schema) []string {
	switch {
	case schema == nil:
		return nil
	case schema.Type != "":
		return []string{schema.Type}
	}
	types := slices.Clone(schema.Types)
	for _, option := range slices.Concat(schema.AnyOf, schema.OneOf) {
		types = append(types, typesOf(option)...)
	}
	return types
}

// SetParams adds NAME=VALUE pairs to args, each converted to the type that the
// schema gives it. A name may be repeated to build a list.
func (s *Schema) SetParams(args call.Args, params []string) error {
	seen := map[string]bool{}
	for i, param := range params {
		name, text, ok := strings.Cut(param, "=")
		if !ok || name == "" {
			return fmt.Errorf("--param number %d has no name; write it as NAME=VALUE", i+1)
		}
		property, err := s.property(name)
		if err != nil {
			return err
		}
		value, err := convert(text, property)
		if err != nil {
			return fmt.Errorf("--param %s: %w", name, err)
		}
		earlier, isList := args[name].([]any)
		if more, ok := value.([]any); seen[name] && isList && ok {
			value = append(earlier, more...)
		} else if seen[name] {
			return fmt.Errorf("--param %s is given twice, and is no list; give it once", name)
		}
		args[name], seen[name] = value, true
	}
	return nil
}

// property refuses a name that is a near miss of a declared one.
func (s *Schema) property(name string) (*jsonschema.Schema, error) {
	if s == nil {
		return nil, nil
	}
	properties := s.root().Properties
	if property, ok := properties[name]; ok {
		return property, nil
	}
	if nearest, ok := document.Nearest(name, s.Arguments()); ok && s.root().AdditionalProperties == nil {
		return nil, fmt.Errorf("--param %s is not an argument of this tool; did you mean %q?", name, nearest)
	}
	return s.root().AdditionalProperties, nil
}

var kindOfType = map[string]string{"integer": "0", "number": "0", "boolean": "tf", "null": "n", "object": "{", "array": "["}

func convert(text string, schema *jsonschema.Schema) (any, error) {
	types := typesOf(schema)
	if slices.Contains(types, "string") {
		return text, nil
	}
	literal := strings.TrimSpace(text)
	if slices.Contains(types, "boolean") {
		literal = strings.ToLower(literal)
	}
	value, err := parseValue(literal)
	kind := rune(jsontext.Value(literal).Kind())
	switch {
	case len(types) == 0 && (err != nil || kind == '"'):
		return text, nil //nolint:nilerr // what is no JSON is text
	case err == nil && (len(types) == 0 || slices.ContainsFunc(types, func(t string) bool { return strings.ContainsRune(kindOfType[t], kind) })):
		return value, nil
	case slices.Contains(types, "array") && kind != '[':
		item, err := convert(text, schema.Items)
		return []any{item}, err
	}
	return nil, fmt.Errorf("the value is not of type %s; write it as in JSON, such as 3, true or [\"a\"]", strings.Join(types, " or "))
}

func parseValue(text string) (any, error) {
	if err := json.Unmarshal([]byte(text), new(jsontext.Value)); err != nil {
		return nil, err
	}
	return call.DecodeValue(jsontext.NewDecoder(bytes.NewBufferString(text)))
}
