// Package transaction changes many files of the host's at once, so that a failure, a kill or a crash loses nothing.
// It follows no link, even if the tree changes meanwhile, and makes no set-id file and no device. It needs Linux.
//
// The changes become steps, each of which is one rename: a new or a removed directory is one step, whatever is in it.
//
//  1. The file "plan" in the journal's folder names the steps.
//  2. What is new is built beside its place, under a temporary name, and synced.
//  3. The file "ready" commits the transaction.
//  4. Each temporary name is exchanged with its place. If one fails, the others are undone and "ready" replaces "plan".
//  5. What is now under the temporary names is removed, as far as it is what the plan expected there.
//
// After a kill, [Recover] goes on from 4 if there is a "ready", and otherwise from 5. It tells how far a step has come
// by what it finds under both names, and passes over one whose place somebody has changed.
//
// On overlayfs, which renames few directories, one that goes is emptied by steps, and removed in 5.
//
// A file that cannot be replaced is overwritten. The journal's folder then has both its contents.
package transaction
