# The variables are set by internal/dev/dist, which runs nfpm from the top of the repository.
name: seedd
arch: ${ARCH}
version: ${VERSION}
version_schema: none
section: admin
priority: optional
maintainer: The seedd maintainers
license: Apache-2.0
description: |
  cloud-init seeds and VMs on Proxmox VE, with only an API token
  seedd builds cloud-init seed ISOs, places and verifies them on Proxmox VE
  storage, clones VMs and attaches the seeds. It has a command line, an HTTP API
  and a watched directory.
depends: [passwd]
recommends: [ca-certificates]

# Every mode is given, so that the builder's umask does not reach the package.
contents:
  - { src: "${BINARY}", dst: /usr/bin/seedd, expand: true, file_info: { mode: 0755 } }
  - { src: "${SHARE}/man/man1/*", dst: /usr/share/man/man1/, expand: true, file_info: &plain { mode: 0644 } }
  - { src: "${SHARE}/bash-completion/completions/seedd", dst: /usr/share/bash-completion/completions/seedd, expand: true, file_info: *plain }
  - { src: "${SHARE}/fish/vendor_completions.d/seedd.fish", dst: /usr/share/fish/vendor_completions.d/seedd.fish, expand: true, file_info: *plain }
  - { src: "${SHARE}/zsh/site-functions/_seedd", dst: /usr/share/zsh/vendor-completions/_seedd, expand: true, file_info: *plain }
  - { src: "${SHARE}/doc/seedd/LICENSE", dst: /usr/share/doc/seedd/copyright, expand: true, file_info: *plain }
  - { src: "${SHARE}/doc/seedd/THIRD-PARTY-NOTICES", dst: /usr/share/doc/seedd/THIRD-PARTY-NOTICES, expand: true, file_info: *plain }
  - { src: docs/*.md, dst: /usr/share/doc/seedd/, file_info: *plain }
  - { src: docs/*.json, dst: /usr/share/doc/seedd/, file_info: *plain }
  - { src: docs/examples, dst: /usr/share/doc/seedd/examples, file_info: *plain }
  - { src: internal/dev/dist/debian/seedd.service, dst: /lib/systemd/system/seedd.service, file_info: *plain }
  - { src: internal/dev/dist/debian/seedd.env, dst: /etc/seedd/seedd.env, type: config|noreplace, file_info: { mode: 0600 } }

scripts:
  postinstall: internal/dev/dist/debian/postinst
  preremove: internal/dev/dist/debian/prerm
  postremove: internal/dev/dist/debian/postrm
