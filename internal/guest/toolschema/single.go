package toolschema

// Type gives the type of one schema, for a line that starts with indent. Its aliases are named after owner.
func (t *Types) Type(indent, owner string, schema []byte) string {
	text, _ := t.render(indent, owner, schema)
	return text
}
