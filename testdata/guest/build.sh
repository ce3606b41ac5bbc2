#!/bin/bash
# Build the throw-away Debian 12 guest that judges seed images.
# usage: build.sh OUTDIR      (as root; writes root.qcow2, vmlinuz, initrd.img)
# env:   MIRROR  Debian mirror (default: the one this machine's apt already uses)
set -euo pipefail
[ "$(id -u)" = 0 ] || { echo "building the guest needs root: sudo $0 ${1:-OUTDIR}" >&2; exit 1; }
out=$(realpath -m "${1:?usage: build.sh OUTDIR}")
here=$(dirname "$(realpath "$0")")
mirror=${MIRROR:-$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 'Created-By: Packages' | sort -u | sed -n 1p)}
[ -n "$mirror" ] || { echo "no Debian mirror in apt's lists: run apt-get update or set MIRROR" >&2; exit 1; }
mkdir -p "$out"
root=$(mktemp -d "$out/root.XXXXXX")
trap 'rm -rf --one-file-system "$root" "$out/root.raw" "$out/root.part" "$out/syslinux.cfg"' EXIT
chmod 755 "$root"

pkgs=linux-image-cloud-amd64,systemd-sysv,udev,dbus,cloud-init,netplan.io,openssh-server,iproute2,sudo,e2fsprogs,zstd
pkgs+=,cloud-guest-utils,fdisk
mmdebstrap --variant=apt --include="$pkgs" \
  --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/man/*' \
  --dpkgopt='path-exclude=/usr/share/locale/*' --dpkgopt=force-unsafe-io \
  --essential-hook='mkdir -p "$1/etc/initramfs-tools/conf.d"; printf "MODULES=list\nCOMPRESS=zstd\n" >"$1/etc/initramfs-tools/conf.d/small"' \
  --essential-hook='mkdir -p "$1/usr/share/initramfs-tools/modules.d"; printf "virtio_pci\nvirtio_blk\nvirtio_scsi\nsd_mod\next4\n" >"$1/usr/share/initramfs-tools/modules.d/root"' \
  --customize-hook='mkdir -p "$1/srv/packages/partial"; APT_CONFIG=$MMDEBSTRAP_APT_CONFIG apt-get -y --download-only -o Dir::Cache::archives="$1/srv/packages" install qemu-guest-agent' \
  bookworm "$root" "deb $mirror bookworm main"

# Only the seed may configure this guest: no other datasource is ever probed.
rm -f "$root"/etc/cloud/cloud.cfg.d/90_dpkg.cfg
echo 'datasource_list: [ NoCloud, None ]' >"$root/etc/cloud/cloud.cfg.d/99-nocloud-only.cfg"
echo 'LABEL=root / ext4 defaults 0 0' >"$root/etc/fstab"
echo unseeded >"$root/etc/hostname"
echo '127.0.0.1 localhost' >"$root/etc/hosts"
echo 'LANG=C.UTF-8' >"$root/etc/default/locale"
# RSA and DSA key generation costs close to a minute under emulation.
echo 'ssh_genkeytypes: [ed25519]' >"$root/etc/cloud/cloud.cfg.d/98-quick-keys.cfg"
: >"$root/etc/resolv.conf"; : >"$root/etc/machine-id"
# As in Debian's cloud images, the agent is not installed. The guest has no network, so its mirror is a folder.
echo 'deb [trusted=yes] file:/srv/packages ./' >"$root/etc/apt/sources.list"
for deb in "$root"/srv/packages/*.deb; do
  dpkg-deb --field "$deb"
  printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' "${deb##*/}" "$(stat -c %s "$deb")" "$(sha256sum <"$deb" | cut -c-64)"
done >"$root/srv/packages/Packages"
rm -f "$root"/etc/ssh/ssh_host_*
install -m755 "$here/seed-report" "$root/usr/local/sbin/seed-report"
cat >"$root/etc/systemd/system/seed-report.service" <<UNIT
[Unit]
Description=Print what cloud-init did on the second serial port
After=cloud-final.service multi-user.target
[Service]
Type=oneshot
ExecStart=/usr/local/sbin/seed-report
[Install]
WantedBy=graphical.target
UNIT
systemctl --root="$root" enable seed-report.service systemd-networkd.service
systemctl --root="$root" mask systemd-networkd-wait-online.service apt-daily.timer apt-daily-upgrade.timer \
  e2scrub_reap.service serial-getty@ttyS0.service getty-static.service getty@tty1.service

cp "$root"/boot/vmlinuz-* "$out/vmlinuz"
cp "$root"/boot/initrd.img-* "$out/initrd.img"

# The disk also boots by itself, as a cloud image does. It then stays on, and writes no report.
truncate -s 1565M "$out/root.raw"
printf 'start=1MiB,size=64MiB,type=6,bootable\nstart=65MiB,type=83\n' | sfdisk -q "$out/root.raw"
cat >"$out/syslinux.cfg" <<CONFIG
DEFAULT linux
LABEL linux
KERNEL vmlinuz
APPEND initrd=initrd.img root=LABEL=root rw console=ttyS0 quiet panic=-1 mitigations=off no_timer_check cryptomgr.notests fsck.mode=skip systemd.mask=seed-report.service
CONFIG
mformat -i "$out/root.raw@@1M" -T 131072 -h 64 -s 32 -H 2048
mcopy -i "$out/root.raw@@1M" "$out/vmlinuz" "$out/initrd.img" "$out/syslinux.cfg" ::
syslinux --offset 1048576 --install "$out/root.raw"
dd if=/usr/lib/syslinux/mbr/mbr.bin of="$out/root.raw" bs=440 count=1 conv=notrunc status=none
mke2fs -q -F -t ext4 -L root -E offset=$((65 << 20)) -d "$root" "$out/root.raw" 1500M
# The disk gets its name last, so that an interrupted build is never taken for a guest.
qemu-img convert -O qcow2 "$out/root.raw" "$out/root.part"
chmod a+r "$out/vmlinuz" "$out/initrd.img" "$out/root.part"
mv "$out/root.part" "$out/root.qcow2"
