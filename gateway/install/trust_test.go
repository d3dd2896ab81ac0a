package install

import "testing"

func TestGeminiFollowsTheLongestTrustEntry(t *testing.T) {
	folders := object{"/src": "TRUST_FOLDER", "/src/foreign": "DO_NOT_TRUST", "/opt/app/sub": "TRUST_PARENT"}
	for project, want := range map[string]bool{"/src/app": true, "/src/foreign/a": false, "/opt/app": true, "/srcs": false} {
		if (gemini{}).trusts(folders, project) != want {
			t.Errorf("%s: want %v", project, want)
		}
	}
}
