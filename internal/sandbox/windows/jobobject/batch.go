package jobobject

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
)

// isBatch says whether Windows would hand a program to cmd.exe.
func isBatch(program string) bool {
	name := strings.ToLower(strings.TrimRight(program, ". ")) // as Windows trims it
	return strings.HasSuffix(name, ".bat") || strings.HasSuffix(name, ".cmd")
}

// maxBatchLine is the most that cmd.exe takes, in UTF-16 units.
const maxBatchLine = 8191

// batchLine gives the command line on which cmd.exe runs a batch file with args as text. Left to itself, Windows
// writes one from which cmd.exe strips the wrong quotes.
//
// It refuses what no quoting protects. cmd.exe reads an argument again wherever the file uses it, and the common
// `if "%1" == ""` turns its quotes inside out.
func batchLine(program string, args []string) (string, error) {
	if strings.ContainsAny(program, `%"`) {
		return "", fmt.Errorf("it is a batch file, so cmd.exe would act on the %% or \" in its path, %s; move it, or run the program that it starts", program)
	}
	// No AutoRun command comes first, ! is text, and just the outermost quotes are stripped.
	line := `cmd.exe /d /e:on /v:off /s /c ""` + program + `"`
	for i, arg := range args {
		for _, r := range arg {
			if strings.ContainsRune(`"%!^&|<>`, r) || r < ' ' && r != '\t' {
				return "", fmt.Errorf("it is a batch file, so cmd.exe would act on the %q in argument %d; run the program that it starts", r, i+1)
			}
		}
		if arg == "" || strings.ContainsAny(arg, ",;=()") || strings.ContainsFunc(arg, func(r rune) bool { return r <= ' ' || r > unicode.MaxASCII }) {
			// A program that the file passes it to would take a backslash for an escape of the last quote.
			arg = `"` + arg + arg[len(strings.TrimRight(arg, `\`)):] + `"`
		}
		line += " " + arg
	}
	line += `"`
	if length := len(utf16.Encode([]rune(line))); length > maxBatchLine {
		return "", fmt.Errorf("it is a batch file, and its command line has %d characters, of which cmd.exe takes %d; run the program that it starts", length, maxBatchLine)
	}
	return line, nil
}
