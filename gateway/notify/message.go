package notify

import (
	"fmt"
	"strings"

	"claw/gateway/approvals"
)

// A message is one announcement. Of its texts only body holds any of an agent's.
type message struct {
	title, body, link string
	news              []approvals.Approval
}

// shownRequests, each clipped, fit the smallest limit, Discord's 2,000 characters.
const shownRequests = 3

func requests(n int) string {
	if n == 1 {
		return "1 request"
	}
	return fmt.Sprintf("%d requests", n)
}

// inert keeps text from mentioning anyone, opening markup, or becoming a link.
var inert = strings.NewReplacer("@", "＠", "<", "‹", ">", "›", "`", "'", "://", ":\u200b//")

func newMessage(news []approvals.Approval, console string) message {
	var lines []string
	for _, a := range news[:min(len(news), shownRequests)] {
		card, shown := a.Card(), ""
		for _, part := range card.Call {
			if part.Risky {
				shown += "⟦" + clip(part.Text, 120) + "⟧"
			} else {
				shown += clip(part.Text, 60)
			}
		}
		lines = append(lines, fmt.Sprintf("%s wants %s (%s, %s left)\n%s\n%s", clip(card.Who, 60), clip(card.Tool, 40), card.ID, card.Left(), clip(shown, 200), clip(strings.Join(card.Reasons, " "), 180)))
	}
	if len(news) > shownRequests {
		lines = append(lines, fmt.Sprintf("and %d more", len(news)-shownRequests))
	}
	return message{"claw: " + requests(len(news)) + " to answer", inert.Replace(strings.Join(lines, "\n\n")), console, news}
}

// clip counts as chats do, in UTF-16 units at worst.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-1], "") + "…"
}

type object = map[string]any

// payloads are each service's documented form, with the agent's text where no markup is read.
var payloads = map[string]func(m message, chat any) object{
	"slack": func(m message, _ any) object {
		return object{"text": m.title, "unfurl_links": false, "blocks": []object{
			{"type": "section", "text": object{"type": "plain_text", "emoji": false, "text": m.title + "\n\n" + m.body}},
			{"type": "section", "text": object{"type": "mrkdwn", "text": "<" + m.link + "|Open the console>"}},
		}}
	},
	"discord": func(m message, _ any) object {
		return object{"content": "**" + m.title + "**\n```\n" + m.body + "\n```\n<" + m.link + ">", "allowed_mentions": object{"parse": []string{}}}
	},
	"telegram": func(m message, chat any) object {
		return object{"chat_id": chat, "text": m.title + "\n\n" + m.body + "\n\n" + m.link, "link_preview_options": object{"is_disabled": true}}
	},
	"teams": func(m message, _ any) object {
		return object{"type": "message", "attachments": []object{{"contentType": "application/vnd.microsoft.card.adaptive", "content": object{
			"type": "AdaptiveCard", "version": "1.2", "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
			"body": []object{
				{"type": "TextBlock", "weight": "Bolder", "text": m.title},
				{"type": "RichTextBlock", "inlines": []object{{"type": "TextRun", "text": m.body}}},
			},
			"actions": []object{{"type": "Action.OpenUrl", "title": "Open the console", "url": m.link}},
		}}}}
	},
	"webhook": func(m message, _ any) object {
		var all []object
		for _, a := range m.news {
			all = append(all, object{"id": a.ID, "agent": a.Call.Agent, "tool": a.Tool, "reason": a.Reason, "expires": a.Expires})
		}
		return object{"type": "approvals.requested", "text": m.title + "\n\n" + m.body, "console": m.link, "requests": all}
	},
}
