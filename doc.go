// Package hutch runs commands that nobody trusts, in a sandbox. It is os/exec with a policy.
//
// A [Runner] holds the policy. [Runner.Command] runs one command in a fresh sandbox, and [Runner.Open]
// gives a [Session], which is one sandbox for many commands. Every [Result] carries a [Report] of what was
// really enforced. A layer that the host cannot enforce refuses the run, unless the policy allows degrading.
//
// Importing the package is enough: there is no Init call and no second binary. A Runner starts its helper
// processes by executing the program's own binary again. They take over during package initialisation, and
// pass over the program's own initialisers; [WithHelper] is for the rare one that comes too early for that.
// For the same reason hutch cannot be used from a plugin or a C shared library.
package hutch
