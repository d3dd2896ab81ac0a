package actions

import (
	"maps"
	"slices"
	"strings"

	"claw/policies/actions/address"
	"claw/policies/actions/collect"
	"claw/policies/call"
)

var (
	urlWords  = strings.Fields("url uri href link endpoint host hostname webhook")
	textWords = strings.Fields("content body prompt text message description title query")
)

func findURLs(found *collect.Collector, site collect.Site, name string, value any) {
	switch v := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			findURLs(found, site, key, v[key])
		}
	case []any:
		for _, item := range v {
			findURLs(found, site, strings.TrimSuffix(name, "s"), item)
		}
	case string:
		words := append([]string{""}, call.Words(name)...)
		last, plural := strings.CutSuffix(words[len(words)-1], "s")
		if slices.Contains(urlWords, last) || !slices.Contains(textWords, last) && address.IsPlain(v) {
			for _, url := range address.Split(v, plural) {
				site.Source = call.Clip(url)
				found.Connect(site, url, collect.Connection{})
			}
		}
	}
}
