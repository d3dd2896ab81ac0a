package call

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// Args are a call's arguments. Values are nil, bool, string, json.Number,
// []any and map[string]any: a number keeps its digits, so that the tool gets
// what was judged.
type Args map[string]any

// UnmarshalJSONFrom reads a JSON object, or null for no arguments.
func (a *Args) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	value, err := DecodeValue(dec)
	if err != nil {
		return err
	}
	object, ok := value.(map[string]any)
	if !ok && value != nil {
		return errors.New(`the arguments must be an object, such as {"name": "value"}`)
	}
	*a = object
	return nil
}

// MarshalJSONTo writes keys in order, so equal arguments give equal bytes.
func (a Args) MarshalJSONTo(enc *jsontext.Encoder) error {
	return encodeValue(enc, map[string]any(a))
}

// DecodeValue reads one JSON value in the form that Args hold.
func DecodeValue(dec *jsontext.Decoder) (any, error) {
	return (&valueReader{Decoder: dec}).value(0)
}

type valueReader struct {
	*jsontext.Decoder
	values int
}

func (dec *valueReader) value(depth int) (any, error) {
	if dec.values++; dec.values > MaxValues {
		return nil, LimitError("the number of values in the JSON", MaxValues, "split it, or pass the data as a file")
	}
	token, err := dec.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '"':
		return token.String(), nil
	case '0':
		return json.Number(token.String()), nil
	case 't', 'f':
		return token.Bool(), nil
	case 'n':
		return nil, nil
	}
	if depth == MaxJSONDepth {
		return nil, LimitError("the depth of the JSON", MaxJSONDepth, "flatten the arguments")
	}
	if token.Kind() == '[' {
		return dec.list(depth + 1)
	}
	return dec.object(depth + 1)
}

func (dec *valueReader) list(depth int) (any, error) {
	list := []any{}
	for dec.PeekKind() != ']' {
		item, err := dec.value(depth)
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	_, err := dec.ReadToken()
	return list, err
}

func (dec *valueReader) object(depth int) (any, error) {
	object := map[string]any{}
	for dec.PeekKind() != '}' {
		token, err := dec.ReadToken()
		if err != nil {
			return nil, err
		}
		key := token.String()
		if object[key], err = dec.value(depth); err != nil {
			return nil, err
		}
	}
	_, err := dec.ReadToken()
	return object, err
}

func encodeValue(enc *jsontext.Encoder, value any) error {
	switch v := value.(type) {
	case nil:
		return enc.WriteToken(jsontext.Null)
	case bool:
		return enc.WriteToken(jsontext.Bool(v))
	case string:
		return enc.WriteToken(jsontext.String(v))
	case json.Number:
		return enc.WriteValue(jsontext.Value(v))
	case []any:
		return encodeAll(enc, jsontext.BeginArray, v, jsontext.EndArray)
	case map[string]any:
		pairs := make([]any, 0, 2*len(v))
		for _, key := range slices.Sorted(maps.Keys(v)) {
			pairs = append(pairs, key, v[key])
		}
		return encodeAll(enc, jsontext.BeginObject, pairs, jsontext.EndObject)
	}
	return fmt.Errorf("an argument of Go type %T is not JSON", value)
}

func encodeAll(enc *jsontext.Encoder, begin jsontext.Token, values []any, end jsontext.Token) error {
	if err := enc.WriteToken(begin); err != nil {
		return err
	}
	for _, value := range values {
		if err := encodeValue(enc, value); err != nil {
			return err
		}
	}
	return enc.WriteToken(end)
}

// sizeOf is a lower bound on the length of value as JSON.
func sizeOf(value any) int {
	size := 1
	switch v := value.(type) {
	case string:
		size += len(v)
	case json.Number:
		size += len(v)
	case []any:
		for _, item := range v {
			size += sizeOf(item)
		}
	case map[string]any:
		for key, item := range v {
			size += len(key) + sizeOf(item)
		}
	}
	return size
}
