//go:build linux

package image_test

import (
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv/testimage"
	"github.com/hutch-sandbox/hutch/script"
)

// repository makes one for apt in $1, whose package does what needs root: it adds a user, and gives it a set-uid file.
const repository = `cd "$1"; mkdir -p greet/DEBIAN greet/usr/bin
printf 'Package: greet\nVersion: 1\nArchitecture: all\nMaintainer: nobody\nDescription: greets\n' > greet/DEBIAN/control
printf '#!/bin/sh\nset -e; useradd -m greeter; chown greeter: /usr/bin/greet; chmod 4755 /usr/bin/greet\n' > greet/DEBIAN/postinst
printf '#!/bin/sh\necho hello\n' > greet/usr/bin/greet
touch greet/usr/bin/read-only; chmod 444 greet/usr/bin/read-only
chmod 755 greet/DEBIAN/postinst greet/usr/bin/greet
dpkg-deb -Znone --build greet greet.deb > /dev/null
{ cat greet/DEBIAN/control; echo Filename: ./greet.deb; stat -c 'Size: %s' greet.deb; echo SHA256: $(sha256sum < greet.deb | cut -c-64); } > Packages
`

func TestDebian(t *testing.T) {
	t.Parallel()
	in := stored(t, testimage.Debian(t))
	t.Run("apt", func(t *testing.T) {
		t.Parallel()
		dir := tree(t, "")
		r, draft := newRunner(t, writable(dir)), asRoot(drafted(in))
		prints(t, sh(t, r, in, repository, dir), "")
		const install = `rm -rf /etc/apt/sources.list.d /var/lib/apt/lists/*; echo "deb [trusted=yes] copy:$1 ./" > /etc/apt/sources.list
			apt-get update >&2; apt-get install -y greet >&2`
		prints(t, sh(t, r, draft, install, dir), "")
		draft.AsRoot = false
		prints(t, sh(t, r, draft, "greet; id -un; ls -d ~greeter"), "hello hutch /home/greeter")
	})
	t.Run("scripts", func(t *testing.T) {
		t.Parallel()
		r := newRunner(t, writable())
		res, _ := script.Run(t.Context(), r, script.Script{Language: script.Shell, Source: "echo new > /file; cat /file", SessionOptions: in})
		prints(t, res, "new")
		res, _ = script.Run(t.Context(), r, script.Script{Source: "console.log(6 * 7)", SessionOptions: in})
		prints(t, res, "42")
		res, _ = script.Run(t.Context(), r, script.Script{Language: script.Python, Source: "print(1)", SessionOptions: in})
		refused(t, res, "in the image")
	})
}
