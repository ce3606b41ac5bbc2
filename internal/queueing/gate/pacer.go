package gate

import (
	"cmp"
	"math"
	"time"
)

const (
	// retryDelay is how long Proxmox sleeps when it finds a cluster-wide lock taken. It keeps no queue for them.
	retryDelay = time.Second
	// Work this long is not overlapped, since whatever waits behind two of them would come near the lock's timeout.
	tooLongToOverlap = 3 * time.Second
	// Slow storage stretches the part under the lock. What follows that part stays about this short.
	longestTail = 350 * time.Millisecond
	mostShare   = 1.2
	// A crowd is sized so that a turn at the lock comes well within its ten seconds.
	longestTurn = 6 * time.Second
)

// Work describes work that recurs, for the gates that pace it.
type Work struct {
	Kind string // work of one kind takes about as long each time
	// Share is the part of that time after which it has probably finished with the lock.
	Share float64
	// Turns is how often it takes the lock. Set it only where the lock favours those who have waited longest.
	Turns int
}

// pacer learns when the next piece of work may follow one of its kind into a cluster-wide lock.
// Following too early costs a whole retry delay, and too late leaves the lock idle.
type pacer struct {
	usual        time.Duration // how long the work takes when it meets nobody
	least, share float64
}

// headStart returns how long the next must wait, or false if it must wait for the end.
func (p *pacer) headStart() (time.Duration, bool) {
	wait := max(time.Duration(p.share*float64(p.usual)), p.usual-longestTail)
	return wait, p.usual > 0 && p.usual < tooLongToOverlap
}

// crowd returns how many should wait at the lock together, or zero if they should follow one by one.
// Work that outlasts the retry delay loses less by waiting there than by leaving the lock idle.
func (p *pacer) crowd(turns int) int {
	if p.usual < retryDelay || p.usual >= tooLongToOverlap {
		return 0
	}
	return 1 + int(math.Round(float64(turns)*float64(longestTurn)/float64(p.usual)))
}

func (p *pacer) learn(took time.Duration, alone bool) {
	switch collided := took > p.usual+retryDelay/2; {
	case p.usual == 0 || (alone && collided):
		p.usual = (cmp.Or(p.usual, took) + took) / 2
	case took < p.usual-retryDelay/2:
		// The earlier ones had all waited.
		p.usual = took
	case !collided:
		p.usual += (min(took, p.usual+p.usual/4) - p.usual) / 8
		p.share = max(p.least, p.share-0.02)
	case p.usual < retryDelay:
		// Longer work loses less by a collision than by an idle lock.
		p.share = min(p.share+0.03, mostShare)
	}
}
