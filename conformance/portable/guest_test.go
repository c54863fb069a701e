package portable

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	if len(os.Args) < 4 || os.Args[1] != "guest" {
		os.Exit(m.Run())
	}
	if err := act(os.Args[2], os.Args[3]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		syscall.Exit(1)
	}
	syscall.Exit(0) // os.Exit takes a second under -race
}

// patience bounds every guest, in case its sandbox does not.
const patience = 20 * time.Second

func act(verb, arg string) error {
	n, _ := strconv.Atoi(arg)
	switch verb {
	case "echo":
		fmt.Fprint(os.Stderr, arg)
		_, err := io.Copy(os.Stdout, os.Stdin)
		return err
	case "args":
		return json.NewEncoder(os.Stdout).Encode(os.Args[3:])
	case "exit":
		syscall.Exit(n)
	case "env":
		fmt.Print(os.Getenv(arg))
	case "dir":
		dir, err := os.Getwd()
		fmt.Print(dir)
		return err
	case "read":
		_, err := os.ReadFile(arg)
		return err
	case "write":
		return os.WriteFile(arg, []byte("written"), 0o644)
	case "dial":
		_, err := net.DialTimeout("tcp", arg, patience)
		return err
	case "signal":
		host, err := os.FindProcess(n) // harmless: it gets signal 0
		if err != nil {
			return err
		}
		return host.Signal(syscall.Signal(0))
	case "print":
		fmt.Print(strings.Repeat("x", n))
	case "allocate":
		held := bytes.Repeat([]byte{1}, n)
		time.Sleep(patience)
		fmt.Print(held[n-1])
	case "spin":
		for began := time.Now(); time.Since(began) < patience; {
		}
	case "sleep":
		fmt.Println("asleep")
		time.Sleep(patience)
	case "brood": // children that sleep, and hold the output
		self, _ := os.Executable()
		for range n {
			child := exec.Command(self, "guest", "sleep", "")
			child.Stdout = os.Stdout
			_ = child.Start()
		}
		time.Sleep(patience)
	case "abandon": // a child that outlives its parent, and writes to a file until it dies
		self, _ := os.Executable()
		err := exec.Command(self, "guest", "tick", arg).Start()
		for began := time.Now(); err == nil && time.Since(began) < patience; time.Sleep(10 * time.Millisecond) {
			if _, err := os.Stat(arg); err == nil {
				break
			}
		}
		return err
	case "tick":
		for began := time.Now(); time.Since(began) < patience; time.Sleep(5 * time.Millisecond) {
			_ = os.WriteFile(arg, nil, 0o644)
		}
	default:
		return fmt.Errorf("no verb %q", verb)
	}
	return nil
}
