package hutch

import (
	"fmt"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/result"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sys/mask"
)

// prepareMask checks SecretEnv, and gives notes on the values that cannot be masked.
func (c *Cmd) prepareMask() (notes []advice.Remark, failed *Error) {
	c.mask = mask.ForEnv(c.SecretEnv)
	for i, entry := range c.SecretEnv {
		name, value, ok := strings.Cut(entry, "=")
		if !ok || name == "" || strings.ContainsRune(entry, 0) {
			return nil, failure(SpawnFailed, "entry %d of SecretEnv is not NAME=VALUE, or holds a NUL byte", i)
		}
		if value != "" && mask.TooShort(value) {
			text := fmt.Sprintf("the value of %s is not masked: it has fewer than %d bytes", name, mask.MinLength)
			notes = append(notes, advice.Remark{Layer: plan.Privilege, Topic: advice.Unmasked, Text: text})
		}
	}
	return notes, nil
}

// note adds remarks to the report. They may quote the guest, so they are masked.
func (c *Cmd) note(remarks ...advice.Remark) {
	for _, remark := range remarks {
		remark.Text, remark.Cure.Text = c.mask.String(remark.Text), c.mask.String(remark.Cure.Text)
		result.AddNotes(&c.result.Sandbox, remark)
	}
}

// maskResult masks the error, the denials and the changes. The output was masked as it passed.
func (c *Cmd) maskResult() {
	if c.mask == nil {
		return
	}
	var texts []*string
	if e := c.result.Error; e != nil {
		texts = append(texts, &e.Message, &e.Stack)
	}
	for i := range c.result.Denials {
		d := &c.result.Denials[i]
		texts = append(texts, &d.Target, &d.Reason, &d.Hint)
	}
	for i := range c.result.Changes {
		texts = append(texts, &c.result.Changes[i].Path)
	}
	for _, text := range texts {
		*text = c.mask.String(*text)
	}
}
