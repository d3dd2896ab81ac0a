package document

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A List may be written without brackets when it has one item.
type List[T any] []T

// UnmarshalJSONFrom reads a list, or one item.
func (l *List[T]) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if kind := dec.PeekKind(); kind == '[' || kind == 'n' {
		return json.UnmarshalDecode(dec, (*[]T)(l))
	}
	*l = make(List[T], 1)
	return json.UnmarshalDecode(dec, &(*l)[0])
}
