package browser

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sandbox/scratch"
	"github.com/hutch-sandbox/hutch/internal/sys/watchdog"
	"github.com/hutch-sandbox/hutch/tools/internal/tail"
)

// The size of the page, in CSS pixels.
const viewWidth, viewHeight = 1280, 800

// preferences repeat the flags that some builds of Chromium ignore, and turn off what has no flag.
const preferences = `{
"webrtc": {"ip_handling_policy": "disable_non_proxied_udp"},
"net": {"network_prediction_options": 2},
"safebrowsing": {"enabled": false},
"alternate_error_pages": {"enabled": false},
"autofill": {"profile_enabled": false, "credit_card_enabled": false},
"credentials_enable_service": false
}`

// arguments gives Chromium's command line. Each proxy is a SOCKS server's address.
func arguments(profile, webProxy, socketProxy string, root bool) []string {
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--disable-extensions", "--disable-default-apps",
		"--disable-component-extensions-with-background-pages", "--disable-breakpad", "--disable-domain-reliability",
		"--disable-background-timer-throttling", "--disable-renderer-backgrounding", "--disable-backgrounding-occluded-windows",
		"--deny-permission-prompts", "--mute-audio", "--password-store=basic", "--use-mock-keychain",
		"--disable-features=BackForwardCache,HttpsUpgrades,MediaRouter,NetworkErrorLogging,Reporting,OptimizationHints," +
			"Translate,AutofillServerCommunication,NetworkTimeServiceQuerying,WebRtcHideLocalIpsWithMdns,Prerender2",
		"--remote-debugging-pipe", "--user-data-dir=" + profile,
		// WebSockets prefer the entry "socks", so the proxy can tell them from other traffic even in TLS.
		fmt.Sprintf("--proxy-server=http=socks5://%s;https=socks5://%[1]s;socks=socks5://%s", webProxy, socketProxy),
		"--proxy-bypass-list=<-loopback>",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--webrtc-ip-handling-policy=disable_non_proxied_udp", "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
	}
	if root { // Chromium does not start its sandbox for root
		args = append(args, "--no-sandbox")
	}
	return append(args, "about:blank")
}

// process is a running Chromium, and the watchdog that cleans up after it even if the host is killed.
type process struct {
	dir      string
	snap     *scratch.Dir // which is dir, if Chromium is a snap
	chromium *exec.Cmd
	commands *os.File
	replies  *os.File
	stderr   tail.Buffer
	watchdog *watchdog.Watchdog
	exited   chan struct{}
}

func launch(ctx context.Context, program, webProxy, socketProxy string) (p *process, err error) {
	if runtime.GOOS == "windows" {
		return nil, errors.New("the browser needs Linux or macOS; on Windows, run hutch in WSL 2")
	}
	p = new(process)
	if s, ok := snapBehind(program); ok {
		err = p.settleInSnap(ctx, s)
	} else {
		err = p.settleInTemp()
	}
	if err != nil {
		return nil, err
	}
	if err = p.furnish(); err == nil {
		err = p.run(program, arguments(filepath.Join(p.dir, "profile"), webProxy, socketProxy, os.Geteuid() == 0))
	}
	if err != nil {
		return nil, errors.Join(err, p.stop())
	}
	return p, nil
}

const dirPrefix = "hutch-browser-"

// settleInTemp makes the directory, and starts the watchdog that removes it.
func (p *process) settleInTemp() error {
	base, err := filepath.Abs(os.TempDir())
	if err != nil || len(base) > 32 { // Chromium binds a socket beneath it, whose path must be short
		base = "/tmp"
	}
	if p.dir, err = os.MkdirTemp(base, dirPrefix); err != nil {
		return err
	}
	if p.watchdog, err = watchdog.Start(p.dir); err != nil {
		return errors.Join(err, os.Remove(p.dir))
	}
	return nil
}

// furnish writes the profile, and shadows the programs to which Chromium hands links such as mailto:.
func (p *process) furnish() error {
	profile, bin := filepath.Join(p.dir, "profile", "Default"), filepath.Join(p.dir, "bin")
	refuse, err := exec.LookPath("false")
	if err != nil {
		refuse = "/bin/false"
	}
	return errors.Join(
		os.MkdirAll(profile, 0o700),
		os.WriteFile(filepath.Join(profile, "Preferences"), []byte(preferences), 0o600),
		os.Mkdir(bin, 0o700),
		os.Symlink(refuse, filepath.Join(bin, "xdg-open")),
		os.Symlink(refuse, filepath.Join(bin, "xdg-email")),
	)
}

func (p *process) run(program string, args []string) error {
	in, commands, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _ = in.Close() }()
	p.commands = commands
	replies, out, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _ = out.Close() }()
	p.replies = replies

	searchPath := strings.TrimPrefix(os.Getenv("PATH")+":/usr/bin:/bin", ":")
	cmd := exec.Command(program, args...)
	cmd.Env = []string{"HOME=" + p.dir, "PATH=" + filepath.Join(p.dir, "bin") + ":" + searchPath}
	if p.snap == nil { // a snap has a /tmp of its own, and its directory's path may be too long for a socket
		cmd.Env = append(cmd.Env, "TMPDIR="+p.dir)
	}
	for _, name := range []string{"LANG", "LC_ALL", "TZ", "LD_LIBRARY_PATH", "FONTCONFIG_FILE", "FONTCONFIG_PATH", "CHROME_DEVEL_SANDBOX"} {
		if value, ok := os.LookupEnv(name); ok {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	cmd.Dir, cmd.Stderr, cmd.ExtraFiles = p.dir, &p.stderr, []*os.File{in, out}
	cmd.SysProcAttr, cmd.WaitDelay = watchdog.OwnGroup(), time.Second
	if err := cmd.Start(); err != nil {
		return err
	}
	p.chromium, p.exited = cmd, make(chan struct{})
	err = p.watchdog.Watch(cmd.Process.Pid)
	go func() {
		_ = cmd.Wait()
		p.watchdog.Trigger() // now, while the group's number cannot yet be another's
		close(p.exited)
	}()
	return err
}

func (p *process) stop() error {
	_, _ = p.commands.Close(), p.replies.Close()
	if p.snap != nil && p.chromium != nil {
		select {
		case <-p.exited:
		case <-time.After(snapGrace):
		}
	}
	p.watchdog.Trigger()
	p.watchdog.Wait()
	var stuck error
	if p.chromium != nil {
		if err := p.chromium.Process.Kill(); errors.Is(err, os.ErrPermission) { // in case the watchdog was killed
			stuck = fmt.Errorf("the browser, process %d, does not end, and hutch may not kill it: %w", p.chromium.Process.Pid, err)
		} else {
			<-p.exited
		}
	}
	if p.snap != nil {
		p.snap.Remove()
	}
	return errors.Join(stuck, os.RemoveAll(p.dir))
}

// explain says why Chromium did not start.
func (p *process) explain(cause error) error {
	said := strings.TrimSpace(p.stderr.String())
	if strings.Contains(said, "No usable sandbox") || strings.Contains(said, "SUID sandbox") {
		return errors.New("the sandbox of Chromium does not work for this user; allow unprivileged user namespaces, or install the package chromium-sandbox")
	}
	return fmt.Errorf("cannot start %s (%v); check that it is Chromium, or name another with %v. It said: %q",
		p.chromium.Path, cause, advice.Chromium.To("PATH"), said[max(0, len(said)-400):])
}
