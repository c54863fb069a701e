//go:build linux

package network_test

import (
	"bufio"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/websocket"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// client is what this binary does as a guest.
func client(verb string, args []string) error {
	switch verb {
	case "host without netlink": // DIRECTORY COMMAND...
		return hostWithoutNetlink(args[0], args[1:])
	case "get":
		return get(args[0])
	case "duplex":
		return duplex(args[0])
	case "socket":
		return webSocket(args[0])
	case "hear":
		return hear(args[0])
	case "send": // NETWORK ADDRESS, and quit at once
		conn, err := net.Dial(args[0], args[1])
		if err == nil {
			_, err = io.WriteString(conn, "last words")
		}
		return err
	case "ask": // ADDRESS, by UDP
		conn, err := net.Dial("udp", args[0])
		if err == nil {
			err = exchange(conn, "anyone?")
		}
		return err
	case "hello": // ADDRESS SERVERNAME
		_, err := tls.Dial("tcp", args[0], &tls.Config{ServerName: args[1]})
		return err
	case "listen": // ADDRESS, until killed
		listener, err := net.Listen("tcp", args[0])
		if err == nil {
			testenv.Serve(listener, saying("the guest"))
		}
		return err
	case "say": // NETWORK ADDRESS TEXT, for a while
		err := say(args[0], args[1], args[2])
		if fmt.Println(err); err == nil {
			time.Sleep(patience)
		}
		return err
	case "addresses":
		addrs, err := net.InterfaceAddrs()
		fmt.Println(addrs)
		return err
	case "race":
		return race(args[0], args[1], args[2])
	case "expose":
		return expose()
	case "options":
		return options()
	case "flood":
		return flood()
	case "host":
		return host(args[0], args[1])
	case "crowd": // ADDRESS COUNT
		count, _ := strconv.Atoi(args[1])
		return crowd(args[0], count)
	case "obey":
		return obey()
	}
	return errors.New("no such verb")
}

func authorization() http.Header {
	return http.Header{"Authorization": {"Bearer " + os.Getenv("TOKEN")}}
}

func request(method, url string, body io.Reader) (*http.Response, error) {
	r, err := http.NewRequest(method, url, body)
	if err != nil {
		return nil, err
	}
	r.Header = authorization()
	return http.DefaultClient.Do(r)
}

func get(url string) error {
	response, err := request("GET", url, nil)
	if err == nil {
		_, err = io.Copy(os.Stdout, response.Body)
	}
	return err
}

// duplex sends each line only once the one before has been answered, so it hangs if either way is buffered.
func duplex(url string) error {
	body, lines := io.Pipe()
	response, err := request("POST", url, body)
	if err != nil {
		return err
	}
	answers := bufio.NewScanner(response.Body)
	for i := range 3 {
		if _, err := fmt.Fprintln(lines, i); err != nil || !answers.Scan() {
			return errors.Join(io.ErrUnexpectedEOF, err, answers.Err())
		}
		fmt.Println(answers.Text())
	}
	return nil
}

func webSocket(url string) error {
	config, err := websocket.NewConfig(url, "https://origin.test")
	if err != nil {
		return err
	}
	config.Header = authorization()
	socket, err := websocket.DialConfig(config)
	if err != nil {
		return err
	}
	var greeting, answer string
	err = errors.Join(websocket.Message.Receive(socket, &greeting), websocket.Message.Send(socket, "ping"), websocket.Message.Receive(socket, &answer))
	fmt.Print(answer, " ", greeting)
	return err
}

// say serves in the background.
func say(network, address, text string) error {
	listener, err := net.Listen(network, address)
	if err == nil {
		go testenv.Serve(listener, func(conn net.Conn) { _, _ = io.WriteString(conn, text) })
	}
	return err
}

func hear(address string) error {
	network := "tcp"
	if !strings.Contains(address, ":") {
		network = "unix"
	}
	conn, err := net.Dial(network, address)
	if err == nil {
		defer func() { _ = conn.Close() }()
		_, err = io.Copy(os.Stdout, conn)
	}
	return err
}

func exchange(conn net.Conn, text string) error {
	answer := make([]byte, len(text))
	_, err := io.WriteString(conn, text)
	if err == nil {
		_, err = io.ReadFull(conn, answer)
	}
	if err == nil && string(answer) != text {
		err = fmt.Errorf("sent %q, and heard %q", text, answer)
	}
	return err
}

// crowd opens connections to a server that echoes, and uses each again once all are open.
func crowd(address string, count int) error {
	var conns []net.Conn
	for i := range count {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			err = exchange(conn, fmt.Sprintln(i))
		}
		if err != nil {
			return fmt.Errorf("after %d connections: %w", i, err)
		}
		conns = append(conns, conn)
	}
	for i, conn := range conns {
		if err := exchange(conn, fmt.Sprintln("again", i)); err != nil {
			return err
		}
	}
	fmt.Println(len(conns), "at once")
	return nil
}

// obey reads lines of "VERB ADDRESS" for a benchmark, and answers each with the nanoseconds that it took.
func obey() error {
	buf := make([]byte, bulkChunk)
	for orders := bufio.NewScanner(os.Stdin); orders.Scan(); {
		verb, address, _ := strings.Cut(orders.Text(), " ")
		began := time.Now()
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		var got, want int
		switch verb {
		case "download":
			got, want = sink(conn, buf), bulkSize
		case "upload":
			err = errors.Join(pour(conn, buf), conn.(*net.TCPConn).CloseWrite())
			got, want = sink(conn, buf), len("done")
		default:
			err = exchange(conn, "GET / HTTP/1.1\r\nHost: api.test\r\n\r\n")
		}
		if err := errors.Join(err, conn.Close()); err != nil || got != want {
			return fmt.Errorf("%s: %d of %d bytes: %v", verb, got, want, err)
		}
		fmt.Println(time.Since(began).Nanoseconds())
	}
	return nil
}

const bulkChunk, bulkSize = 128 << 10, 1 << 30

func pour(conn net.Conn, buf []byte) (err error) {
	for sent := 0; sent < bulkSize && err == nil; sent += len(buf) {
		_, err = conn.Write(buf)
	}
	return err
}

func sink(conn net.Conn, buf []byte) (total int) {
	for {
		n, err := conn.Read(buf)
		total += n
		if err != nil {
			return total
		}
	}
}
