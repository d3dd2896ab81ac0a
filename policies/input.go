package policies

import (
	"encoding/json"
	"maps"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"

	"claw/policies/call"
)

// callInput is the part of input that all of a call's actions share. With
// call.Action, it is the one definition of what rules see and of its schema.
type callInput struct {
	call.Call
	Known    bool        `json:"known" jsonschema:"claw has a table entry for the tool."`
	ReadOnly bool        `json:"read_only" jsonschema:"The tool only reads."`
	Confined bool        `json:"confined" jsonschema:"The tool is a skill that runs in the sandbox."`
	Marker   bool        `json:"marker" jsonschema:"An argument holds the marker that stands for a scrubbed secret."`
	Changed  string      `json:"changed" jsonschema:"How an MCP tool's definition differs from the pinned one, or empty."`
	Labels   call.Set    `json:"labels" jsonschema:"The labels of this call and of the session's earlier ones."`
	Counts   call.Counts `json:"counts" jsonschema:"Earlier calls that went ahead, by tool."`
	Time     clock       `json:"time" jsonschema:"When the call is made, in the gateway's time zone."`
}

type clock struct {
	Date    string `json:"date" jsonschema:"Such as 2027-01-31."`
	Weekday string `json:"weekday" jsonschema:"Such as Saturday."`
	Hour    int    `json:"hour"`
	Minute  int    `json:"minute"`
	Unix    int    `json:"unix" jsonschema:"Seconds since 1970."`
}

func newCallInput(facts call.Facts, state call.State) *callInput {
	t := state.Time
	return &callInput{
		Call: facts.Call, Known: facts.Known, ReadOnly: facts.ReadOnly, Changed: facts.Changed,
		Confined: facts.Confined, Marker: facts.Marker, Labels: state.Labels,
		Counts: call.Counts{Session: withZero(state.Counts.Session, facts.Call.Tool), Today: withZero(state.Counts.Today, facts.Call.Tool)},
		Time:   clock{t.Format(time.DateOnly), t.Weekday().String(), t.Hour(), t.Minute(), int(t.Unix())},
	}
}

// withZero makes `count < 10` hold on a tool's first call.
func withZero(counts map[string]int, tool string) map[string]int {
	all := map[string]int{tool: 0}
	maps.Copy(all, counts)
	return all
}

// A field is a struct field as rules see it.
type field struct {
	reflect.StructField
	name string
	key  *ast.Term
	// derive computes a field that is not stored, from its struct.
	derive func(reflect.Value) reflect.Value
}

var fileForms = field{
	StructField: reflect.StructField{
		Type: reflect.TypeFor[[]string](),
		Tag:  `jsonschema:"In lower case: name, parent/name, *.ext and stem.*, and folder/ and parent/folder/ for each step of the path."`,
	},
	name: "forms", key: ast.StringTerm("forms"),
	derive: func(file reflect.Value) reflect.Value {
		f, _ := reflect.TypeAssert[*call.File](file.Addr())
		return reflect.ValueOf(f.Forms())
	},
}

var fieldCache sync.Map

func fieldsOf(t reflect.Type) []field {
	if cached, ok := fieldCache.Load(t); ok {
		return cached.([]field) //nolint:forcetypeassert // stored below
	}
	var fields []field
	for _, f := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" {
			fields = append(fields, field{StructField: f, name: name, key: ast.StringTerm(name)})
		}
	}
	if t == reflect.TypeFor[call.File]() {
		fields = append(fields, fileForms)
	}
	fieldCache.Store(t, fields)
	return fields
}

// appendFields adds a struct's fields to the members of a Rego object. Empty
// values are there too, so that `input.agent != "deploy"` holds for a call with
// no agent; only a nil pointer is absent.
func appendFields(members [][2]*ast.Term, value reflect.Value, fields []field) [][2]*ast.Term {
	for _, f := range fields {
		if f.derive != nil {
			members = append(members, [2]*ast.Term{f.key, toTerm(f.derive(value))})
		} else if v := value.FieldByIndex(f.Index); v.Kind() != reflect.Pointer || !v.IsNil() {
			members = append(members, [2]*ast.Term{f.key, toTerm(v)})
		}
	}
	return members
}

var (
	setType    = reflect.TypeFor[call.Set]()
	numberType = reflect.TypeFor[json.Number]()
)

func toTerm(v reflect.Value) *ast.Term {
	switch v.Kind() {
	case reflect.String:
		if v.Type() == numberType {
			return ast.NumberTerm(json.Number(v.String()))
		}
		return ast.InternedTerm(v.String())
	case reflect.Bool:
		return ast.InternedTerm(v.Bool())
	case reflect.Int:
		return ast.InternedTerm(v.Int())
	case reflect.Pointer, reflect.Interface:
		return toTerm(v.Elem())
	case reflect.Struct:
		fields := fieldsOf(v.Type())
		return ast.ObjectTerm(appendFields(make([][2]*ast.Term, 0, len(fields)), v, fields)...)
	case reflect.Map:
		return mapTerm(v)
	case reflect.Slice:
		return sliceTerm(v)
	default:
		return ast.NullTerm()
	}
}

func mapTerm(v reflect.Value) *ast.Term {
	if v.Len() == 0 {
		return ast.InternedEmptyObject
	}
	members := make([][2]*ast.Term, 0, v.Len())
	for entry := v.MapRange(); entry.Next(); {
		members = append(members, [2]*ast.Term{toTerm(entry.Key()), toTerm(entry.Value())})
	}
	return ast.ObjectTerm(members...)
}

func sliceTerm(v reflect.Value) *ast.Term {
	items := make([]*ast.Term, v.Len())
	for i := range items {
		items[i] = toTerm(v.Index(i))
	}
	switch isSet := v.Type() == setType; {
	case isSet && len(items) == 0:
		return ast.InternedEmptySet
	case isSet:
		return ast.SetTerm(items...)
	case len(items) == 0:
		return ast.InternedEmptyArray
	}
	return ast.ArrayTerm(items...)
}
