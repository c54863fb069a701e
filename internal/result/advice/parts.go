package advice

import (
	"errors"
	"slices"
)

// Parts is a remark on its way to another program, whose reader may know the setting by another name.
type Parts struct {
	Matter  string // what is the matter
	Cure    string // {} stands for the setting
	Setting string // the key of one of a policy's
	Value   string // that is advised, or ""
}

// ofPolicy lists the settings that Parts can name.
var ofPolicy = []Setting{Time, CPU, Memory, Processes, Output, Scratch, Read, Write, Hide, Home, Grant, Degrade}

// PartsOf gives the parts of an error that is worded by a [Remark] or a [Refusal] whose cure names a
// setting. For any other it gives nil.
func PartsOf(err error) *Parts {
	remark, _ := errors.AsType[Remark](err)
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		remark = Remark{Text: refusal.Reasons(), Cure: Cure{"see `hutch doctor`, or accept less with {}", Degrade}}
	}
	setting := remark.Cure.Setting
	if setting.Key == "" || remark.Error() != err.Error() { // what a wrapper adds would be lost
		return nil
	}
	return &Parts{Matter: remark.Text, Cure: remark.Cure.Text, Setting: setting.Key, Value: setting.Value}
}

// Remark undoes [PartsOf]. It fails if this version does not know the setting.
func (p Parts) Remark() (Remark, bool) {
	i := slices.IndexFunc(ofPolicy, func(s Setting) bool { return s.Key == p.Setting })
	if i < 0 {
		return Remark{}, false
	}
	return Remark{Text: p.Matter, Cure: Cure{p.Cure, ofPolicy[i].To(p.Value)}}, true
}
