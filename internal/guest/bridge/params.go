package bridge

import "bytes"

// Elements gives at most the first n elements of an array, which must be valid
// JSON, without copying them. For any other value it gives none.
func Elements(array []byte, n int) [][]byte {
	if len(array) == 0 || array[0] != '[' {
		return nil
	}
	elements := make([][]byte, 0, n)
	var depth nesting
	start := 1
	for i, c := range array {
		if depth.depth == 1 && !depth.inString && (c == ',' || c == ']') {
			element := bytes.TrimSpace(array[start:i:i])
			if len(element) == 0 || len(elements) == n {
				break
			}
			elements, start = append(elements, element), i+1
		}
		depth.step(c)
	}
	return elements
}
