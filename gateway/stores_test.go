package gateway_test

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"claw/audit"
	"claw/gateway"
	"claw/gateway/approvals"
	"claw/gateway/config"
	"claw/gateway/review/history"
	"claw/gateway/state"
	"claw/internal/testenv"
	"claw/policies/call"
)

// While postgres is set, each home folder gets a database of its own there.
var (
	postgres  *testenv.Postgres
	databases = map[config.Home]string{}
)

func databaseOf(home config.Home) string {
	if postgres != nil && databases[home] == "" {
		databases[home] = postgres.NewDatabase()
	}
	return databases[home]
}

func usePostgres(t testing.TB) {
	postgres = testenv.StartPostgres(t)
	t.Cleanup(func() { postgres = nil })
}

// One suite serves both stores.
func TestOnPostgres(t *testing.T) {
	usePostgres(t)
	for _, test := range []func(*testing.T){
		TestAnApprovalIsUsedOnce, TestAnApprovalIsBoundToItsCall, TestRequestsExpire, TestGrants, TestNothingChangesWithoutARecord, TestNamesAreResolvedOnceTheyPass,
		TestSessionState, TestConnectionsAreJudgedByTheirAddress, TestQuorum, TestOneOfRacingAnswersCounts, TestOddText, TestSearchingAndArchiving, TestPinsAndTokens,
	} {
		name := runtime.FuncForPC(reflect.ValueOf(test).Pointer()).Name()
		t.Run(name[strings.LastIndexByte(name, '.')+1:], test)
	}
}

// breakLog makes appends fail, until mend is called.
func (f fixture) breakLog() (mend func()) {
	if url := databaseOf(f.home); url != "" {
		must(f.t, postgres.Exec(url, "ALTER TABLE audit ADD CONSTRAINT broken CHECK (false) NOT VALID"))
		return func() { must(f.t, postgres.Exec(url, "ALTER TABLE audit DROP CONSTRAINT broken")) }
	}
	must(f.t, os.Rename(f.home.Audit(), f.home.Audit()+".moved"))
	must(f.t, os.WriteFile(f.home.Audit(), nil, 0o600))
	return func() { must(f.t, os.Remove(f.home.Audit())) }
}

func (f fixture) verify(parts ...audit.Reader) *history.Integrity {
	kept, err := f.Log.Store.Checkpoints(f.t.Context())
	must(f.t, err)
	return history.Verify(f.t.Context(), kept, f.stores.PublicKey, append(parts, f.Log.Store)...)
}

func TestQuorum(t *testing.T) {
	const rule = `require_approval contains {"id": "prod", "approvers": "sre", "approvals": %d} if input.url.port == 81`
	f, c := fresh(t, "", fmt.Sprintf(rule, 2)), fetch("http://8.8.8.8:81")
	id := f.Judge(t.Context(), gateway.Request{Call: c, HostPrompts: true}).Approval.ID
	sre := []string{"sre"}
	for _, step := range []struct {
		who     state.Identity
		lasting time.Duration
		want    string
	}{
		{state.Identity{Name: "U@example.com", Groups: sre}, 0, "your own name"},
		{state.Identity{Name: "a-token", User: "u", Groups: sre}, 0, "your own name"},
		{state.Identity{Name: "eve"}, 0, "needs 2 other people in the group sre"},
		{state.Identity{Name: "ann", Groups: sre}, time.Hour, "cannot be granted"},
		{state.Identity{Name: "ann", Groups: sre}, 0, "pending"},
		{state.Identity{Name: "Ann" + audit.ConsoleSuffix, Groups: sre}, 0, "already"},
		{state.Identity{Name: "bob", Groups: sre}, 0, "approved ann and bob"},
	} {
		f.expect(c, call.RequireApproval)
		a, _, err := f.desk.Answer(t.Context(), id, approvals.Answer{Approve: true, By: step.who, Lasting: approvals.Lasting{For: step.lasting}})
		if got := fmt.Sprint(a.Status, " ", a.AnsweredBy, err); !strings.Contains(got, step.want) || (err == nil) != strings.HasPrefix(step.want, a.Status) {
			t.Errorf("%+v: %s", step, got)
		}
	}
	start(t, f.home, "", fmt.Sprintf(rule, 3)).expect(c, call.RequireApproval)
	f.expect(c, call.Allow)
	start(t, f.home, "", fmt.Sprintf(rule, 0)).expect(c, call.Deny)
	start(t, f.home, "", `require_approval contains {"reason": sprintf("%s", [input.args.missing]), "approvals": 2} if input.url.port == 81`).expect(c, call.Deny)
}

func TestOneOfRacingAnswersCounts(t *testing.T) {
	f := fresh(t, "", "")
	id, desks := f.expect(fetch("http://10.0.0.1"), call.RequireApproval).Approval.ID, []approvals.Desk{f.desk, start(t, f.home, "", "").desk}
	taken := make(chan bool)
	for i := range 20 {
		go func() {
			_, _, err := desks[i%2].Answer(t.Context(), id, approvals.Answer{Approve: i%3 > 0})
			taken <- err == nil
		}()
	}
	n := 0
	for range 20 {
		if <-taken {
			n++
		}
	}
	if a, err := f.desk.Wait(t.Context(), id); n != 1 || err != nil || a.Status == approvals.Pending {
		t.Errorf("%d answers were taken; %v, %v", n, a.Status, err)
	}
}

func TestOddText(t *testing.T) {
	const odd = "'; DROP TABLE audit; -- \x00\xff\\u0000"
	f := fresh(t, "", `label contains input.tool if input.counts.today.x != 0`)
	c := call.Call{Tool: odd, Args: call.Args{odd: odd}, Agent: odd, User: odd, Session: odd}
	must(t, f.approve(c, approvals.Lasting{Session: true}))
	f.expect(c, call.Allow)
	if result := f.verify(); !result.OK || result.Records != 3 {
		t.Errorf("got %+v", result)
	}
}

func TestSearchingAndArchiving(t *testing.T) {
	f := fresh(t, "", "")
	gateways := []fixture{f, start(t, f.home, "", ""), start(t, f.home, "", "")}
	must(t, f.approve(fetch("http://10.0.0.1"), approvals.Lasting{}))
	id := gateways[1].expect(fetch("http://10.0.0.1"), call.Allow).ID
	race(gateways, fetch("http://8.8.8.8"))
	count := func(records audit.Records) (n int) {
		for _, err := range records {
			must(t, err)
			n++
		}
		return n
	}
	last, more, err := audit.Filter{}.Last(t.Context(), f.Log.Store, 51)
	if a, b := count(audit.Story(t.Context(), f.Log.Store, id[:8])), count(audit.Story(t.Context(), f.Log.Store, "s")); a != 3 || b != 53 || err != nil || !more || last[0].CallID != id {
		t.Errorf("the call has %d records and the session %d; %v", a, b, err)
	}
	dir := t.TempDir()
	for range 3 { // later ones move the records of earlier ones
		_, err := f.Log.Archive(t.Context(), time.Now(), dir, "ann")
		must(t, err)
		f.expect(fetch("http://8.8.8.8"), call.Allow)
	}
	archive, err := audit.Copy(dir)
	must(t, err)
	if alone, whole := f.verify(), f.verify(archive); !alone.OK || alone.Archived < 50 || !whole.OK || whole.Records != 59 {
		t.Errorf("alone %+v, and with the archive %+v", alone, whole)
	}
}

func TestPinsAndTokens(t *testing.T) {
	must(t, fresh(t, "", "").desk.DB.Do(t.Context(), func(tx *state.Tx) error {
		first, err := tx.Compare(state.NewPin("s", "t", []byte(`{"a": 1}`)))
		second, _ := tx.Compare(state.NewPin("s", "t", []byte(`{"a": 2}`)))
		value, _ := tx.CreateToken(state.Token{Name: "n", Role: state.RoleAgent, Groups: []string{"g"}})
		if who, _ := tx.Holder(value); first != "" || second == "" || !who.Has(state.RoleAgent) || len(who.Groups) != 1 {
			t.Errorf("got %q, %q, %+v", first, second, who)
		}
		return errors.Join(err, tx.RevokeToken("n"))
	}))
}

func TestTamperingWithTheDatabaseIsNamed(t *testing.T) {
	usePostgres(t)
	for statement, kind := range map[string]string{
		"UPDATE audit SET line = replace(line, '8.8.8.8', '8.8.4.4') WHERE chain = 2 AND seq = 2": audit.Edited,
		"UPDATE audit SET time = '2000-01-01' WHERE seq = 2":                                      audit.BadIndex,
		"DELETE FROM audit WHERE chain = 2 AND seq = 2":                                           audit.Gap,
		"DELETE FROM audit WHERE chain = 2 AND seq = 3":                                           audit.CutTail,
		"DELETE FROM audit WHERE chain = 3":                                                       audit.MissingChain,
		"DELETE FROM audit WHERE chain = 2; DELETE FROM audit_checkpoints":                        audit.MissingChain,
		"TRUNCATE audit": audit.Emptied,
	} {
		f := fresh(t, "", "")
		for _, g := range []fixture{f, start(t, f.home, "", ""), start(t, f.home, "", "")} {
			for range 3 {
				g.expect(fetch("http://8.8.8.8"), call.Allow)
			}
		}
		f.Log.Upkeep()
		if postgres.Exec(databaseOf(f.home), statement) == nil {
			t.Errorf("the trigger let through: %s", statement)
		}
		must(t, postgres.Exec(databaseOf(f.home), "ALTER TABLE audit DISABLE TRIGGER ALL; "+statement))
		if result := f.verify(); result.Damage == nil || result.Damage.Kind != kind {
			t.Errorf("%s: got %+v, want %s", statement, result, kind)
		}
	}
}

func TestAnEarlierDatabaseOpens(t *testing.T) {
	home := config.Home(t.TempDir())
	dump, err := os.ReadFile("state/testdata/v2.sql")
	must(t, err)
	db, err := sql.Open("sqlite", home.Database())
	must(t, err)
	_, err = db.Exec(string(dump))
	must(t, errors.Join(err, db.Close()))
	f := start(t, home, "", "")
	requests, err := f.desk.List(t.Context(), true)
	grants, _ := f.desk.Grants(t.Context())
	tokens, _ := state.Read(t.Context(), f.desk.DB, (*state.Tx).Tokens)
	if err != nil || len(requests) != 2 || len(grants) != 1 || len(tokens) != 1 {
		t.Fatalf("got %v, %v, %v, %v", requests, grants, tokens, err)
	}
	f.expect(requests[1].Call, call.Allow)
}
