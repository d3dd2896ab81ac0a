package secrets_test

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"claw/secrets"
)

func scrubber(t testing.TB, file string) *secrets.Scrubber {
	t.Helper()
	s, err := secrets.OpenScrubber(file)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestScrubInALaterProcess(t *testing.T) {
	const value = `s3cr3t/va"lue+é ?`
	file := filepath.Join(t.TempDir(), "fingerprints")
	if err := scrubber(t, file).Remember("KEY", value); err != nil {
		t.Fatal(err)
	}
	if saved, _ := os.ReadFile(file); strings.Contains(string(saved), "s3cr3t") {
		t.Error("the value was saved")
	}
	later := scrubber(t, file)
	for _, spelling := range []string{value, `s3cr3t/va\"lue+\u00e9 ?`, `s3cr3t/va"lue+\xc3\xa9 ?`, hex.EncodeToString([]byte(value)), url.QueryEscape(value), base64.StdEncoding.EncodeToString([]byte(value))} {
		if got := later.Scrub("a\xff " + spelling + spelling + " z"); got != "a\xff [claw:secret:KEY][claw:secret:KEY] z" {
			t.Errorf("%s became %s", spelling, got)
		}
	}
	for _, before := range []string{"a", "ab", "abc"} {
		if got := later.Scrub(base64.StdEncoding.EncodeToString([]byte(before + value + "tail"))); !strings.Contains(got, "[claw:secret:KEY]") {
			t.Errorf("base64 after %q became %s", before, got)
		}
	}
	if near := value[:len(value)-1] + "!"; later.Scrub(near) != near {
		t.Error("another text was scrubbed")
	}
}

func TestScrubJSON(t *testing.T) {
	s := scrubber(t, filepath.Join(t.TempDir(), "fingerprints"))
	s.Know("A", "abcdefghij")
	s.Know("B", "hijklmnopq")
	s.Know("PIN", "4711")
	got, err := s.ScrubJSON([]byte(`{"\u0061bcdefghij": [4711, 1e400, "abcdefghijklmnopq!", "\u00e9"]}`))
	if want := `{"[claw:secret:A]": ["[claw:secret:PIN]", 1e400, "[claw:secret:A]!", "\u00e9"]}`; err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}

// What is between « and » must be found, and nothing else.
func TestSuspects(t *testing.T) {
	key := strings.Repeat("a1B2", 9)
	for _, marked := range []string{
		"gh auth login --with «ghp_" + key + "»", "«sk-ant-" + key + "»", "id «AKIA" + "IOSFODNN7EXAMPLE» x",
		"curl -H 'Authorization: Bearer «" + key + "»'", "curl -H 'X-Api-Key: «abc123»'", "curl -u bob:«hunter2» x",
		"psql postgres://app:«p4ss»@db/x", "https://a.com/?q=1&access_token=«abc»&b=2", `{"client_secret": "«a b c»"}`,
		`{\"password\":\"«abc»\"}`, "PGPASSWORD=«x1» psql", "export STRIPE_KEY='«abc»'", "tool --password «abc» -v", "mysql -h db -p«abc» app",
		"docker login -u a -p «abc» reg", "aws configure set aws_secret_access_key «abc»", "db_pass: «abc»", "create user a identified by '«abc»'",
		"-----BEGIN RSA " + "PRIVATE KEY-----\n«MIIE\nabc\n»-----END", "«eyJhbGciOiJI.eyJzdWIiOiIx.c2ln»",
		"-H 'Cookie: «a=b; session=abc»'", `password = "«{abc»"`, "<password>«abc»</password>",
		`printf "a\n«ghp_` + key + `»"`, "x%3D«ghp_" + key + "»",
		"max_tokens=4000 token_count: 5", "TOKEN=$GITHUB_TOKEN", "--password-stdin x", "--token-file ./t", "git commit -m 'fix the password reset'",
		"mkdir -p a/b", "task-manager-for-the-whole-team", "PASS: TestLogin", "docker run -u 1000:1000 x", "http://localhost:3000/a@b", "sort_key=name",
	} {
		text := strings.NewReplacer("«", "", "»", "").Replace(marked)
		got, seen := text, map[int]bool{}
		for _, span := range secrets.Suspects(text) {
			if !seen[span[0]] {
				got, seen[span[0]] = got[:span[0]]+"«"+got[span[0]:span[1]]+"»"+got[span[1]:], true
			}
		}
		if got != marked {
			t.Errorf("got %s, want %s", got, marked)
		}
	}
}

func TestRefErrorsDoNotRepeatTheText(t *testing.T) {
	for _, text := range []string{"hunter2", "vault:secret/hunter2", "vault:secret/../hunter2#a", "vault:hunter2#a", "file:hunter2"} {
		var ref secrets.Ref
		if err := ref.UnmarshalText([]byte(text)); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func FuzzSuspects(f *testing.F) {
	f.Add(`token="a\" --password x://a:b@`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, span := range secrets.Suspects(text) {
			if span[0] >= span[1] || span[1] > len(text) {
				t.Errorf("span %v in %q", span, text)
			}
		}
	})
}

func BenchmarkScrub(b *testing.B) {
	s, random := scrubber(b, filepath.Join(b.TempDir(), "fingerprints")), rand.New(rand.NewPCG(1, 2))
	for i := range 100 {
		s.Know(fmt.Sprint("KEY", i), fmt.Sprintf("%x%x", random.Uint64(), random.Uint64()))
	}
	var text strings.Builder
	for text.Len() < 1<<20 {
		fmt.Fprintf(&text, "line %d of the output, id %x\n", text.Len(), random.Uint32())
	}
	b.SetBytes(int64(text.Len()))
	for b.Loop() {
		s.Scrub(text.String())
	}
}
