package image

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/sha512"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"seedd/internal/report"
	"seedd/internal/report/diag"
)

// localCopy is an image that is checked, unpacked and ready to upload, which needs its length beforehand.
type localCopy struct {
	file      *os.File
	temporary bool
	start     start
	size      int64
	sha256    string
}

func (c *localCopy) close() {
	if c.file.Close(); c.temporary {
		os.Remove(c.file.Name())
	}
}

// copyHere returns the image as a file on this machine. Only the first call does any work.
func (s *source) copyHere(ctx context.Context, progress func(int)) (*localCopy, error) {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	switch {
	case s.local != nil || s.localErr != nil:
	case s.Path != "" && s.start.format != "":
		// The node holds the upload to the checksum that the file had when the manifest was read.
		file, size, err := s.open()
		if _, sum := s.algorithmAndSum(); err == nil {
			s.local = &localCopy{file: file, start: s.start, size: size, sha256: sum}
		}
		s.localErr = err
	default:
		s.localErr = s.read(ctx, 0, func(content io.Reader, length int64) (err error) {
			s.local, err = s.store(ctx, withProgress(content, length, progress))
			return err
		})
	}
	return s.local, s.localErr
}

// store writes the image into a temporary file, unpacked.
func (s *source) store(ctx context.Context, published io.Reader) (*localCopy, error) {
	file, err := os.CreateTemp(temporaryFolder(), "seedd-image-")
	if err != nil {
		return nil, noRoomHere(err)
	}
	// Where an open file can lose its name, not even a kill leaves it behind.
	c := &localCopy{file: file, temporary: os.Remove(file.Name()) != nil}
	algorithm, want := s.algorithmAndSum()
	hash := sha256.New()
	if algorithm == "sha512" {
		hash = sha512.New()
	}
	packed := bufio.NewReaderSize(io.TeeReader(published, hash), startSize)
	err = c.fill(ctx, packed)
	if _, here := errors.AsType[*fs.PathError](err); here {
		err = noRoomHere(err)
	} else if ctx.Err() != nil {
		err = ctx.Err()
	} else if _, unread := io.Copy(io.Discard, packed); unread != nil {
		err = unread
	} else if got := fmt.Sprintf("%x", hash.Sum(nil)); got != want {
		// Damage also spoils the unpacking, and this says more.
		err = s.mismatch(fmt.Sprintf("its %s is %s, not %s", algorithm, got, want))
	} else {
		err = s.noDisk(err)
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *localCopy) fill(ctx context.Context, packed *bufio.Reader) error {
	first, _ := packed.Peek(startSize) // A failure comes again at the next read.
	outer, _ := identify(first, 0)
	unpacked, err := unpack(outer.compression, packed)
	if err != nil {
		return fmt.Errorf("it cannot be unpacked: %w", err)
	}
	defer unpacked.Close()
	content := bufio.NewReaderSize(unpacked, startSize)
	first, err = content.Peek(startSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("it cannot be unpacked: %w", err)
	}
	if c.start, err = identify(first, 0); err != nil {
		return err
	} else if c.start.compression != "" {
		return errors.New("it is packed twice")
	}
	if err := c.write(ctx, content); err != nil {
		return fmt.Errorf("it cannot be unpacked: %w", err)
	}
	c.start.diskBytes = cmp.Or(c.start.diskBytes, c.size)
	return c.file.Truncate(c.size)
}

// write leaves holes for zeros, which are most of a raw image.
func (c *localCopy) write(ctx context.Context, content io.Reader) error {
	hash, block, zeros := sha256.New(), make([]byte, startSize), make([]byte, startSize)
	for ctx.Err() == nil {
		n, err := content.Read(block)
		if hash.Write(block[:n]); !bytes.Equal(block[:n], zeros[:n]) {
			if _, err := c.file.WriteAt(block[:n], c.size); err != nil {
				return err
			}
		}
		if c.size += int64(n); err == io.EOF {
			c.sha256 = fmt.Sprintf("%x", hash.Sum(nil))
			return nil
		} else if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// temporaryFolder prefers /var/tmp, since /tmp is often in memory.
func temporaryFolder() string {
	const large = "/var/tmp"
	if info, err := os.Stat(large); err == nil && info.IsDir() && os.Getenv("TMPDIR") == "" {
		return large
	}
	return os.TempDir()
}

func noRoomHere(err error) error {
	return report.Errorf(report.DownloadFailed, "cannot keep the image in %s: %v", temporaryFolder(),
		diag.WithoutPath(err)).
		Fix("set TMPDIR to a folder with room for the unpacked image")
}
