package faults_test

import (
	"slices"
	"strings"
	"sync"
)

// kind is what goes wrong at a step.
type kind string

const (
	none kind = ""
	// The connection breaks before, or after, the server has carried the request out.
	lostRequest kind = "lost request"
	lostAnswer  kind = "lost answer"
	// The process gets SIGKILL before, or after, that.
	killedBefore kind = "killed before"
	killedAfter  kind = "killed after"
	// The process gets SIGSTOP, and its request arrives only when another process has done its work.
	frozen kind = "frozen"
	// PostgreSQL answers this write and the next few with disk_full.
	diskFull kind = "disk full"
)

var kinds = []kind{lostRequest, lostAnswer, killedBefore, killedAfter, frozen, diskFull}

// request is something that a process asks of a server.
type request struct {
	// name is the same whenever the process is at the same place in its work.
	name string
	// writes says that PostgreSQL may need room for it.
	writes bool
	// decisive says that it could do harm if it came late, or that it comes just after such a request.
	decisive bool
}

func (k kind) appliesTo(r request) bool {
	return (k != diskFull || r.writes) && (k != frozen || r.decisive)
}

// step is a request that each round of a scenario makes at least so many times.
type step struct {
	request
	times int
}

// fault hits a step, after skip occurrences of it have passed.
type fault struct {
	kind kind
	step string
	skip int
}

// refusalsWhileFull is how many writes fail before PostgreSQL has room again.
const refusalsWhileFull = 4

// trap sees the requests of all a site's processes, and decides which meet a fault.
type trap struct {
	mutex sync.Mutex
	// phase starts the names of steps. While it is empty, requests are neither counted nor hit.
	phase    string
	seen     map[string]step
	armed    []fault
	refusals int
}

func (t *trap) enter(phase string) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.phase, t.refusals = phase, 0
}

// arm sets a fault, which fires once.
func (t *trap) arm(f fault) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.armed = append(t.armed, f)
}

// disarm takes back the faults that have not fired, and reports whether all have.
func (t *trap) disarm() (fired bool) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	fired, t.armed = len(t.armed) == 0, nil
	return fired
}

func (t *trap) times(name string) int {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.seen[name].times
}

// takeSeen returns the steps since the last call.
func (t *trap) takeSeen() (seen map[string]step) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	seen, t.seen = t.seen, map[string]step{}
	return seen
}

const phaseEnd = ": "

func withoutPhase(name string) string {
	_, rest, _ := strings.Cut(name, phaseEnd)
	return rest
}

// pass returns the fault that a request meets.
func (t *trap) pass(r request) kind {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.phase == "" || r.name == "" {
		return none
	}
	r.name = t.phase + phaseEnd + r.name
	t.seen[r.name] = step{request: r, times: t.seen[r.name].times + 1}
	if r.writes && t.refusals > 0 {
		t.refusals--
		return diskFull
	}
	at := slices.IndexFunc(t.armed, func(f fault) bool { return f.step == r.name })
	if at < 0 {
		return none
	}
	if t.armed[at].skip--; t.armed[at].skip >= 0 {
		return none
	}
	k := t.armed[at].kind
	if t.armed = slices.Delete(t.armed, at, at+1); k == diskFull {
		t.refusals = refusalsWhileFull - 1
	}
	return k
}
