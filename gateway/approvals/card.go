package approvals

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"claw/policies/call"
)

// A Card is a request as every surface shows it. Its text is safe to print.
type Card struct {
	ID, Who, Tool, Folder string
	// Call is the whole call, in parts.
	Call      []Part
	Reasons   []string
	Lifts     []string
	Grantable bool
	// Approvals counts those so far, under a quorum.
	Approvals int
	Expires   time.Time
}

// A Part of a call is Risky if a rule held the call for it.
type Part struct {
	Text  string
	Risky bool
}

// Left is the time that remains for an answer.
func (c Card) Left() string { return max(0, time.Until(c.Expires)).Round(time.Second).String() }

// Card lays a request out.
func (a Approval) Card() Card {
	who := cmp.Or(a.Call.Agent, "An agent") + " for " + cmp.Or(a.Call.User, "an unknown user")
	if from := a.Call.Requester; from != nil {
		who += ", asked by " + from.Sender + " on " + from.Channel
	}
	card := Card{ID: a.ID, Who: call.Printable(who), Tool: call.Printable(a.Tool), Folder: call.Printable(a.Call.Cwd), Expires: a.Expires, Approvals: len(a.Approvers)}
	card.Reasons = appendNew(nil, a.Needs())
	text := callText(a.Call.Args)
	risky := make([]bool, len(text))
	for _, hold := range a.Holds[:min(len(a.Holds), 100)] {
		card.Grantable = card.Grantable || hold.Grantable && !a.hasQuorum()
		card.Reasons, card.Lifts = appendNew(card.Reasons, hold.Reason), appendNew(card.Lifts, hold.Lift)
		for _, needle := range []string{strings.TrimSuffix(hold.Source, "…"), hold.Subject, hold.Subject[strings.LastIndexByte(hold.Subject, '/')+1:]} {
			if needle != "" && needle != a.Tool && mark(risky, text, needle) {
				break
			}
		}
	}
	for start, end := 0, 0; start < len(text); start = end {
		for end < len(text) && risky[end] == risky[start] {
			end++
		}
		card.Call = append(card.Call, Part{call.Printable(text[start:end]), risky[start]})
	}
	return card
}

// mark marks every occurrence, or a harmless one could stand before the one that counts.
func mark(risky []bool, text, needle string) (found bool) {
	for end := 0; ; found = true {
		at := strings.Index(text[end:], needle)
		if at < 0 {
			return found
		}
		end += at + copy(risky[end+at:], slices.Repeat([]bool{true}, len(needle)))
	}
}

func appendNew(list []string, text string) []string {
	if text = call.Printable(text); text == "" || slices.Contains(list, text) {
		return list
	}
	return append(list, text)
}

// callText shows a command as it would be typed, and after it all other arguments.
func callText(args call.Args) string {
	command, isCommand := args["command"].(string)
	rest := call.Args{}
	for name, value := range args {
		if name != "command" || !isCommand {
			rest[name] = value
		}
	}
	if isCommand && len(rest) == 0 {
		return command
	}
	text, _ := json.Marshal(rest, jsontext.AllowInvalidUTF8(true), jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true)) // they came from JSON
	return strings.TrimSpace(command + "   " + string(text))
}
