package secrets_test

import (
	"encoding/base64"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"claw/secrets"
)

func hundredSecrets(t testing.TB) (*secrets.Scrubber, []string) {
	scrubber, err := secrets.OpenScrubber(t.TempDir() + "/fingerprints")
	random, values := rand.New(rand.NewPCG(1, 2)), []string{"pin12"}
	for range 99 {
		values = append(values, fmt.Sprintf("ghp_%016x%016x", random.Uint64(), random.Uint64()))
	}
	for _, value := range values[1:] {
		if err == nil {
			err = scrubber.Remember("KEY", value)
		}
	}
	if scrubber.Know("PIN", values[0]); err != nil {
		t.Fatal(err)
	}
	return scrubber, values
}

func TestStreamAgreesWithScrubHoweverItIsSplit(t *testing.T) {
	scrubber, values := hundredSecrets(t)
	parts := []string{values[0], values[1], values[2][:20], base64.StdEncoding.EncodeToString([]byte("a:" + values[3])), "\n", "\xff\x00", " text "}
	random := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		var text string
		for range random.IntN(8) {
			text += parts[random.IntN(len(parts))]
		}
		var out strings.Builder
		stream := scrubber.Stream(&out)
		for rest := text; rest != ""; {
			n := 1 + random.IntN(min(len(rest), 30))
			_, _ = stream.Write([]byte(rest[:n]))
			rest = rest[n:]
		}
		if _ = stream.Close(); out.String() != scrubber.Scrub(text) || strings.Contains(out.String(), values[1]) {
			t.Fatalf("%q became %q", text, out.String())
		}
	}
}

func BenchmarkStream(b *testing.B) {
	scrubber, values := hundredSecrets(b)
	random, text := rand.New(rand.NewPCG(5, 6)), []byte(values[1])
	for len(text) < 32<<10 {
		text = fmt.Appendf(text, "%d INFO request %x served in %d ms\n", random.Uint32(), random.Uint64(), random.IntN(99))
	}
	stream := scrubber.Stream(io.Discard)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		_, _ = stream.Write(text)
	}
}

func TestDotenv(t *testing.T) {
	got, err := secrets.ParseDotenv(".env", "A=a#b $c # note\n\n export B = \"x\\n\\\"y\nz\"\nC='$\\n'\nD=\nE= # none")
	if want := "[{A a#b $c} {B x\n\"y\nz} {C $\\n} {D } {E }]"; fmt.Sprint(got) != want || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := secrets.ParseDotenv(".env", "A=1\nB='hunter2"); err == nil || !strings.HasPrefix(err.Error(), ".env:2: ") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func FuzzDotenv(f *testing.F) {
	f.Add("A='b' # c\nD=\"e\\\"\"")
	f.Fuzz(func(t *testing.T, text string) {
		variables, _ := secrets.ParseDotenv("", text)
		for _, v := range variables {
			if !strings.Contains(text, v.Name) || len(v.Value) > len(text) {
				t.Errorf("got %q", v)
			}
		}
	})
}
