package rm

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/wick/wick/bus/wire"
)

// The sample is never rewritten, and its key guards nothing.
func TestStoredPeopleAndTheirTokensStillWork(t *testing.T) {
	data, err := os.ReadFile("testdata/people-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	people, err := decodePeople(map[string][]byte{peopleKey: data})
	if err != nil {
		t.Fatal(err)
	}
	const token = "wick1.aaaa.trobo0.L2_iiB1JN7TtHyGt3t0Znw-X"
	now, ana := time.Unix(1_800_000_000, 0), wire.Person{Name: "ana", Role: wire.Submitter, Credential: "aaaa"}
	if fresh, _ := people.token(now, ana, time.Hour); fresh.Text != token {
		t.Errorf("the token is now %s", fresh.Text)
	}
	if got, err := people.bearer(now, token); err != nil || got.Person != ana {
		t.Errorf("the token is that of %+v: %v", got, err)
	}
	revoked, _ := people.token(now, wire.Person{Credential: "bbbb"}, 0)
	for text, phrase := range map[string]string{
		"": "not a token", "wick1..": "not a token", token + "x": "not a token", strings.Replace(token, "aaaa", "", 1): "not a token", revoked.Text: "revoked",
	} {
		if _, err := people.bearer(now, text); !errors.Is(err, wire.CodeUnauthorized) || !strings.Contains(err.Error(), phrase) {
			t.Errorf("%q gave %v", text, err)
		}
	}
	if _, err := people.bearer(now.Add(time.Hour), token); !errors.Is(err, wire.CodeUnauthorized) {
		t.Errorf("after its end it gave %v", err)
	}
	for name, taken := range map[string]bool{"Ana": true, "operator": true, "bo": false} {
		if err := people.add(wire.CredentialReport{Person: wire.Person{Name: name}}); (err != nil) != taken {
			t.Errorf("issuing to %s gave %v", name, err)
		}
	}
}
