package drafts

import (
	"os"
	"path/filepath"
	"strings"
)

// Two files in a draft's folder carry cautions past a kill, to the next apply. Each path and each reason ends with a NUL.
const (
	comingFile = "apply.coming" // those of the apply that is under way
	untoldFile = "apply.untold" // those about what the host already has
)

func (d *Draft) noteKept(names []string) {
	var notices []Notice
	for _, name := range names {
		notices = append(notices, Notice{name, "it was to be replaced or deleted, but was changed or in use meanwhile"})
	}
	d.addNotices(untoldFile, notices)
}

// addNotices does its best, since no file depends on it.
func (d *Draft) addNotices(list string, notices []Notice) {
	if len(notices) == 0 {
		return
	}
	var text []byte
	for _, notice := range notices {
		text = append(text, notice.Path+"\x00"+notice.Reason+"\x00"...)
	}
	if file, err := os.OpenFile(filepath.Join(d.Dir, list), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
		_, _ = file.Write(text)
		_ = file.Close()
	}
}

func (d *Draft) takeNotices(list string) (notices []Notice) {
	name := filepath.Join(d.Dir, list)
	text, _ := os.ReadFile(name)
	_ = os.Remove(name)
	for fields := strings.Split(string(text), "\x00"); len(fields) > 2; fields = fields[2:] {
		notices = append(notices, Notice{fields[0], fields[1]})
	}
	return notices
}
