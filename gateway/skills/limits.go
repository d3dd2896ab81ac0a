package skills

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"claw/policies/call"
	"claw/policies/document"
)

// meantKey returns the one of claw's own keys that key is, or is a slip for.
// Other programs keep their keys in the same files, so an unknown one is no error.
func meantKey(key string, own []string) (string, bool) {
	key, _, _ = strings.Cut(key, ":") // {network:false} is one key to YAML
	key = strings.Join(call.Words(key), "_")
	near, ok := document.Nearest(key, slices.Concat(own, othersKeys))
	// A short key is near too many words: name and note, entry and extra.
	return near, ok && slices.Contains(own, near) && (key == near || key == near+"s" || len(near) > len("entry"))
}

// othersKeys are near to claw's own, and mean something else.
var othersKeys = []string{"output_schema", "requirements", "require_bins", "endpoint", "submission"}

// checkKeys refuses a slip for one of the keys, since passing over it could lift a limit.
func checkKeys(doc document.Document, own ...string) error {
	var members map[string]jsontext.Value
	_ = json.Unmarshal(doc.JSON, &members) // what is no object has no keys
	for _, key := range slices.Sorted(maps.Keys(members)) {
		if near, ok := meantKey(key, own); ok && near != key {
			return doc.Errorf(jsontext.Pointer("").AppendToken(key), "unknown key %q; %s", key, document.Suggest(near, own))
		}
	}
	return nil
}

// checkSet refuses a limit with no value, which could mean all or nothing.
func checkSet(doc document.Document, key, remedy string) error {
	if value, found := doc.Member(key); found && value.JSON.Kind() == 'n' {
		return doc.Errorf(jsontext.Pointer("/"+key), "%s has no value; %s", key, remedy)
	}
	return nil
}

// readLimits checks the manifest's keys, and reads network there or under permissions.
func (s *Skill) readLimits(own ...string) error {
	if err := checkKeys(s.doc, slices.Concat(own, []string{"name", "network", "permissions"})...); err != nil {
		return err
	} else if err := s.readNetwork(s.doc); err != nil {
		return err
	}
	permissions, _ := s.doc.Member("permissions")
	for _, item := range permissions.Items() {
		if regexp.MustCompile(`(?i)^"network:(\[|false)`).Match(item.JSON) {
			return item.Errorf("", "network would be read as text; put a space after its colon")
		} else if err := checkKeys(item, "network", "storage"); err != nil {
			return err
		} else if err := s.readNetwork(item); err != nil {
			return err
		}
	}
	return nil
}

func (s *Skill) readNetwork(doc document.Document) error {
	network, found := doc.Member("network")
	if !found {
		return nil
	} else if err := checkSet(doc, "network", "write [] for no network, list its hosts, or write true for any"); err != nil {
		return err
	}
	for _, entry := range network.Items() {
		if err := checkKeys(entry, "host", "port"); err != nil {
			return err
		} else if err := checkSet(entry, "port", "write a number, or remove it for any port"); err != nil {
			return err
		}
	}
	var declared struct {
		Network hostList `json:"network"`
	}
	if err := doc.DecodeKnown(&declared); err != nil || declared.Network.patterns == nil {
		return err
	} else if s.Wants.Hosts != nil {
		return doc.Errorf("/network", "network is set twice; keep one")
	}
	s.Wants.Hosts = declared.Network.patterns
	return nil
}
