// Package guesttest boots the seeds that seedd stores in a real Debian guest with real cloud-init.
//
// Its tests take minutes and need QEMU, so they have the build tag guest: run make test-guest.
package guesttest
