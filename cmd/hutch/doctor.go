package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/config/policyflag"
	"github.com/hutch-sandbox/hutch/internal/result"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/policy"
)

func doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Show what this host enforces, and how to fix what it does not",
		Long: `Run a command in a sandbox, and show each layer with its mechanism. With policy flags, try that
policy. The exit status is 1 if a layer cannot be enforced. The last line says whether drafts and
images work, which does not change the status.`,
		Example: "  hutch doctor\n  hutch doctor --write /mnt/nfs/project",
		Args:    cobra.NoArgs,
	}
	flags := policyflag.Add(cmd)
	asJSON := cmd.Flags().Bool("json", false, "print the report as JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		flags.Degrade = true
		runner, err := newRunner(flags, policy.Roomy())
		if err != nil {
			return err
		}
		defer func() { _ = runner.Close() }()
		idle := []string{"/bin/sh", "-c", ":"}
		if runtime.GOOS == "windows" {
			idle = []string{cmp.Or(os.Getenv("ComSpec"), "cmd.exe"), "/d", "/c", "exit"}
		}
		ran, err := runner.Command(cmd.Context(), idle[0], idle[1:]...).Run()
		if err != nil {
			return fmt.Errorf("no sandbox can start here: %w", err)
		}
		if *asJSON {
			err = printJSON(ran.Sandbox)
		} else {
			_, err = os.Stdout.WriteString(diagnose(ran.Sandbox) + diagnoseOverlays(cmd.Context(), idle))
		}
		if err == nil && len(ran.Sandbox.Downgrades) > 0 {
			return exitStatus(1)
		}
		return err
	}
	return cmd
}

func diagnose(report hutch.Report) (text string) {
	on, notes := report.Enforced, result.Remarks(report)
	for _, layer := range []struct {
		name     string
		enforced bool
	}{{"filesystem", on.Filesystem}, {"privilege", on.Privilege}, {"resources", on.Resources}, {"network", on.Network}} {
		state := "enforced"
		if !layer.enforced {
			state = "MISSING"
		}
		text += strings.TrimSpace(fmt.Sprintf("%-11s %-9s %s", layer.name, state, report.Mechanisms[layer.name])) + "\n"
		for _, d := range report.Downgrades {
			if d.Layer == layer.name {
				text += "  problem: " + d.Reason + "\n"
			}
		}
		for _, note := range notes {
			if note.Layer == layer.name && note.Topic != advice.BackendPassedOver && note.Topic != advice.LimitsHeld {
				text += "  note: " + note.Error() + "\n"
			}
		}
		for _, note := range notes {
			if note.Layer == layer.name && note.Topic == advice.LimitsSampled {
				text += "  for exact limits, " + cgroupCure(note.Cause) + "\n"
			}
		}
	}
	for _, note := range notes {
		if obstacle, ok := errors.AsType[*advice.Obstacle](note); ok {
			text += explainObstacle(obstacle)
		}
	}
	return text
}

func explainObstacle(obstacle *advice.Obstacle) string {
	text := "\nThis host has no " + obstacle.Lacks
	if obstacle.Lacks == "namespaces" {
		text += ", so hutch uses Landlock. Nearly every policy works there, but /tmp is\n" +
			"$TMPDIR, and the guest can learn the names of files that it cannot open"
	}
	text += fmt.Sprintf(".\n  cause: %v\n  cure: %s\n", obstacle.Cause, obstacle.Cure)
	if binary, err := os.Executable(); err == nil && errors.Is(obstacle, advice.ErrAppArmor) {
		text += appArmorCure(binary)
	}
	return text
}

// appArmorCure gives the commands that let this binary, and a hutchd beside it, make user namespaces.
func appArmorCure(binary string) string {
	if strings.ContainsFunc(binary, func(r rune) bool { return unicode.IsControl(r) || strings.ContainsRune(`"\*?[]{}^@`, r) }) {
		return "  AppArmor would take this binary's name for a pattern. Move it to /usr/local/bin, and ask again.\n"
	}
	file, name := "/etc/apparmor.d/hutch", "hutch"
	if binary == "/usr/bin/hutch" { // as the package has them, since of two profiles for one path AppArmor applies neither
		file, name = "/etc/apparmor.d/usr.bin.hutch", "hutch-packaged"
	}
	if strings.HasSuffix(binary, "/hutch") {
		binary += "{,d}"
	}
	return `
hutch's .deb installs such a profile for /usr/bin/hutch. Or, for this binary:

sudo tee ` + file + ` >/dev/null <<'END'
abi <abi/4.0>,
profile ` + name + ` "` + binary + `" flags=(unconfined) {
  userns,
}
END
sudo apparmor_parser --replace ` + file + `

Every user who can run or replace the binary can then make user namespaces, with any program.
`
}

func cgroupCure(cause error) string {
	if errors.Is(cause, syscall.EROFS) {
		return "limit the container, whose cgroups are read-only: docker run --memory SIZE --pids-limit N"
	}
	return "give hutch a cgroup of its own: systemd-run " + userFlag() + "--scope -p Delegate=yes hutch ..."
}

func userFlag() string {
	if os.Geteuid() == 0 {
		return ""
	}
	return "--user "
}
