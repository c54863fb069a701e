package envrule

import (
	"strings"
	"testing"
)

func TestDangerous(t *testing.T) {
	for names, want := range map[string]bool{
		"LD_PRELOAD DYLD_INSERT_LIBRARIES NODE_OPTIONS npm_config_node_options BUN_OPTIONS DENO_V8_FLAGS": true,
		"ENV BASH_ENV BASH_FUNC_ls%% PYTHONPATH JAVA_TOOL_OPTIONS GCONV_PATH HUTCH_STAGE":                 true,
		"PATH HOME NODE_ENV ENVIRONMENT LDFLAGS BUNDLE_PATH PYTHONUNBUFFERED DENO_NO_UPDATE_CHECK":        false,
	} {
		for name := range strings.FieldsSeq(names) {
			if Dangerous(name) != want {
				t.Errorf("Dangerous(%q) = %v", name, !want)
			}
		}
	}
}

func TestValidName(t *testing.T) {
	for name, want := range map[string]bool{
		"A": true, "_a1": true, "discovery.type": true, "npm_config_a-b": true,
		"": false, "1A": false, "-a": false, "A=b": false, "A B": false, "A\x00": false, "É": false, strings.Repeat("A", 256): false,
	} {
		if ValidName(name) != want {
			t.Errorf("ValidName(%q) = %v", name, !want)
		}
	}
}
