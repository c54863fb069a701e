package backends

import (
	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/host"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/landlock"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/namespaces"
)

// Open gives the back ends of Linux.
func Open(helper string) sandbox.Backends { return on(host.New(helper)) }

func on(h *host.Host) sandbox.Backends {
	return sandbox.Backends{
		namespaces.New(h),
		landlock.New(h),
	}
}
