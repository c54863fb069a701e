// Package packaged finds what the host's packages keep outside /usr: their settings in /etc, and the data
// that they generate in /var.
//
// A file that anyone may read, and that has the hash which its package recorded, tells nothing of the host.
// One that an administrator changed or added may hold a password, whatever its mode, and is left out. The
// bytes that were hashed are kept, so that a guest can get a copy which no later edit reaches.
//
// It reads the databases of dpkg (with ucf), apk and pacman. Other hosts have only the paths that package
// survey names.
package packaged
