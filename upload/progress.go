package upload

import (
	"io"

	"seedd/pve"
)

// A smaller file is sent before anybody could read a figure.
const largeFile = 16 << 20

// withProgress returns a file that reports each new percent that is read of it.
func withProgress(file pve.File, report func(percent int)) pve.File {
	if open := file.Open; report != nil && file.Size >= largeFile {
		file.Open = func() (io.ReadCloser, error) {
			content, err := open()
			return &meter{ReadCloser: content, size: file.Size, report: report}, err
		}
	}
	return file
}

type meter struct {
	io.ReadCloser
	size, read int64
	report     func(int)
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.ReadCloser.Read(p)
	before := m.read * 100 / m.size
	m.read += int64(n)
	if percent := m.read * 100 / m.size; percent > before {
		m.report(int(percent))
	}
	return n, err
}
