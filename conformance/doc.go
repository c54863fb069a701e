// Package conformance holds the tests of what a sandbox promises, which docs/security.md lists. They use
// the public API, but to stand in for the embedded runtime.
//
// A test of a protection has a control: the same probe runs without a sandbox, on the test's own files,
// sockets and processes, and must succeed there. Probes are shell scripts or the test binary itself, and
// each is bounded, so that it does no harm if the sandbox fails.
//
// The compiled suite needs neither the checkout nor a Go toolchain. Run it both as root and as an ordinary
// user, since they get different mechanisms. Tests named TestRoot... need root.
//
// Tests are parallel, but for those that change or count something of the whole process: its environment,
// directory, descriptors or children.
//
// On a host without namespaces the same tests run on the Landlock tier, and skip the promises that it does
// not make. With CI=true a skip is a failure, unless HUTCH_TEST_LACKS names what the host lacks, with commas
// between. HUTCH_TEST_RESOURCES is the mechanism that must hold the limits, such as "cgroup v2".
package conformance
