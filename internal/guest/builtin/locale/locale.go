// Package locale formats numbers and lists, and compares strings, by locale, for the embedded runtime.
//
// Its answers are those of Node with ICU 78, or a RangeError that names what it lacks. What it knows of each locale is
// in the folder data, whose format en.txt explains. JavaScript has checked the options, and filled in their defaults.
package locale

import (
	"github.com/hutch-sandbox/hutch/internal/guest/builtin"
	"github.com/hutch-sandbox/hutch/internal/guest/builtin/locale/collation"
)

// Functions gives the set "locale".
func Functions() builtin.Functions {
	return builtin.Functions{
		"currencyDigits": currencyDigits,
		"numberFormat":   newNumberFormat,
		"formatNumber":   (*numberFormat).format,
		"numberParts":    (*numberFormat).parts,
		"hasPlurals":     hasPlurals,
		"pluralRules":    newPluralRules,
		"selectPlural":   (*pluralRules).choose,
		"pluralForms":    (*pluralRules).categories,
		"formatList":     formatList,
		"listParts":      listParts,
		"graphemeEnds":   graphemeEnds,
		"collator":       collation.New,
		"compare":        (*collation.Collator).Compare,
		"sortKey":        (*collation.Collator).Key,
	}
}

// lacks makes the error for what can't be given exactly. useNode is the run's advice on how to get it.
func lacks(what, useNode string) error {
	return builtin.Errorf("RangeError", "the embedded runtime lacks %s; %s", what, useNode)
}
