// Package envrule judges the names of environment variables.
package envrule

import "strings"

// ValidName reports whether name is a portable variable name: up to 255 ASCII letters, digits and
// underscores, with no digit first. Dots and dashes may follow the first character, because Java and
// npm settings use them.
func ValidName(name string) bool {
	for i := range len(name) {
		switch c := name[i]; {
		case c == '_', 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z':
		case i > 0 && (c == '.' || c == '-' || '0' <= c && c <= '9'):
		default:
			return false
		}
	}
	return name != "" && len(name) <= 255
}

// Dangerous reports whether name makes a loader, a shell or a language runtime load other code or
// change its guards before the program itself starts. Case is ignored, as npm ignores it.
//
// The list is a second fence: whatever such a variable loads still runs inside the sandbox.
func Dangerous(name string) bool {
	name = strings.ToUpper(name)
	switch name {
	case "DENO_NO_UPDATE_CHECK", "DENO_NO_PROMPT":
		return false
	case
		// The C library and the libraries that most programs link.
		"GCONV_PATH", "GLIBC_TUNABLES", "GETCONF_DIR", "LOCPATH", "NLSPATH", "HOSTALIASES",
		"RESOLV_HOST_CONF", "MALLOC_TRACE", "OPENSSL_CONF", "OPENSSL_ENGINES", "OPENSSL_MODULES",
		// Shells.
		"BASH_ENV", "ENV", "BASHOPTS", "SHELLOPTS", "BASH_LOADABLES_PATH", "PROMPT_COMMAND", "PS4", "IFS",
		"ZDOTDIR", "FPATH",
		// JavaScript.
		"NODE_OPTIONS", "NODE_PATH", "NODE_REPL_EXTERNAL_MODULE", "NODE_COMPILE_CACHE", "NODE_CHANNEL_FD",
		"NPM_CONFIG_NODE_OPTIONS", "NPM_CONFIG_NODE-OPTIONS", "ESBUILD_BINARY_PATH",
		// Python.
		"PYTHONSTARTUP", "PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "PYTHONINSPECT", "PYTHONBREAKPOINT",
		"PYTHONEXECUTABLE", "PYTHONPLATLIBDIR", "PYTHONPYCACHEPREFIX",
		// Perl, Ruby, PHP and Tcl.
		"PERL5OPT", "PERL5LIB", "PERLLIB", "PERL5DB", "RUBYOPT", "RUBYLIB", "PHPRC", "PHP_INI_SCAN_DIR",
		"TCLLIBPATH",
		// Java and .NET.
		"JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS", "JDK_JAVA_OPTIONS", "CLASSPATH",
		"DOTNET_STARTUP_HOOKS", "DOTNET_ADDITIONAL_DEPS":
		return true
	}
	for _, prefix := range [...]string{
		"LD_", "DYLD_", "BASH_FUNC_", "BUN_", "JSC_", "DENO_", "CORECLR_", "LUA_INIT", "LUA_PATH", "LUA_CPATH",
		"HUTCH_STAGE",
	} {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}
