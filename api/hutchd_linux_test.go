package api_test

import (
	"bufio"
	"crypto/rand"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// startHutchd starts a server with a data directory of its own.
func startHutchd() (url, token string, stop func()) {
	data, token := must(os.MkdirTemp("", "hutchd")), rand.Text()
	server := exec.Command(must(testenv.Build("hutchd")), "--listen=127.0.0.1:0", "--data="+data)
	server.Env = []string{"PATH=" + os.Getenv("PATH"), "HUTCH_TOKEN=" + token}
	log := bufio.NewReader(must(server.StderrPipe()))
	if err := server.Start(); err != nil {
		panic(err)
	}
	for said := ""; url == ""; {
		line, err := log.ReadString('\n')
		if err != nil {
			panic("hutchd has ended: " + said + line)
		}
		said += line
		_, rest, _ := strings.Cut(line, `"msg":"listening","url":"`)
		url, _, _ = strings.Cut(rest, `"`)
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()
	return url, token, func() {
		// A machine would outlive the server, which removes a job's soon after its result.
		for end := time.Now().Add(time.Minute); time.Now().Before(end); time.Sleep(10 * time.Millisecond) {
			if len(must(filepath.Glob(data+"/local/*/machines/*"))) == 0 {
				break
			}
		}
		_, _, _ = server.Process.Signal(syscall.SIGTERM), server.Wait(), os.RemoveAll(data)
	}
}
