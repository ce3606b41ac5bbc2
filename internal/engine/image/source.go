package image

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"seedd/internal/manifest"
	"seedd/internal/manifest/catalogue"
	"seedd/internal/report"
)

// source is an image on its way from its publisher, or from its file.
type source struct {
	*manifest.Image
	web      Web
	url      string
	checksum string

	// What peek found. unseen is why it found nothing, although a node may still reach the URL.
	start  start
	length int64
	unseen error

	turn     chan struct{} // guards the two below
	local    *localCopy
	localErr error
}

func newSource(image *manifest.Image, web Web) *source {
	return &source{Image: image, web: web, url: image.URL, checksum: image.Checksum, turn: make(chan struct{}, 1)}
}

// resolve finds a catalogue image's URL and, unless the manifest gives one, its newest checksum.
func (s *source) resolve(ctx context.Context) error {
	entry, listed := catalogue.Find(s.Source)
	if !listed {
		return nil
	}
	entry = entry.At(s.web.Mirror)
	if s.url = entry.URL; s.Checksum != "" {
		return nil
	}
	const longestList = 1 << 20
	var list []byte
	err := s.web.get(ctx, fetch{url: entry.SumsURL(), unchecked: true, read: func(r io.Reader, _ int64) (err error) {
		list, err = io.ReadAll(io.LimitReader(r, longestList))
		return err
	}})
	if err != nil {
		return explainWeb(err)
	}
	checksum := findChecksum(string(list), entry)
	if checksum == "" {
		address, _ := public(entry.SumsURL())
		return report.Errorf(report.DownloadFailed, "%s has no checksum for %s", address, entry.File()).
			Fix("see whether a proxy answers in its place; or give the checksum in image_checksum")
	}
	s.checksum = checksum
	return nil
}

// peek reads the image's first bytes, once.
func (s *source) peek(ctx context.Context) error {
	if s.start != (start{}) || s.unseen != nil {
		return nil
	}
	err := s.read(ctx, startSize, func(content io.Reader, length int64) error {
		first, err := io.ReadAll(io.LimitReader(content, startSize))
		if err != nil {
			return err
		}
		s.length = length
		s.start, err = identify(first, length)
		return s.noDisk(err)
	})
	if failure, ok := errors.AsType[*webError](err); ok && !failure.gone() && s.suitsNode() {
		s.unseen = failure
		return nil
	}
	return explainWeb(err)
}

// read passes the image as it is published to use, which needs only so many bytes if first is not zero.
func (s *source) read(ctx context.Context, first int, use func(content io.Reader, length int64) error) error {
	if s.Path == "" {
		return s.web.get(ctx, fetch{url: s.url, first: first, read: use})
	}
	file, size, err := s.open()
	if err != nil {
		return err
	}
	defer file.Close()
	return use(file, size)
}

func (s *source) open() (*os.File, int64, error) {
	file, err := os.Open(s.Path)
	if err == nil {
		var info os.FileInfo
		if info, err = file.Stat(); err == nil {
			return file, info.Size(), nil
		}
		file.Close()
	}
	return nil, 0, report.Errorf(report.InvalidInput, "cannot read the image: %v", err)
}

// suitsNode reports whether a node could fetch the image. It cannot unpack one, and it would log a URL's secret.
func (s *source) suitsNode() bool {
	_, bare := public(s.url)
	return s.Path == "" && bare && s.start.compression == ""
}

func (s *source) algorithmAndSum() (algorithm, sum string) {
	algorithm, sum, _ = strings.Cut(s.checksum, ":")
	return algorithm, sum
}

// noDisk returns the refusal of a file that is no disk image, or nil for nil.
func (s *source) noDisk(why error) error {
	if why == nil {
		return nil
	}
	return report.Errorf(report.InvalidInput, "%s is no disk image that can be used: %v", s.Label, why).
		Fix("name a cloud image in qcow2, raw or vmdk, plain or packed with xz, gz, zst or bz2; " +
			"qemu-img convert -O qcow2 makes one of other disks")
}

// mismatch returns the error for an image with another checksum. found says what was found.
func (s *source) mismatch(found string) error {
	err := report.Errorf(report.ImageUnverified, "%s does not have its checksum: %s", s.Label, found)
	switch {
	case s.Path != "":
		return err.Fix("see that nothing writes to the file, and run this again")
	case s.Checksum != "":
		return err.Fix("correct image_checksum, which is that of the file as it is published; " +
			"if it was right, the publisher has replaced the image or it was damaged on the way")
	}
	return err.Fix("the publisher's mirrors may be behind, so try again later")
}

// close forgets all but the checksum.
func (s *source) close() {
	if s.local != nil {
		s.local.close()
	}
	s.start, s.length, s.unseen, s.local, s.localErr = start{}, 0, nil, nil, nil
}
