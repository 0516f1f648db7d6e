package scheduler

import (
	"testing"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/config/queues"
)

func TestAnAccountIsUsedAgainOnlyAfterItsRest(t *testing.T) {
	w := newWorld(t, DefaultConfig())
	submit := func(want int) wire.AppID {
		t.Helper()
		id := w.s.Submit(w.now, SubmitEvent{Submission: program(nil)})
		if w.settle(); w.apps[id].Account != want {
			t.Fatalf("it was stored with the account %d, want %d", w.apps[id].Account, want)
		}
		return id
	}
	first, second := submit(1), submit(2)
	if err := w.s.Kill(w.now, first); err != nil {
		t.Fatal(err)
	}
	w.settle()
	submit(3)
	w.now = w.now.Add(accountRest)
	submit(1)
	old := w.apps[second]
	old.Account = 0 // as an earlier release stored it
	w.apps[second] = old
	w.restart()
	if w.settle(); w.apps[second].Account != 2 {
		t.Errorf("the old record got the account %d", w.apps[second].Account)
	}
	submit(4)
}

func TestRevokingKillsOnlyThatCredentialsClientModeApplications(t *testing.T) {
	w := newWorld(t, DefaultConfig())
	submit := func(by wire.CredentialID, mode wire.DeployMode) wire.AppID {
		sub := program(nil)
		sub.By.Credential, sub.DeployMode = by, mode
		return w.s.Submit(w.now, SubmitEvent{Submission: sub})
	}
	killed := map[wire.AppID]bool{submit("ana", wire.ClientMode): true, submit("ana", wire.ClusterMode): false, submit("bo", wire.ClientMode): false}
	w.settle()
	w.s.KillClientsOf(w.now, func(id wire.CredentialID) bool { return id == "ana" })
	w.settle()
	for id, want := range killed {
		if report, _ := w.s.App(id); (report.State == wire.AppKilled) != want {
			t.Errorf("%s is %s", id, report.State)
		}
	}
}

func TestQueuesSayWhoMaySubmitAndOversee(t *testing.T) {
	w := newWorld(t, DefaultConfig())
	plan, err := queues.Parse(`{administrators: [sre], queues: [{name: open, capacity: 50},
		{name: team, capacity: 50, submitters: [ana], administrators: [lead], queues: [{name: etl, capacity: 100}]}]}`)
	if err != nil {
		t.Fatal(err)
	}
	w.s.SetQueues(w.now, plan)
	for _, c := range []struct {
		name, queue       string
		submits, oversees bool
	}{
		{"ana", "etl", true, false}, {"bo", "etl", false, false}, {"bo", "root.team.etl", false, false}, {"bo", "open", true, false},
		{"lead", "etl", true, true}, {"lead", "open", true, false}, {"sre", "etl", true, true}, {"sre", "gone", true, true}, {"owner", "etl", false, true},
	} {
		who := wire.Person{Name: c.name, Role: wire.Submitter}
		if submits, oversees := w.s.MaySubmit(who, c.queue) == nil, w.s.Oversees(who, "owner", c.queue); submits != c.submits || oversees != c.oversees {
			t.Errorf("%+v: submits %v, oversees %v", c, submits, oversees)
		}
	}
}
