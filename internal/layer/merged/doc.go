// Package merged reads a stack of layers as overlayfs would show it, without mounting them. The layers are not trusted:
// a symbolic link is followed as the guest would follow it, from the stack's own root, and never by the kernel.
package merged
