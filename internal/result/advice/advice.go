// Package advice holds refusals, limits and notes as values, and words them for their reader.
//
// Code that acts on a remark goes by its fields, and never by its sentence. A cure names a [Setting], which
// a Go caller knows by its key in the policy, and a user of the CLI by its flag.
package advice

import (
	"errors"
	"fmt"
	"strings"
)

// Remark is a refusal, a limit that was passed, a downgrade or a note.
type Remark struct {
	Layer string // of the report, if it belongs to one
	Topic Topic
	Text  string // what is the matter, with its cause. It names no setting
	Cause error  // the part of Text that came from elsewhere, or nil
	Cure  Cure
}

// Remarkf gives a Remark whose Text and Cause are those of [fmt.Errorf].
func Remarkf(layer, format string, args ...any) Remark {
	cause := fmt.Errorf(format, args...)
	return Remark{Layer: layer, Text: cause.Error(), Cause: cause}
}

// About gives r with a topic.
func (r Remark) About(topic Topic) Remark {
	r.Topic = topic
	return r
}

// With gives r with a cure.
func (r Remark) With(cure Cure) Remark {
	r.Cure = cure
	return r
}

// Error words the remark.
func (r Remark) Error() string {
	if r.Cure.Text == "" {
		return r.Text
	}
	return r.Text + "; " + r.Cure.String()
}

func (r Remark) Unwrap() error { return r.Cause }

// Topic marks the remarks that some code treats apart from the rest. Most have none.
type Topic string

// The topics.
const (
	BackendPassedOver Topic = "back end passed over" // the Cause is its Obstacle
	LimitsHeld        Topic = "limits held"          // a cgroup does it
	LimitsSampled     Topic = "limits sampled"       // the Cause is why there is no cgroup
	VariableDropped   Topic = "variable dropped"
	Unmasked          Topic = "unmasked"       // the value of a secret variable
	Harm              Topic = "harm"           // work that is lost or spoilt because of what the guest was shown
	Unreachable       Topic = "unreachable"    // a destination that the rules allow
	WorkDropped       Topic = "work dropped"   // a script gave its value before it was done
	ImageChanged      Topic = "image changed"  // a draft holds writes in its image
	ChangesCut        Topic = "changes cut"    // a Result lists only some of its draft's
	NoInterpreter     Topic = "no interpreter" // the program exists, and what would run it is out of reach
)

// Cure is what the reader can do about a remark.
type Cure struct {
	Text    string // if there is a Setting, {} stands for it
	Setting Setting
}

// Do gives a cure that is the same for every reader.
func Do(text string) Cure { return Cure{Text: text} }

// Raise gives the cure for a limit that was passed.
func Raise(limit Setting) Cure { return Cure{"raise {}", limit} }

func (c Cure) String() string {
	if c.Setting == (Setting{}) {
		return c.Text
	}
	return strings.Replace(c.Text, "{}", c.Setting.String(), 1)
}

// Obstacle says why a back end cannot work on this host at all.
type Obstacle struct {
	Lacks string // such as "namespaces"
	Cause error
	Cure  string // the narrowest
}

func (o *Obstacle) Error() string { return fmt.Sprintf("%v; %s", o.Cause, o.Cure) }

func (o *Obstacle) Unwrap() error { return o.Cause }

// ErrAppArmor is the cause of the obstacle to namespaces on Ubuntu, from 24.04 on.
var ErrAppArmor = errors.New("AppArmor restricts user namespaces to programs that have a profile")

// Refusal says that a policy cannot be enforced on this host.
type Refusal struct {
	Downgrades []Remark
	Obstacles  []*Obstacle // of the back ends that could have done more
}

// Reasons words the refusal without its cure.
func (r *Refusal) Reasons() string {
	var reasons []string
	for _, d := range r.Downgrades {
		reasons = append(reasons, fmt.Sprintf("cannot enforce %s: %v", d.Layer, d))
	}
	for _, o := range r.Obstacles {
		reasons = append(reasons, fmt.Sprintf("this host has no %s (%v)", o.Lacks, o))
	}
	return strings.Join(reasons, "; ")
}

func (r *Refusal) Error() string {
	return fmt.Sprintf("%s; see `hutch doctor`, or accept less with %v", r.Reasons(), Degrade)
}
