package jobobject

import (
	"strings"
	"testing"
)

func TestIsBatch(t *testing.T) {
	for program, want := range map[string]bool{`C:\npm.cmd`: true, `C:\RUN.BAT`: true, `C:\run.bat. .`: true, `C:\a.bat\node.exe`: false} {
		if isBatch(program) != want {
			t.Errorf("%s: want %v", program, want)
		}
	}
}

func TestBatchLine(t *testing.T) {
	got, err := batchLine(`C:\R&D (old)\run.cmd`, []string{`plain\`, "a b", "", "k=v", "a,b", "(", "é", `C:\my dir\`})
	const want = `cmd.exe /d /e:on /v:off /s /c ""C:\R&D (old)\run.cmd" plain\ "a b" "" "k=v" "a,b" "(" "é" "C:\my dir\\""`
	if got != want || err != nil {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
	for _, special := range "\"%!^&|<>\r\n\x1a" {
		if _, err := batchLine(`C:\run.bat`, []string{"first", "a" + string(special)}); err == nil || !strings.Contains(err.Error(), "argument 2") {
			t.Errorf("%q gave %v", special, err)
		}
	}
	if _, err := batchLine(`C:\%OS%\run.bat`, nil); err == nil {
		t.Error("a variable in the path was let through")
	}
	if _, err := batchLine(`C:\run.bat`, []string{strings.Repeat("a", maxBatchLine)}); err == nil {
		t.Error("too long a line was let through")
	}
}
