package policyflag

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/config/textfile"
)

// maxJSON bounds a file named by --vars or --context.
const maxJSON = 16 << 20

// ReadJSON reads a flag that holds JSON or @FILE.
func ReadJSON(flag, text string) (json.RawMessage, error) {
	data, err := []byte(text), error(nil)
	if name, ok := strings.CutPrefix(text, "@"); ok {
		flag += " " + text
		if name == "-" {
			name = "/dev/stdin"
		}
		data, err = textfile.Read(name, maxJSON)
	}
	if err == nil {
		data, err = textfile.JSON(data)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	return data, nil
}

// ReadVars reads the value of --vars.
func ReadVars(text string) (vars map[string]any, err error) {
	if text == "" {
		return nil, nil
	}
	data, err := ReadJSON("--vars", text)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if decoder.Decode(&vars) != nil {
		return nil, fmt.Errorf(`--vars takes a JSON object, as in '{"name": "value"}'`)
	}
	return vars, nil
}
