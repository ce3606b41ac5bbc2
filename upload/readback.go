package upload

import (
	"context"
	"errors"
	"slices"

	"seedd/internal/queueing/retry"
	"seedd/pve"
)

type fileState int

const (
	absent fileState = iota
	suspect
	intact
)

type location struct{ node, storage string }

// readBack examines the file from the node that will use it: by hash where the token may, else by size.
func (j *placement) readBack(ctx context.Context) (fileState, error) {
	where := location{j.to.Node, j.to.Storage}
	if _, forbidden := j.noHash.Load(where); forbidden {
		return j.readSize(ctx)
	}
	if err := j.stopped(); err != nil {
		return absent, err
	}
	err := j.client.CheckHash(j.beyondStop, j.to.Node, j.VolID, j.file.SHA256)
	switch kind := pve.KindOf(err); {
	case err == nil:
		j.Verified = ByHash
		return intact, nil
	case kind == pve.Mismatch:
		return suspect, nil
	case kind == pve.NoVolume:
		return absent, nil
	case kind == pve.Forbidden:
		j.noHash.Store(where, true)
		return j.readSize(ctx)
	case kind == pve.Other:
		// The failed fetch of a missing file has other words behind a proxy.
		if size, sizeErr := j.client.VolumeSize(ctx, j.to.Node, j.VolID); sizeErr == nil && size == 0 {
			return absent, nil
		}
	}
	return absent, err
}

func (j *placement) readSize(ctx context.Context) (fileState, error) {
	if !j.trusted {
		return suspect, nil
	}
	listed, err := j.client.ISOs(ctx, j.to.Node, j.to.Storage)
	if err != nil {
		return absent, err
	}
	i := slices.IndexFunc(listed, func(v pve.Volume) bool { return v.ID == j.VolID })
	if i < 0 {
		size, err := j.client.VolumeSize(ctx, j.to.Node, j.VolID)
		if size > 0 {
			err = retry.Again(errors.New("the storage's listing left the file out"))
		}
		return absent, err
	}
	if listed[i].Size != j.file.Size {
		return suspect, nil
	}
	j.Verified = BySize
	return intact, nil
}
