package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/config/policyflag"
	"github.com/hutch-sandbox/hutch/internal/config/textfile"
	"github.com/hutch-sandbox/hutch/internal/config/units"
	"github.com/hutch-sandbox/hutch/internal/guest"
	"github.com/hutch-sandbox/hutch/internal/guest/language"
	"github.com/hutch-sandbox/hutch/internal/sys/codecache"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
)

// scriptFlags are the flags of hutch script, apart from the policy's.
type scriptFlags struct {
	source, context, language, runtime, packages string
	modules, globals                             []string
	asJSON, check, types, unsealed               bool

	// holdConsole keeps the console until the run ends, so that a script can neither fake a question nor hide one.
	holdConsole bool
}

func scriptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "script [flags] FILE | -e SOURCE",
		Short: "Run a script in a sandbox, and print its value",
		Long: `Run a JavaScript, TypeScript, Python or shell script in a sandbox. FILE may be - for stdin.

The script's value is printed as JSON on stdout, and its console on stderr. JavaScript and
TypeScript give a value with return or export default, and Python from main(context). A shell
script has no value: it keeps its own stdout, stderr and exit status.

By default a script has no network, none of your files, 60s, 512MiB of memory and 5MiB of output.

Exit status: 1 the script failed; 124 time or CPU limit; 137 memory, process or output limit;
125 hutch refused or failed; 127 the runtime is not installed; 75 a call needs a decision.`,
		Example: `  hutch script -e 'return context.a + 1' --context '{"a": 41}'
  hutch script --read . --context @input.json transform.ts
  hutch script --runtime node --packages . --allow-net api.example.com check.js
  hutch script --check --module @acme/sdk=sdk.ts --globals @acme/sdk check.ts
  hutch script --types > hutch.d.ts
  hutch script --tools servers.json --ask write --journal run.journal task.ts
  hutch script --image python:3.13-slim --time 5s --json report.py`,
		DisableFlagsInUseLine: true,
	}
	f, flags := new(scriptFlags), cmd.Flags()
	flags.StringVarP(&f.source, "eval", "e", "", "run `SOURCE` instead of a file")
	flags.StringVar(&f.context, "context", "", "the script's input, as `JSON` or @FILE")
	flags.StringVar(&f.language, "language", "", "`NAME`: javascript, typescript, python or shell (default: by extension or #! line)")
	flags.StringVar(&f.runtime, "runtime", "", "run JavaScript and TypeScript on `NAME`: embedded (the default), node, bun or deno")
	flags.StringVar(&f.packages, "packages", "", "let it import from `DIR`/node_modules, or for Python from DIR")
	flags.StringArrayVar(&f.modules, "module", nil, "offer a helper module, as `NAME=FILE`")
	flags.StringArrayVar(&f.globals, "globals", nil, "make globals of the exports of the helper module `NAME`")
	flags.BoolVar(&f.check, "check", false, "only look for mistakes of syntax and imports; run nothing")
	flags.BoolVar(&f.types, "types", false, "only print TypeScript declarations of a script's globals, and of any tools")
	flags.BoolVar(&f.unsealed, "unsealed", false, "give the tools to an ordinary script, which keeps its network, files and variables")
	flags.BoolVar(&f.asJSON, "json", false, "print the result as JSON, with the value and the console in it")
	for name, choices := range map[string]string{"language": "javascript typescript python shell", "runtime": "embedded node bun deno"} {
		_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(strings.Fields(choices), cobra.ShellCompDirectiveNoFileComp))
	}
	codeMode, resume, secretEnv := addCodeModeFlags(cmd), addJournalFlags(cmd), addSecretEnv(cmd)
	grants, layers := policyflag.Add(cmd), addLayers(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := f.script(args, flags.Changed)
		if err == nil {
			s.SecretEnv, err = secretEnv()
		}
		if err == nil {
			s.SessionOptions, err = layers()
		}
		if err == nil {
			err = resume.apply(&s)
		}
		if err != nil {
			return refuse(err, f.asJSON)
		}
		if s.Journal != nil { // which turns code mode on
			codeMode.effect = cmp.Or(codeMode.effect, script.Destructive)
		}
		cache, err := codecache.Open()
		if err != nil {
			return refuse(err, f.asJSON)
		}
		base := codeMode.base()
		if f.unsealed {
			base = policy.Default()
		}
		grants.HoldsSecrets = flags.Changed("tools")
		runner, err := newRunner(grants, base)
		if err != nil {
			return refuse(err, f.asJSON)
		}
		defer func() { _ = runner.Close() }()
		mode, release, err := codeMode.open(cmd.Context(), grants.Reach)
		if err != nil {
			return refuse(err, f.asJSON)
		}
		defer release()
		s.Env, s.CodeMode = grants.Overrides, mode
		if codeMode.ask != "" {
			mode.Authorize = (&asker{least: codeMode.ask, journaled: s.Journal != nil}).authorize
		}
		f.holdConsole = (codeMode.ask != "" || s.Journal != nil) && (isTerminal(os.Stdin) || isTerminal(os.Stderr))
		if f.unsealed && mode != nil {
			s.CodeMode, s.Functions = nil, unsealed(*mode)
		}
		if f.types {
			return printTypes(mode)
		}
		if f.check {
			return checkScript(cmd.Context(), runner, s, f.asJSON)
		}
		return f.run(codecache.With(cmd.Context(), cache), runner, s)
	}
	return cmd
}

// script gathers the script that the command line describes. given says whether a flag was set.
func (f *scriptFlags) script(args []string, given func(flag string) bool) (s script.Script, err error) {
	switch {
	case f.types && (len(args) > 0 || given("eval") || f.check || f.asJSON):
		err = errors.New("--types takes no script, --check or --json; use it as in: hutch script --types > hutch.d.ts")
	case given("journal") && (f.types || f.check || f.unsealed):
		err = errors.New("--journal is for a run in code mode, so it cannot go with --types, --check or --unsealed")
	case f.types:
		return s, nil
	case len(args) > 1, len(args) == 1 && given("eval"):
		err = errors.New("give one FILE or -e SOURCE; a script takes no arguments, so pass its input with --context")
	case given("eval"):
		s.Source = f.source
	case len(args) == 0:
		err = errors.New("name a script, as in: hutch script check.ts, or: hutch script -e 'return 6*7'")
	case args[0] != "-":
		s, err = script.Load(args[0])
	case f.context == "@-":
		err = errors.New("stdin cannot hold both the script and its context")
	default:
		s.Source, err = readStdin()
	}
	if err == nil && given("context") {
		s.Context, err = policyflag.ReadJSON("--context", f.context)
	}
	if err == nil && given("packages") && f.packages == "" {
		err = errors.New("--packages needs a path, and was given an empty one")
	}
	if err == nil {
		s.Modules, err = readModules(f.modules)
	}
	s.Globals = f.globals
	s.Language, s.Runtime, s.Packages = script.Language(strings.ToLower(f.language)), script.Runtime(strings.ToLower(f.runtime)), f.packages
	if s.Language == "" {
		s.Language = script.Language(language.Detect(s.Name, s.Source))
	}
	return s, err
}

// readModules reads the files that --module names.
func readModules(given []string) (map[string]string, error) {
	modules := map[string]string{}
	for _, each := range given {
		name, file, _ := strings.Cut(each, "=")
		if name == "" || file == "" {
			return nil, fmt.Errorf("--module needs NAME=FILE, as in @acme/sdk=sdk.ts, and was given %.80q", each)
		}
		if _, twice := modules[name]; twice {
			return nil, fmt.Errorf("--module offers %.80q twice", name)
		}
		source, err := textfile.Read(file, guest.MaxSource)
		if err != nil {
			return nil, fmt.Errorf("--module %s: %w", name, err)
		}
		modules[name] = string(source)
	}
	return modules, nil
}

func readStdin() (string, error) {
	data, err := io.ReadAll(io.LimitReader(os.Stdin, guest.MaxSource+1))
	if len(data) > guest.MaxSource {
		err = fmt.Errorf("it is larger than %s", units.FormatSize(guest.MaxSource))
	}
	if err == nil {
		data, err = textfile.Decode(data)
	}
	if err != nil {
		return "", fmt.Errorf("the script on stdin: %w", err)
	}
	return string(data), nil
}

// printTypes prints the declarations of the globals, and those of the tools unless mode is nil.
func printTypes(mode *script.CodeMode) error {
	text := script.GlobalDeclarations()
	if mode != nil {
		text += script.Declarations(mode.Tools)
	}
	_, err := os.Stdout.WriteString(text)
	return err
}

// checkScript is silent unless it finds a mistake.
func checkScript(ctx context.Context, runner *hutch.Runner, s script.Script, asJSON bool) error {
	_, result, err := script.Compile(ctx, runner, s)
	if err != nil && !asJSON {
		printError(result)
	}
	return report(result, asJSON)
}

func (f *scriptFlags) run(ctx context.Context, runner *hutch.Runner, s script.Script) error {
	if !f.asJSON && !f.holdConsole {
		s.Stdout, s.Stderr = os.Stderr, os.Stderr
		if s.Language == script.Shell {
			s.Stdout = os.Stdout
		}
	}
	ctx, interrupt := context.WithCancelCause(ctx)
	defer interrupt(nil)
	go cancelOnSignal(interrupt)
	result, err := script.Run(ctx, runner, s)
	if caught, ok := errors.AsType[interrupted](err); ok {
		result.ExitCode = 128 + int(caught)
	}
	if !f.asJSON {
		for _, line := range result.Console { // it has what had no writer
			_, _ = os.Stderr.WriteString(maskControls(line.Text))
		}
	}
	switch {
	case f.asJSON:
	case err != nil:
		printError(result)
	case s.Language != script.Shell:
		if _, err := os.Stdout.Write(append(result.Value, '\n')); errors.Is(err, syscall.EPIPE) {
			return exitStatus(128 + syscall.SIGPIPE)
		} else if err != nil {
			return err
		}
	}
	return report(result, f.asJSON)
}

// interrupted is the signal that canceled a script.
type interrupted syscall.Signal

func (s interrupted) Error() string { return "signal: " + syscall.Signal(s).String() }

// cancelOnSignal lets a script be ended in good order, with its result. A second signal is not caught.
func cancelOnSignal(cancel context.CancelCauseFunc) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := make(chan os.Signal, 1)
	for _, s := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	cancel(interrupted((<-signals).(syscall.Signal)))
	signal.Stop(signals)
}

// printError prints the stack of a Result's error, and takes the error out if that has said it all.
func printError(result *hutch.Result) {
	if printStack(result.Error.Stack) && strings.Contains(result.Error.Stack, result.Error.Message) {
		result.Error = nil
	}
}

// printStack prints a stack, with control characters masked, unless it is no more than a message.
func printStack(stack string) (printed bool) {
	if !strings.Contains(stack, "\n") {
		return false
	}
	_, _ = fmt.Fprintln(os.Stderr, maskControls(stack))
	return true
}

func maskControls(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return '?'
		}
		return r
	}, text)
}
