package main

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"seedd/internal/dev/imagetest"
	"seedd/internal/dev/servicetest"
	"seedd/internal/dev/testenv"
	"seedd/internal/pvesim"
)

// BenchmarkImageMemory streams a raw image of 4 GiB through seedd, as it is and packed at each packer's highest level.
func BenchmarkImageMemory(b *testing.B) {
	const size = 4 << 30
	for packer, pieces := range map[string]int{"cat": 1024, "xz -9": 32, "zstd -19": 32} {
		b.Run(packer, func(b *testing.B) {
			// A child's peak counts from its parent's, so this process never holds a large piece.
			testenv.Program(b, strings.Fields(packer)[0])
			pack := exec.Command("sh", "-c", fmt.Sprintf("cat - /dev/zero | head -c %d | %s", size/pieces, packer))
			pack.Stdin = bytes.NewReader(imagetest.Raw(512))
			piece, err := pack.Output()
			if err != nil {
				b.Fatal(err)
			}
			sum := sha256.New()
			for range pieces {
				sum.Write(piece)
			}
			web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				for range pieces {
					_, _ = w.Write(piece) // seedd hangs up on its first look
				}
			}))
			defer web.Close()
			for b.Loop() {
				cluster := servicetest.NewCluster(b, pvesim.Instant())
				pull := seeddCommand(proxmoxVariables(cluster),
					"image", "pull", web.URL+"/disk", fmt.Sprintf("--image-checksum=sha256:%x", sum.Sum(nil)))
				if out, err := pull.CombinedOutput(); err != nil {
					b.Fatalf("%v\n%s", err, out)
				}
				b.ReportMetric(float64(pull.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)*1024/1e6, "peak-MB")
			}
		})
	}
}
