package script

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hutch-sandbox/hutch/internal/config/codebudget"
	"github.com/hutch-sandbox/hutch/internal/guest/toolschema"
	"github.com/hutch-sandbox/hutch/internal/guest/wire"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/policy"
)

const (
	maxTools    = codebudget.MaxTools
	maxToolName = 256 // in bytes, for a namespace too
)

// rank orders effects. One that is not known gives -1.
func (e Effect) rank() int {
	return slices.Index([]Effect{Read, Write, Destructive}, cmp.Or(e, Destructive))
}

type toolName struct{ namespace, name string }

// A toolset is the tools of one run.
type toolset struct {
	byName     map[toolName]*offered
	namespaces []wire.Namespace
}

// offered is a tool, and what one run knows of it. Only the bridge's reader changes it.
type offered struct {
	Tool
	fullName  string
	used      map[string]int // by kind
	validator *toolschema.Validator
	unusable  error
}

func newToolset(tools []Tool, caps map[string]int) (toolset, error) {
	set := toolset{byName: make(map[toolName]*offered, len(tools)), namespaces: []wire.Namespace{}}
	if len(tools) > maxTools {
		return set, fmt.Errorf("there are %d tools, and the limit is %d", len(tools), maxTools)
	}
	index := map[string]int{}
	for _, tool := range tools {
		key, fullName := toolName{tool.Namespace, tool.Name}, tool.Namespace+"."+tool.Name
		err := checkTool(tool)
		if set.byName[key] != nil {
			err = errors.New("there are two of that name")
		}
		if err != nil {
			return set, fmt.Errorf("the tool %.600q: %w", fullName, err)
		}
		set.byName[key] = &offered{Tool: tool, fullName: fullName}
		i, known := index[tool.Namespace]
		if !known {
			i, index[tool.Namespace] = len(index), len(index)
			set.namespaces = append(set.namespaces, wire.Namespace{Name: tool.Namespace, Global: isGlobal(tool.Namespace)})
		}
		set.namespaces[i].Tools = append(set.namespaces[i].Tools, tool.Name)
	}
	for namespace := range index {
		if namespace != wire.AllTools && set.byName[toolName{wire.AllTools, namespace}] != nil {
			return set, fmt.Errorf("%s.%s is both a tool and a namespace; rename one", wire.AllTools, namespace)
		}
	}
	return set, set.checkCaps(caps)
}

func checkTool(tool Tool) error {
	for _, name := range []string{tool.Namespace, tool.Name} {
		if name == "" || len(name) > maxToolName || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
			return fmt.Errorf("its namespace and its name must each be 1 to %d bytes of printable UTF-8", maxToolName)
		}
	}
	if tool.Call == nil {
		return errors.New("it has no Call")
	}
	return checkEffect(tool.Effect)
}

func checkEffect(effect Effect) error {
	if effect.rank() < 0 {
		return fmt.Errorf("unknown effect %.80q; choose read, write or destructive", effect)
	}
	return nil
}

// checkCaps refuses a cap that holds for nothing, since that is a misspelling of one that should.
func (s toolset) checkCaps(caps map[string]int) error {
next:
	for key, most := range caps {
		if most < 0 && most != policy.Unlimited {
			return fmt.Errorf("the budget's cap for %.600q is negative", key)
		}
		for _, tool := range s.byName {
			if key == tool.fullName || strings.HasPrefix(key, tool.fullName+":") {
				continue next
			}
		}
		return fmt.Errorf("the budget has a cap for %.600q, and there is no such tool", key)
	}
	return nil
}

// unknown is the refusal of a tool that is not in the set.
func (s toolset) unknown(namespace, fullName string) *ToolError {
	for _, known := range s.namespaces {
		if known.Name == namespace {
			return refusal(codeUnknown, "there is no tool %s; %s has: %s", fullName, namespace, advice.Clip(strings.Join(known.Tools, ", "), maxTraced))
		}
	}
	return refusal(codeUnknown, "there is no tool %s", fullName)
}

// validators serves all runs, since compiling a schema can take a tenth of a warm one.
var validators toolschema.Cache

// validate checks arguments. A schema is compiled when first needed, since a run calls few of many tools.
func (t *offered) validate(args any) *ToolError {
	if len(t.Input) == 0 {
		return nil
	}
	switch {
	case t.validator != nil || t.unusable != nil:
	case t.ChecksInput:
		t.validator = validators.CompileLenient(t.Input)
	default:
		t.validator, t.unusable = validators.Compile(t.Input)
	}
	cure := advice.Cure{Text: "if the tool checks its own arguments, the host can set its {}", Setting: advice.ChecksInput}
	if t.unusable != nil {
		return refusal(codeFailed, "%s cannot be called, for the host cannot use its schema: %v; %s", t.fullName, t.unusable, cure)
	}
	switch err := t.validator.Check(args); {
	case errors.Is(err, toolschema.ErrTooIntricate):
		return refusal(codeInvalid, "%s: invalid arguments: %v; %s", t.fullName, err, cure)
	case err != nil:
		return refusal(codeInvalid, "%s: invalid arguments: %v", t.fullName, err)
	}
	return nil
}

// count takes one call of a kind from the tool's caps, unless one of them is used up.
func (t *offered) count(kind string, caps map[string]int) *ToolError {
	kinds := slices.Compact([]string{"", kind})
	for _, kind := range kinds {
		key := t.fullName
		if kind != "" {
			key += ":" + kind
		}
		most, capped := caps[key]
		if !capped {
			most, capped = t.MaxCalls[kind]
		}
		if capped && most != policy.Unlimited && t.used[kind] >= most {
			return refusal(codeToolLimit, "the limit on calls of %s in one run is %d; %v", key, most, advice.Raise(advice.PerTool))
		}
	}
	if t.used == nil {
		t.used = map[string]int{}
	}
	for _, kind := range kinds {
		t.used[kind]++
	}
	return nil
}
