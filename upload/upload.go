// Package upload puts one file onto one Proxmox storage, and proves by read-back that it is there.
//
// Files must be named by their content. Then every writer of a name writes the same bytes, so placing is
// safe to repeat and safe from several processes at once, and a bad copy is repaired by overwriting it.
package upload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"seedd/internal/queueing/gate"
	"seedd/internal/queueing/retry"
	"seedd/pve"
)

// Placer places files. One Placer a process keeps it to one writer a name.
type Placer struct {
	client *pve.Client
	gates  gate.Set
	noHash sync.Map // of the locations where the hash check was forbidden
}

// New returns a Placer that works through client.
func New(client *pve.Client) *Placer { return &Placer{client: client} }

// Target is where a file is needed.
type Target struct {
	Node    string // the node that will read it
	Storage string
	Shared  bool
	// InUse says that a VM has the file attached, or may have. Then the right size is enough to leave it alone
	// where it cannot be hashed, since an upload rewrites it in place.
	InUse bool
	// Retrying, if set, hears of each failure that will be tried again.
	Retrying func(error)
	// Progress, if set, hears how much of a large file has been sent. It is called from another goroutine.
	Progress func(percent int)
	// Stop, once closed, lets nothing new begin. A transfer or task that is running is awaited, for as long as the
	// context lasts. Place then fails with context.Canceled, unless the file was verified.
	Stop <-chan struct{}
}

// Verification is how a stored file was read back.
type Verification string

// The verifications.
const (
	ByHash Verification = "hash"
	BySize Verification = "size" // the token may not have the node hash files
)

// Result describes a placed file.
type Result struct {
	VolID    string
	Verified Verification
	Uploaded bool
	Existed  bool // a file of that name was there at first
	// NotShared says that the storage claims to be shared, but the node did not see another node's copy.
	NotShared bool
	// Warning names the copies that refused uploads left on other nodes, before one got through.
	Warning string
}

// ErrUnverified means that the file never read back right, however often it was uploaded.
var ErrUnverified = errors.New("the stored file does not match what was uploaded")

// contactedNode is Proxmox's name for whichever node takes the request.
const contactedNode = "localhost"

// badCopies is how many uploads may end well and yet read back wrong, before the storage is blamed.
const badCopies = 6

// Place makes sure that the target's node can read the file, uploading it only if need be.
func (p *Placer) Place(ctx context.Context, file pve.File, to Target) (Result, error) {
	untilStop, cancel := context.WithCancel(ctx)
	defer cancel()
	if to.Stop != nil {
		go func() {
			select {
			case <-to.Stop:
				cancel()
			case <-untilStop.Done():
			}
		}()
	}
	job := &placement{Placer: p, file: file, to: to, trusted: to.InUse, beyondStop: ctx}
	job.VolID = pve.ISOVolume(to.Storage, file.Name)
	writer := gate.Only(job.VolID + " on " + to.Node)
	if to.Shared {
		writer = gate.Only(job.VolID)
	}
	err := retry.Do(untilStop, to.Retrying, func() error {
		pass, err := p.gates.Enter(untilStop, gate.Request{Keys: []gate.Key{writer, gate.Transfers(to.Node)}})
		if err != nil {
			return err
		}
		defer pass.Leave(false)
		return job.attempt(untilStop)
	})
	if stopped := job.stopped(); err != nil && stopped != nil {
		if job.inDoubt {
			// A request whose reply was lost may have started a task.
			_ = job.awaitWriters(ctx)
		}
		if !errors.Is(err, stopped) {
			err = fmt.Errorf("%w, after: %w", stopped, err)
		}
	}
	if err != nil {
		return Result{}, fmt.Errorf("placing %s on %s: %w", job.VolID, to.Node, err)
	}
	return job.Result, nil
}

// placement is the state of one Place call across its attempts.
type placement struct {
	*Placer
	Result
	file pve.File
	to   Target
	// beyondStop is the context for what has begun. The methods' own context also ends with Target.Stop.
	beyondStop context.Context

	attempts int
	bad      int
	sent     bool
	inDoubt  bool // an upload may have started a task that nobody has awaited
	trusted  bool // an upload of these bytes, guarded by their checksum, is known to have ended well
	direct   bool // upload to the target's own node, because it did not see another node's copy
}

func (j *placement) stopped() error {
	select {
	case <-j.to.Stop:
		return context.Canceled
	default:
		return nil
	}
}

func (j *placement) attempt(ctx context.Context) error {
	j.attempts++
	size, err := j.client.VolumeSize(ctx, j.to.Node, j.VolID)
	if err != nil {
		return err
	}
	j.Existed = j.Existed || (size > 0 && !j.sent)
	if size > 0 || j.attempts > 1 {
		// A copy or a delete that is still running would undo whatever is read now.
		if err := j.awaitWriters(ctx); err != nil {
			return err
		}
		j.inDoubt = false
		if state, err := j.readBack(ctx); err != nil || state == intact {
			return err
		}
	}

	via := j.uploadNode()
	if err := j.send(ctx, via); err != nil {
		return err
	}
	state, err := j.readBack(ctx)
	if err != nil || state == intact {
		return err
	}
	if state == absent && via != j.to.Node {
		j.direct = true
		size, _ := j.client.VolumeSize(ctx, via, j.VolID)
		j.NotShared = size > 0
	}
	if j.bad++; j.bad == badCopies {
		return ErrUnverified
	}
	return retry.Again(ErrUnverified)
}

// uploadNode prefers the contacted node for shared storage, which spares the cluster a copy over SSH.
func (j *placement) uploadNode() string {
	if !j.to.Shared || j.direct {
		return j.to.Node
	}
	return cmp.Or(j.client.ContactedNode(), contactedNode)
}

func (j *placement) send(ctx context.Context, node string) error {
	var keys []gate.Key
	if node != contactedNode && !j.client.HasEndpoint(node) {
		keys = append(keys, gate.Relays())
	}
	relay, err := j.gates.Enter(ctx, gate.Request{Keys: keys})
	if err != nil {
		return err
	}
	defer relay.Abandon()
	if err := j.stopped(); err != nil {
		return err
	}
	j.trusted, j.sent = false, true
	upid, err := j.client.Upload(j.beyondStop, node, j.to.Storage, withProgress(j.file, j.to.Progress))
	relay.Abandon() // the task needs no worker
	if err == nil {
		_, err = j.client.Wait(j.beyondStop, upid)
	}
	j.inDoubt = pve.MayHaveRun(err)
	switch kind := pve.KindOf(err); {
	case err == nil:
		j.trusted, j.Uploaded = true, true
	case kind == pve.Mismatch:
		// It was damaged on the way, and the target was not touched.
		return retry.Again(err)
	case kind == pve.InnerSSH:
		if refusal, _ := errors.AsType[*pve.Error](err); refusal.Status != 0 {
			// Another endpoint may have a way to the node. If none is left, the next upload fails without sending.
			j.Warning = refusal.Message
			return retry.Again(err)
		}
	case node != j.to.Node && (kind == pve.Other || (kind == pve.Flaky && !j.hasStorage(ctx, node))):
		// The storage may be restricted to other nodes than the contacted one, or be offline there.
		j.direct = true
		return retry.Again(err)
	}
	return err
}

func (j *placement) hasStorage(ctx context.Context, node string) bool {
	storages, err := j.client.Storages(ctx, node)
	active := func(s pve.Storage) bool { return s.Name == j.to.Storage && s.Active }
	return err != nil || slices.ContainsFunc(storages, active)
}

// awaitWriters waits for the uploads, and the deletes on this storage, that are running now.
// An upload runs on whichever node took the request, and its task does not name the file.
func (j *placement) awaitWriters(ctx context.Context) error {
	cluster, err := j.client.Resources(ctx)
	if err != nil {
		return err
	}
	for _, node := range cluster.Nodes {
		if !node.Online {
			continue
		}
		running, err := j.client.RunningTasks(ctx, node.Name)
		away := pve.KindOf(err) == pve.NodeDown || pve.KindOf(err) == pve.InnerTLS
		if err != nil && (node.Name == j.to.Node || !away) {
			return err
		}
		for _, upid := range slices.DeleteFunc(running, j.harmless) {
			// How another's task ends does not matter, only that it has.
			_, _ = j.client.Wait(ctx, upid)
		}
	}
	return ctx.Err()
}

func (j *placement) harmless(upid pve.UPID) bool {
	return upid.Type() != pve.TaskUpload && (upid.Type() != pve.TaskDeleteFile || upid.ID() != j.to.Storage)
}
