# The .deb and the .rpm. .ci/release runs nfpm in a copy of this folder, to which it has added bin, completions,
# doc and units.
name: hutch
version: ${VERSION}
arch: ${GOARCH}
section: utils
maintainer: The hutch authors
homepage: https://github.com/hutch-sandbox/hutch
license: Apache-2.0
description: |-
  Runs untrusted commands, scripts and plugins in a sandbox
  It has the command hutch, and the server hutchd, which is not started.
umask: 0o022

contents:
  - {src: bin/*, dst: /usr/bin/, file_info: {mode: 0o755}}
  - {src: doc, dst: /usr/share/doc/hutch, type: tree}
  - {src: doc/LICENSE, dst: /usr/share/doc/hutch/copyright, packager: deb}

  - {src: completions/bash/*, dst: /usr/share/bash-completion/completions/}
  - {src: completions/fish/*, dst: /usr/share/fish/vendor_completions.d/}
  - {src: completions/zsh/*, dst: /usr/share/zsh/vendor-completions/, packager: deb}
  - {src: completions/zsh/*, dst: /usr/share/zsh/site-functions/, packager: rpm}

  - {src: units/*, dst: /usr/lib/systemd/system/}
  - {src: sysusers.conf, dst: /usr/lib/sysusers.d/hutch.conf}

  - {dst: /usr/share/hutch, type: dir}
  - {src: hutchd.default, dst: /usr/share/hutch/hutchd.default}
  - {dst: /usr/share/hutch/apparmor, type: dir}
  - {src: usr.bin.hutch, dst: /usr/share/hutch/apparmor/usr.bin.hutch}

scripts: {postinstall: postinstall, preremove: preremove, postremove: postremove}

deb:
  compression: zstd
  triggers:
    interest_noawait: [/etc/apparmor.d/abi] # as when Ubuntu 22.04 becomes 24.04

rpm:
  compression: zstd
  buildhost: localhost # so that every host builds the same bytes
