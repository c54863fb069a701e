package wire

// The notifications by which the embedded guest trades compiled bytes with its host. Both come before any code
// of the script's has run, and the host hears neither after that.
const (
	// MethodTake asks for the bytes that [Compiled.Size] announced. The host writes them as they are, and a newline.
	MethodTake = "take"
	// MethodKeep carries the next piece of new bytes, in base64. With null it ends the trade.
	MethodKeep = "keep"
)

// MaxCompiled is the size in bytes of the largest compiled script.
const MaxCompiled = 64 << 20

// Compiled is the part of a Request that has a script checked, or spares compiling it.
type Compiled struct {
	// Check has the guest give null, and run nothing, if it finds no mistake.
	Check bool `json:"check,omitempty"`
	// Keep asks the embedded guest for the bytes that it compiles.
	Keep bool `json:"keep,omitempty"`
	// Size is that of the bytes that an earlier guest gave for this script, if the host has any.
	Size int `json:"size,omitempty"`
	// Fresh has the guest use bytes only while the files that they were compiled from are unchanged.
	Fresh bool `json:"fresh,omitempty"`
}
