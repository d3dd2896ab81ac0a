package review

import (
	"bytes"
	"iter"

	"claw/policies"
	"claw/policies/call"
	"claw/policies/document"
)

// An Explanation is a decision, laid out by action.
type Explanation struct {
	Name    string         `json:"name,omitzero"`
	Verdict call.Verdict   `json:"decision"`
	Reason  string         `json:"reason"`
	Rules   []string       `json:"rules"`
	Actions []JudgedAction `json:"actions"`
	Labels  call.Set       `json:"labels,omitempty"`
}

// A JudgedAction is an action with what the rules said of it.
type JudgedAction struct {
	call.Action
	Verdict  call.Verdict   `json:"decision"`
	Findings []call.Finding `json:"findings"`
	Waivers  []call.Finding `json:"waivers,omitempty"`
}

// Explain lays a decision out.
func Explain(name string, facts call.Facts, d call.Decision) Explanation {
	e := Explanation{Name: name, Verdict: d.Verdict, Reason: d.Reason, Rules: d.Rules, Labels: d.Labels}
	for i, verdict := range d.Verdicts(len(facts.Actions)) {
		e.Actions = append(e.Actions, JudgedAction{Action: facts.Actions[i], Verdict: verdict})
	}
	for _, f := range d.Findings {
		e.Actions[f.Action].Findings = append(e.Actions[f.Action].Findings, f)
	}
	for _, f := range d.Waivers {
		e.Actions[f.Action].Waivers = append(e.Actions[f.Action].Waivers, f)
	}
	return e
}

// Calls yields the calls or cases in text: JSON, JSON lines or YAML. One that
// cannot be read yields its error, and the rest still follow.
func Calls(file string, text []byte) iter.Seq2[policies.Case, error] {
	return func(yield func(policies.Case, error) bool) {
		for doc, err := range documents(file, text) {
			var cases []policies.Case
			if err == nil {
				cases, err = policies.Cases([]document.Document{doc})
			}
			if err != nil && !yield(policies.Case{}, err) {
				return
			}
			for _, c := range cases {
				if !yield(c, nil) {
					return
				}
			}
		}
	}
}

func documents(file string, text []byte) iter.Seq2[document.Document, error] {
	first, _, _ := bytes.Cut(bytes.TrimSpace(text), []byte("\n"))
	first = bytes.TrimSpace(first)
	parse := document.ParseYAML
	if isJSON := bytes.HasPrefix(bytes.TrimLeft(text, "[ \t\n"), []byte("{")) && bytes.HasPrefix(bytes.TrimLeft(text, "[{ \t\n"), []byte(`"`)); isJSON {
		parse = document.ParseJSON
	}
	docs, err := parse(file, text)
	if err != nil && bytes.HasPrefix(first, []byte("{")) && bytes.HasSuffix(first, []byte("}")) {
		return document.JSONLines(file, text)
	}
	return func(yield func(document.Document, error) bool) {
		for _, doc := range docs {
			if !yield(doc, nil) {
				return
			}
		}
		if err != nil {
			yield(document.Document{}, err)
		}
	}
}
