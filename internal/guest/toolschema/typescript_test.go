package toolschema

import "testing"

func TestARecordIsDeclaredWithItsKeys(t *testing.T) {
	const record = `"type": "object", "additionalProperties": {"type": "number"}`
	for schema, want := range map[string]string{
		`{` + record + `, "propertyNames": {"type": "string", "enum": ["a", "b"]}, "required": ["a", "b"]}`: "{ a: number; b: number }",
		`{` + record + `, "propertyNames": {"$ref": "#/$defs/K"}, "$defs": {"K": {"enum": ["r", "g-b"]}}}`:  `{ "g-b"?: number; r?: number }`,
		`{` + record + `, "propertyNames": {"enum": [1, 2]}}`:                                               "{ [key: string]: number }",
		`{` + record + `, "propertyNames": {"type": "string"}}`:                                             "{ [key: string]: number }",
	} {
		if got := new(Types).Type("", "t", []byte(schema)); got != want {
			t.Errorf("%s is %s, want %s", schema, got, want)
		}
	}
}
