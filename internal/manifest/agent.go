package manifest

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"slices"
)

// agentScript is the vendor-data of a VM that is made from an image. A user's packages or runcmd would replace a
// vendor's, but scripts are kept apart. Its text is part of the seed, so any change to it makes such VMs drift.
const agentScript = `#!/bin/sh
# From seedd: install the QEMU guest agent. This never fails the boot.
PATH=$PATH:/usr/sbin:/sbin
has() { command -v "$1" >/dev/null 2>&1; }
has qemu-ga && exit 0
if has apt-get; then
  export DEBIAN_FRONTEND=noninteractive
  for pause in 5 15 0; do
    apt-get -q update
    apt-get -qy -o DPkg::Lock::Timeout=120 install qemu-guest-agent && break
    sleep $pause
  done
elif has dnf; then
  dnf -y install qemu-guest-agent
elif has zypper; then
  zypper --non-interactive install qemu-guest-agent
elif has pacman; then
  pacman -Sy --noconfirm qemu-guest-agent
elif has apk; then
  apk add qemu-guest-agent && rc-update add qemu-guest-agent && rc-service qemu-guest-agent start
fi
if has systemctl; then
  systemctl daemon-reload
  systemctl start qemu-guest-agent
fi
exit 0
`

// withAgent adds the script to the user's own vendor-data, whose scripts then run first.
func withAgent(own []byte) []byte {
	if len(own) == 0 {
		return []byte(agentScript)
	}
	// cloud-init would not look for MIME inside a compressed part.
	if packed, err := gzip.NewReader(bytes.NewReader(own)); err == nil {
		if plain, err := io.ReadAll(io.LimitReader(packed, MaxSeedSize+1)); err == nil && len(plain) <= MaxSeedSize {
			own = plain
		}
	}
	boundary := fmt.Sprintf("seedd-%.12x", sha256.Sum256(own))
	all := fmt.Appendf(nil, "Content-Type: multipart/mixed; boundary=%s\nMIME-Version: 1.0\n\n--%[1]s\n", boundary)
	if isMIME := bytes.Contains(bytes.ToLower(own[:min(len(own), 4096)]), []byte("mime-version:")); isMIME {
		all = append(all, own...)
	} else {
		// Given this type, cloud-init goes by the first line, as it does for a file by itself.
		kind := "text/x-not-multipart"
		if bytes.HasPrefix(own, []byte{0x1f, 0x8b}) {
			kind = "application/gzip"
		}
		all = fmt.Appendf(all, "Content-Type: %s\nContent-Transfer-Encoding: base64\n\n", kind)
		for line := range slices.Chunk(own, 57) {
			all = append(base64.StdEncoding.AppendEncode(all, line), '\n')
		}
	}
	return fmt.Appendf(all, "\n--%s\nContent-Type: text/x-shellscript\n"+
		"Content-Disposition: attachment; filename=\"seedd-agent\"\n\n%s\n--%[1]s--\n", boundary, agentScript)
}
