package secrets

import (
	"slices"
	"strings"

	"claw/policies/call"
)

var (
	// secretEndings also match run-together names, such as PGPASSWORD.
	secretEndings = strings.Fields("password passwd passphrase secret token apikey accesskey secretkey privatekey credential authorization sshpass")
	secretWords   = strings.Fields("passwords secrets credentials cookie cookies jwt bearer")
	// secretAtEnd count only as a name's last word.
	secretAtEnd = strings.Fields("auth pass pwd pw pat sig signature otp")
	keyKinds    = strings.Fields("api access private secret license encryption signing master client auth app service subscription account admin")
	// aboutSecrets are last words of names that describe a secret and do not hold it.
	aboutSecrets = strings.Fields("name names id ids file path dir url uri endpoint count type ttl limit length len stdin env ref arn " +
		"expiry expires helper field prompt required enabled usage budget")
	// harmlessKinds make a token or a key no secret.
	harmlessKinds = strings.Fields("max min num total page next continuation cursor progress public publishable primary foreign sort cache partition no")
)

// IsSecretName reports whether an argument, variable or header with this name
// usually holds a secret.
func IsSecretName(name string) bool {
	if len(name) > 100 {
		return false
	}
	words := call.Words(name)
	if len(words) == 0 || slices.Contains(aboutSecrets, words[len(words)-1]) || name == "PWD" || name == "PASS" {
		return false
	}
	for i, word := range words {
		switch {
		case slices.Contains(harmlessKinds, word):
			return false
		case slices.Contains(secretWords, word),
			slices.ContainsFunc(secretEndings, func(end string) bool { return strings.HasSuffix(word, end) }),
			i == len(words)-1 && slices.Contains(secretAtEnd, word),
			word == "key" && i > 0 && (slices.Contains(keyKinds, words[i-1]) || name == strings.ToUpper(name)):
			return true
		}
	}
	return false
}

// IsKey reports whether a variable or a header holds a secret, by its name or its looks.
func IsKey(name, value string) bool {
	return len(value) >= window && (IsSecretName(name) && !strings.HasPrefix(value, "/") || len(Suspects(value)) > 0)
}
