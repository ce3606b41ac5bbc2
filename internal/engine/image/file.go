package image

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"seedd/internal/queueing/retry"
	"seedd/internal/report"
	"seedd/internal/report/event"
	"seedd/pve"
)

// maxTransfers is how often an image is sent before its storage or the way there is blamed.
const maxTransfers = 4

// file is an image's file, as one node sees it.
type file struct{ node, volid string }

// files is what a job has done to get its image onto the storage.
type files struct {
	stored    file   // whole and checked
	begun     []file // all that may exist
	transfers int
	// notByNode is why the node will not fetch the image, once that is known.
	notByNode error
}

// checkFit refuses an image that is too large for the VMs' disks or for the storage, as far as its sizes are known.
func (j *job) checkFit(ctx context.Context, image start, length int64) error {
	if err := j.plan.Fits(image.diskBytes); err != nil {
		return err
	}
	for _, storage := range []pve.Storage{j.plan.Files, j.plan.Disks} {
		key, free := "storage", storage.Free
		switch {
		case storage.Size == 0 || length <= free:
			continue
		case storage.Name == j.plan.Files.Name:
			// What an earlier run left may be this very file.
			key = "image_storage"
			left, _ := j.Client.Imports(ctx, j.plan.Node, storage.Name)
			for _, volume := range left {
				if hasPrefix(volume, j.key.FilePrefix()) {
					free += volume.Size
				}
			}
		case image.format == "raw":
			// Its zeros may take no room.
			continue
		}
		if length > free {
			return full(storage.Name, key, fmt.Errorf("%s needs %d MiB, and %d MiB are free",
				j.source.Label, (length+1<<20-1)>>20, free>>20))
		}
	}
	return nil
}

func hasPrefix(volume pve.Volume, prefix string) bool {
	return strings.HasPrefix(volume.ID, pve.ImportVolume(pve.StorageOf(volume.ID), prefix))
}

func full(storage, key string, cause error) error {
	return report.Errorf(report.StorageFull, "storage %s has no room for the image: %v", storage, cause).
		Fix("free space there (seedd image ls shows the templates), or name another storage in %s", key)
}

// storeFile gets the image to where the template's node can import it.
func (j *job) storeFile(ctx context.Context) (err error) {
	if j.source.suitsNode() && j.files.notByNode == nil {
		err = j.download(ctx)
	} else {
		err = j.upload(ctx)
	}
	if pve.KindOf(err) == pve.Full {
		return full(j.plan.Files.Name, "image_storage", err)
	}
	return err
}

func (j *job) begin(name string) file {
	f := file{j.ref.Node, pve.ImportVolume(j.plan.Files.Name, name)}
	j.files.begun = append(j.files.begun, f)
	return f
}

// download has the node fetch the image. If it may not or cannot, that is noted for the next round.
func (j *job) download(ctx context.Context) error {
	j.enter(event.Download)
	// The node refuses a file that is not a qcow2, so that guess is safe for an image that seedd could not look at.
	algorithm, sum := j.source.algorithmAndSum()
	name := j.key.FilePrefix() + "node." + cmp.Or(j.source.start.format, "qcow2")
	if _, err := j.awaitTasks(ctx, j.ref.Node, name); err != nil {
		return err
	}
	f := j.begin(name)
	wrote := j.wrote
	err := j.await(j.Client.Download(j.BeyondStop, f.node, j.plan.Files.Name,
		pve.Download{URL: j.source.url, Name: name, Algorithm: algorithm, Checksum: sum}))
	failure, _ := errors.AsType[*pve.Error](err)
	switch kind := pve.KindOf(err); {
	case err == nil:
		j.files.stored = f
	case kind == pve.Mismatch:
		// The fault may be with a damaged file that was there already.
		if size, _ := j.Client.VolumeSize(ctx, f.node, f.volid); size > 0 && j.files.transfers == 0 {
			j.files.transfers++
			return j.deleteFile(ctx, f)
		}
		return j.source.mismatch(failure.Message)
	case kind == pve.Forbidden, kind == pve.Other && failure != nil, kind == pve.BadImage:
		if j.files.notByNode, j.wrote = err, wrote; kind != pve.Forbidden {
			j.retrying(fmt.Errorf("%s could not download it, so seedd does: %s", f.node, failure.Message))
		}
		return nil
	}
	return err
}

// upload sends the image from this machine. Two uploads to one name would spoil each other, so each has its own.
func (j *job) upload(ctx context.Context) error {
	if j.source.Path == "" {
		j.enter(event.Download)
	} else if j.source.start.compression != "" {
		j.enter(event.Unpack)
	}
	local, err := j.source.copyHere(ctx, j.progress)
	if failure, ok := errors.AsType[*webError](err); ok && j.files.notByNode != nil {
		both := *failure
		both.cause = fmt.Errorf("%w; nor can %s: %s", failure.cause, j.ref.Node, nodesExcuse(j.files.notByNode))
		err = &both
	}
	if err == nil {
		err = j.checkFit(ctx, local.start, local.size)
	}
	if err != nil {
		return retry.Stop(explainWeb(err))
	}

	j.enter(event.Upload)
	name := j.key.FilePrefix() + randomWord() + "." + local.start.format
	f := j.begin(name)
	// A transfer is not a task yet, so a request to stop ends it.
	err = j.await(j.Client.Upload(ctx, f.node, j.plan.Files.Name, pve.File{
		Name: name, Size: local.size, SHA256: local.sha256, Open: func() (io.ReadCloser, error) {
			whole := io.NewSectionReader(local.file, 0, local.size)
			return io.NopCloser(withProgress(whole, local.size, j.progress)), nil
		},
	}))
	if err == nil {
		// The node has checked what it received. Where the token may ask, it also checks what it stored.
		if err = j.Client.CheckHash(j.BeyondStop, f.node, f.volid, local.sha256); pve.KindOf(err) == pve.Forbidden {
			err = nil
		}
	}
	if err == nil {
		j.files.stored = f
		return nil
	}
	return j.afterUpload(ctx, f, err)
}

func nodesExcuse(err error) string {
	if failure, ok := errors.AsType[*pve.Error](err); ok && failure.Kind != pve.Forbidden {
		return failure.Message
	}
	return "the token lacks Sys.AccessNetwork on it"
}

// afterUpload decides whether a failed upload is worth another, which takes far longer than other retries.
func (j *job) afterUpload(ctx context.Context, f file, err error) error {
	failure, _ := errors.AsType[*pve.Error](err)
	j.files.transfers++
	switch kind := pve.KindOf(err); {
	case kind == pve.BadImage:
		return j.source.noDisk(errors.New(failure.Message))
	case kind == pve.Mismatch && j.files.transfers == maxTransfers:
		return j.source.mismatch("as " + f.node + " has it: " + failure.Message)
	case j.files.transfers == maxTransfers:
		return retry.Stop(err)
	case kind == pve.Mismatch, kind == pve.NoVolume, kind == pve.InnerSSH && failure.Status != 0:
		// Whatever is left of it is also deleted at the end.
		_ = j.deleteFile(ctx, f)
		return retry.Again(err)
	}
	return err
}
